/** Empties the outbox in order, and fetches what the server has made of each visit. */
import { call, Refused } from "./api";
import { sha256 } from "./seal";
import { countWaiting, loadSession, loadVisit, loadVisits, saveSession, saveVisit, withDatabase } from "./storage";
import type { Session, Visit } from "./types";

interface VisitState {
  captures: { id: string; error: string | null; result: { advice?: string | null } | null }[];
  follow_up: Visit["followUp"];
}

const SHORTEST_PAUSE = 500;
const LONGEST_PAUSE = 60_000;
const REMEMBER_FOR = 45 * 24 * 3_600_000;

export const sync = Object.assign(new EventTarget(), { reachable: true });
const askedAt = new Map<string, number>();
let pause = SHORTEST_PAUSE;
let timer: number | undefined;

export function syncSoon(): void {
  pause = SHORTEST_PAUSE;
  schedule(0);
}

export function syncNow(): void {
  askedAt.clear();
  syncSoon();
}

function schedule(delay: number): void {
  clearTimeout(timer);
  // The lock keeps two tabs, or two rounds, from sending at once.
  timer = window.setTimeout(() => navigator.locks.request("okulo-sync", round), delay);
}

async function round(): Promise<void> {
  let session: Session | undefined;
  try {
    session = await loadSession();
    if (!session || session.revoked) return;
    await saveIfCurrent(session, await call<Partial<Session>>("GET", "device/", session.token));
    await forgetSettled(session);
    // Newest first: that person may still be waiting for a verdict.
    for (const visit of await loadVisits(session.campaign)) await syncVisit(session, visit);
    sync.reachable = true;
  } catch (error) {
    sync.reachable = false;
    if (session && error instanceof Refused && error.status === 401) await saveIfCurrent(session, { revoked: true });
  } finally {
    sync.dispatchEvent(new Event("change"));
    schedule(pause);
    pause = Math.min(pause * 1.5, LONGEST_PAUSE);
  }
}

async function saveIfCurrent(session: Session, news: Partial<Session>): Promise<void> {
  const stored = await loadSession();
  if (stored?.token === session.token) await saveSession({ ...stored, ...news });
}

async function forgetSettled(session: Session): Promise<void> {
  for (const visit of await loadVisits(session.campaign)) {
    if (visit.followUp && Date.now() - visit.startedAt > REMEMBER_FOR && (await countWaiting(visit.id)) === 0) {
      await withDatabase((database) => database.delete("visits", visit.id));
    }
  }
}

async function syncVisit(session: Session, visit: Visit): Promise<void> {
  try {
    while (await sendNext(session, visit)) sync.dispatchEvent(new Event("change"));
    await fetchState(session, (await loadVisit(visit.id)) ?? visit);
  } catch (error) {
    if (!(error instanceof Refused) || error.status === 401 || error.status >= 500) throw error;
    // Kept and shown, and no obstacle to other visits.
    await saveVisit(visit, (stored) => Object.assign(stored, { refusal: error.message }));
  }
}

async function sendNext(session: Session, visit: Visit): Promise<boolean> {
  const parcel = await withDatabase((database) => database.getFromIndex("outbox", "visit", visit.id));
  const order = parcel?.order;
  if (!parcel || order === undefined) return false;
  const receipt = await call<{ id: string; sha256: string }>("PUT", parcel.path, session.token, parcel.envelope);
  if (receipt.id !== parcel.id || receipt.sha256 !== (await sha256(parcel.envelope))) {
    throw new Error("The receipt doesn't match what was sent.");
  }
  await withDatabase((database) => database.delete("outbox", order));
  askedAt.delete(visit.id);
  return true;
}

async function fetchState(session: Session, visit: Visit): Promise<void> {
  const analysed = visit.photographs.every(({ id }) => id in visit.verdicts);
  const recentlyAsked = Date.now() - (askedAt.get(visit.id) ?? 0) < LONGEST_PAUSE;
  const settled = visit.followUp && visit.followUp.kind !== "retake";
  if (analysed && !visit.refusal && (recentlyAsked || settled)) return;
  const state = await call<VisitState>("GET", `visits/${visit.id}/`, session.token);
  askedAt.set(visit.id, Date.now());
  const outdated = (await countWaiting(visit.id)) > 0;
  await saveVisit(visit, (stored) => {
    for (const { id, error, result } of state.captures)
      if (result) stored.verdicts[id] = error ?? result.advice ?? null;
    stored.followUp = outdated ? null : state.follow_up;
    delete stored.refusal;
  });
}
