import { ask } from "./requests";
import { fitTables } from "./tables";

const EVERY = 5_000;

/** Refreshes part of a page, but never from under the keyboard's focus. */
export function keepLive(element: HTMLElement): void {
  let shown = "";
  const refresh = async () => {
    if (document.hidden) return;
    const html = await (await ask(element.dataset.live ?? "")).text();
    if (html === shown || element.contains(document.activeElement)) return;
    element.innerHTML = shown = html;
    fitTables(element);
  };
  setInterval(
    () =>
      refresh().then(
        () => element.classList.remove("stale"),
        () => element.classList.add("stale"),
      ),
    EVERY,
  );
}
