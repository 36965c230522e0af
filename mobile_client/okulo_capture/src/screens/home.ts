import { type Child, h, status } from "../dom";
import { formatMoment, formatWait, t } from "../language";
import { models } from "../models";
import { room } from "../room";
import { load, loadVisits, loadWaiting } from "../storage";
import { sync, syncNow } from "../sync";
import { EYES, type Session, type Visit } from "../types";
import { codeOf } from "../visits";
import { needsRetake, visitStatus } from "./status";

const MOST_SHOWN = 250;

export async function homeScreen(session: Session): Promise<Child[]> {
  const [waiting, visits, setup] = await Promise.all([loadWaiting(), loadVisits(), load("setup")]);
  const since = new Map(waiting.map((each) => [each.visit, each.since]));
  const rows = [...visits.filter(needsWork), ...visits.filter((visit) => !needsWork(visit))]
    .slice(0, MOST_SHOWN)
    .map((visit) => {
      const code = h("strong", { className: "code" }, codeOf(visit.participant));
      const title = h("span", { className: "row" }, code, h("small", {}, formatMoment(visit.startedAt)));
      return h("a", { href: `#${visit.id}`, className: "card" }, title, visitStatus(visit, since.get(visit.id)));
    });
  const unsent = t("Visits to send: %(count)s, waiting for up to %(time)s.", {
    count: waiting.length,
    time: formatWait(Math.min(Date.now(), ...since.values())),
  });
  const outbox = waiting.length
    ? status("retake", `${sync.reachable ? t("Sending…") : t("No connection.")} ${unsent}`)
    : status("sent", t("Everything is sent"));
  const place = [
    session.sites.find(({ id }) => id === setup?.site),
    session.cameras.find(({ id }) => id === setup?.camera),
  ];
  const unchosen = (session.sites.length > 0 && !place[0]) || (session.cameras.length > 0 && !place[1]);
  return [
    h(
      "div",
      { className: "row" },
      h("h1", {}, session.campaign_name),
      h("a", { href: "#settings", className: "quiet" }, t("Settings")),
    ),
    h("p", { className: "hint" }, place.flatMap((each) => each?.name ?? []).join(" · ")),
    unchosen && h("a", { href: "#settings", className: "card warning" }, t("Choose today's site and camera.")),
    h("div", { className: "row" }, outbox, h("button", { className: "quiet", onclick: syncNow }, t("Sync now"))),
    status(
      "",
      models.ready
        ? t("Ready to check photographs with no signal")
        : t("Stay online until the photograph check has downloaded."),
    ),
    await storageWarning(waiting.length > 0),
    ...rows,
    h("a", { href: "#new", className: "primary last thumb" }, t("New visit")),
  ];
}

function needsWork(visit: Visit): boolean {
  if (visit.followUp) return ["retake", "urgent"].includes(visit.followUp.kind) || Boolean(visit.refusal);
  return !visit.finished || Boolean(visit.refusal) || EYES.some((eye) => needsRetake(visit, eye));
}

async function storageWarning(hasUnsent: boolean): Promise<Child> {
  const warning = (text: string) => h("p", { className: "card warning" }, text);
  if (room.isShort) return warning(t("This phone is nearly full. Send what is waiting, or free some space."));
  const atRisk = hasUnsent && !sync.reachable && !(await navigator.storage.persisted());
  return atRisk && warning(t("Add Okulo to the home screen, so that the browser never clears unsent work."));
}
