import "./capture.css";
import { type Child, h, show, showProblem } from "./dom";
import { applyLanguage, language, t } from "./language";
import { loadModels } from "./models";
import { hasPin, isLocked, noteUse } from "./pin";
import { measureRoom } from "./room";
import { enrolment, enrolScreen } from "./screens/enrol";
import { homeScreen } from "./screens/home";
import { choosePinScreen, lockScreen } from "./screens/lock";
import { registrationScreen } from "./screens/register";
import { settingsScreen } from "./screens/settings";
import { visitScreen } from "./screens/visit";
import { load, loadVisit } from "./storage";
import { sync, syncSoon } from "./sync";

let shown = "";
let drawing = Promise.resolve();
let pending = false;

/** A form is drawn once, and a list only when it differs, so a sync never takes anything from under a finger. */
async function form(name: string, screen: () => Child[] | Promise<Child[]>): Promise<void> {
  if (shown === name + language()) return;
  show(...(await screen()));
  shown = name + language();
}

async function draw(): Promise<void> {
  pending = false;
  const route = location.hash.slice(1);
  if (enrolment.session) return form("choose-pin", choosePinScreen);
  if (!(await hasPin())) return form(`enrol ${route}`, enrolScreen);
  if (isLocked()) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    return form("lock", lockScreen);
  }
  const session = await load("session");
  if (!session || session.revoked || route.startsWith("enrol=")) return form(`enrol ${route}`, enrolScreen);
  void loadModels(session);
  void measureRoom().then((changed) => changed && redraw());
  if (route === "new") return form("new", () => registrationScreen(session));
  if (route === "settings") return form("settings", () => settingsScreen(session));
  const visit = route ? await loadVisit(route) : undefined;
  const screen = h("div", {}, ...(await (visit ? visitScreen(session, visit) : homeScreen(session))));
  return form(JSON.stringify([session, visit, screen.innerHTML]), () => [...screen.childNodes]);
}

function redraw(): void {
  if (pending) return;
  pending = true;
  drawing = drawing.then(draw).catch(showProblem);
}

applyLanguage();
if (isSecureContext) {
  addEventListener("hashchange", () => {
    showProblem(null);
    scrollTo(0, 0);
    redraw();
  });
  for (const kind of ["pointerdown", "keydown", "input"]) addEventListener(kind, noteUse, true);
  addEventListener("online", syncSoon);
  document.addEventListener("visibilitychange", () => {
    redraw();
    syncSoon();
  });
  sync.addEventListener("change", redraw);
  setInterval(redraw, 20_000);
  navigator.serviceWorker?.register("/capture/service-worker.js").catch(() => {
    showProblem(new Error(t("This browser won't keep the app for offline use. Keep this page open.")));
  });
  redraw();
} else {
  show(
    h("h1", {}, t("This address is not secure")),
    h("p", {}, t("Browsers allow encryption only on https:// pages, and Okulo never sends a photograph unsealed.")),
    h("p", {}, t("Ask your administrator for the https:// address of this server, and open that.")),
  );
}
