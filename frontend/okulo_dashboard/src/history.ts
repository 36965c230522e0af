/**
 * Gives a page that answered a form the address of the page on which the form stood.
 *
 * Back, Reload and a change of language then ask for that page. Otherwise the browser would offer to send the form
 * again, or show an error, since no page is kept in its cache.
 */
export function forgetPost(): void {
  for (const form of document.querySelectorAll("form[method=post]:not([action])")) {
    form.setAttribute("action", location.href);
  }
  const cameFromHere = URL.parse(document.referrer)?.origin === location.origin;
  history.replaceState(null, "", cameFromHere ? document.referrer : location.href);
}
