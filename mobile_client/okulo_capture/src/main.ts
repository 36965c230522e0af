import "./capture.css";
import { h, show, showProblem } from "./dom";
import { homeScreen } from "./screens/home";
import { showRegistration } from "./screens/register";
import { showSignIn } from "./screens/sign-in";
import { visitScreen } from "./screens/visit";
import { loadSession, loadVisit } from "./storage";
import { sync, syncSoon } from "./sync";

let shown = "";
let drawing = Promise.resolve();

/** Redraws only what differs, so a sync never clears a form or takes a button from under a finger. */
async function draw(): Promise<void> {
  const session = await loadSession();
  const route = location.hash.slice(1);
  const isNew = (content: string) => {
    const differs = content !== shown;
    shown = content;
    return differs;
  };
  if (!session || session.revoked) {
    if (isNew("sign-in")) await showSignIn(session, redraw);
  } else if (route === "new") {
    if (isNew("new")) showRegistration(session);
  } else {
    const visit = route ? await loadVisit(route) : undefined;
    const screen = h("div", {}, ...(await (visit ? visitScreen(session, visit) : homeScreen(session))));
    if (isNew(session.token + session.key_id + screen.innerHTML)) show(...screen.childNodes);
  }
}

function redraw(): Promise<void> {
  drawing = drawing.then(draw).catch(showProblem);
  return drawing;
}

if (isSecureContext) {
  addEventListener("hashchange", () => {
    showProblem(null);
    void redraw();
  });
  addEventListener("online", syncSoon);
  document.addEventListener("visibilitychange", syncSoon);
  sync.addEventListener("change", redraw);
  navigator.serviceWorker?.register("/capture/service-worker.js").catch(() => {
    showProblem(new Error("This browser won't keep the app for offline use. Keep this page open."));
  });
  void redraw();
  syncSoon();
} else {
  show(
    h("h1", {}, "This address is not secure"),
    h("p", {}, "Browsers allow encryption only on https:// pages, and Okulo never sends a photograph unsealed."),
    h("p", {}, "Ask your administrator for the https:// address of this server, and open that."),
  );
}
