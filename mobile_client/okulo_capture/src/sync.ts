/** When the phone talks to the server: at once after any work, then less and less often. */
import { call, Refused } from "./api";
import { prepareModels } from "./models";
import { retryRefused, sendNextVisit } from "./outbox";
import { hasKey } from "./pin";
import { fetchResults } from "./results";
import { load, save } from "./storage";
import type { Session } from "./types";

const SHORTEST_PAUSE = 500;
const LONGEST_PAUSE = 60_000;
const EVERY = { device: 60_000, results: 120_000, expected: 3_600_000 };

export const sync = Object.assign(new EventTarget(), { reachable: true });
export const announceChange = () => sync.dispatchEvent(new Event("change"));
const doneAt = new Map<string, number>();
let pause = SHORTEST_PAUSE;
let notBefore = 0;
let timer: number | undefined;

export function syncSoon(): void {
  pause = SHORTEST_PAUSE;
  schedule(0);
}

export function syncNow(): void {
  doneAt.clear();
  retryRefused();
  syncSoon();
}

function schedule(delay: number): void {
  clearTimeout(timer);
  // The lock keeps two tabs, or two rounds, from sending at once.
  const start = () =>
    navigator.locks.request("okulo-sync", { ifAvailable: true }, (lock) => (lock ? round() : schedule(SHORTEST_PAUSE)));
  timer = window.setTimeout(start, Math.max(delay, notBefore - performance.now()));
}

async function whenDue(chore: keyof typeof EVERY, work: () => Promise<void>): Promise<void> {
  if (performance.now() - (doneAt.get(chore) ?? -Infinity) < EVERY[chore]) return;
  await work();
  doneAt.set(chore, performance.now());
}

async function round(): Promise<void> {
  let session: Session | undefined;
  try {
    session = hasKey() ? await load("session") : undefined;
    if (session && !session.revoked) await exchange(session);
    sync.reachable = true;
  } catch (error) {
    sync.reachable = error instanceof Refused && error.status === 429;
    if (error instanceof Refused) notBefore = performance.now() + Math.min(error.retryAfter || 0, LONGEST_PAUSE);
    if (session && error instanceof Refused && error.problem.code === "unauthorised")
      await update(session, { revoked: true });
  } finally {
    announceChange();
    // A little chance in the pause keeps a camp's phones from all returning at once.
    schedule(pause * (0.8 + 0.4 * Math.random()));
    pause = Math.min(pause * 1.5, LONGEST_PAUSE);
  }
}

async function exchange(session: Session): Promise<void> {
  const { token } = session;
  while (await sendNextVisit(session)) {
    // A link that carried something is worth trying again at once when it drops.
    pause = SHORTEST_PAUSE;
    sync.reachable = true;
    announceChange();
  }
  await fetchResults(session, false);
  await whenDue("device", async () => update(session, await call<Partial<Session>>("GET", "device/", token)));
  await whenDue("results", () => fetchResults(session, true));
  await whenDue("expected", async () =>
    save("expected", (await call<{ ids: string[] }>("GET", "participants/expected/", token)).ids),
  );
  void prepareModels((await load("session")) ?? session).then(announceChange);
}

async function update(session: Session, news: Partial<Session>): Promise<void> {
  const stored = await load("session");
  if (stored?.token === session.token) await save("session", { ...stored, ...news });
}
