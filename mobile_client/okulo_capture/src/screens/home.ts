import { call } from "../api";
import { action, h } from "../dom";
import { countWaiting, loadVisits, saveSession } from "../storage";
import { sync, syncNow, syncSoon } from "../sync";
import type { Session } from "../types";
import { status, visitStatus } from "./status";

export async function homeScreen(session: Session): Promise<Node[]> {
  const waiting = await countWaiting();
  const visits = await loadVisits(session.campaign);
  const rows = visits.map(async (visit) => {
    const started = new Date(visit.startedAt).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
    const title = h(
      "span",
      { className: "row" },
      h("strong", { className: "code" }, visit.code),
      h("small", {}, started),
    );
    return h("a", { href: `#${visit.id}`, className: "card" }, title, await visitStatus(visit));
  });
  const signOut = action(async () => {
    if (await countWaiting()) throw new Error("Send what is waiting before you sign out.");
    await call("DELETE", "device/", session.token);
    await saveSession({ ...session, revoked: true });
    syncSoon();
  });
  const items = `${waiting} sealed ${waiting === 1 ? "item" : "items"}`;
  const outbox = waiting
    ? status("retake", sync.reachable ? `Sending ${items}…` : `No connection. ${items} will be sent later.`)
    : status("sent", "Everything is sent");
  return [
    h("h1", {}, session.campaign_name),
    h("div", { className: "row" }, outbox, h("button", { className: "quiet", onclick: syncNow }, "Sync now")),
    h("a", { href: "#new", className: "primary" }, "New visit"),
    ...(await Promise.all(rows)),
    h("button", { className: "quiet last", onclick: signOut }, `Sign ${session.username} out`),
  ];
}
