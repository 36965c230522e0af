import "./capture.css";
import { render } from "preact";
import { App, InsecureAddress } from "./app.tsx";
import { problem, showProblem } from "./components/actions.ts";
import { now } from "./components/outbox-line.tsx";
import { enrolByCode, unfinishedEnrolment } from "./enrolment.ts";
import { applyLanguage, t } from "./language.ts";
import { catchUp, keepWatch, noteUse } from "./locking.ts";
import { followAddress, route } from "./route.ts";
import { syncSoon } from "./sending/sync.ts";
import { hasPin, lookForPin } from "./storage/pin.ts";

const TICK = 20_000;

function tick(): void {
  now.value = Date.now();
  keepWatch().catch(showProblem);
}

function listen(): void {
  addEventListener("hashchange", () => {
    problem.value = "";
    followAddress();
  });
  for (const kind of ["pointerdown", "keydown", "input"]) addEventListener(kind, noteUse, true);
  addEventListener("online", syncSoon);
  document.addEventListener("visibilitychange", () => {
    tick();
    if (!document.hidden) catchUp().then(syncSoon, showProblem);
  });
  setInterval(tick, TICK);
}

async function start(): Promise<void> {
  listen();
  navigator.serviceWorker?.register("/capture/service-worker.js").catch(() => {
    showProblem(new Error(t("This browser won't keep the app for offline use. Keep this page open.")));
  });
  await lookForPin().catch(showProblem);
  render(<App />, document.body);
  tick();
  // The page was closed between the code and the PIN.
  const { enrolment_code, device_name } = unfinishedEnrolment() ?? {};
  if (enrolment_code && !hasPin.value && !route.value) await enrolByCode(enrolment_code, device_name);
}

applyLanguage();
document.body.replaceChildren();
if (isSecureContext) start().catch(showProblem);
else render(<InsecureAddress />, document.body);
