/** When the phone talks to the server: at once after any work, then less and less often. */
import { signal } from "@preact/signals";
import { Refused } from "../api.ts";
import { isLocked } from "../locking.ts";
import { loadModels, models, prepareModels } from "../models.ts";
import { personOf } from "../people/directory.ts";
import { forgetNames } from "../people/names.ts";
import { dropStored } from "../storage/private.ts";
import { kept, loadWaiting, save, visitById, visits, waiting } from "../storage/records.ts";
import type { Session } from "../types.ts";
import { fetchWorklist } from "./lists.ts";
import { retryRefused, sendNextVisit } from "./outbox.ts";
import { callAs, fetchForgottenVisits, fetchKnownVisits, fetchUnchecked } from "./results.ts";

const SHORTEST_PAUSE = 500;
const LONGEST_PAUSE = 60_000;
const MINUTES_BETWEEN = { device: 1, results: 2, list: 10, names: 60, wording: 60, expected: 60 };
type Chore = keyof typeof MINUTES_BETWEEN;

/** Why the last round failed, if it did. */
export const trouble = signal<Error>();
export const modelsAreReady = signal(false);

const doneAt = new Map<Chore, number>();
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

const isDue = (chore: Chore) => performance.now() - (doneAt.get(chore) ?? -Infinity) >= MINUTES_BETWEEN[chore] * 60_000;

async function attempt(chores: Chore[], work: () => Promise<void>): Promise<void> {
  // Noted first, so that "Sync now" in the middle of a chore has it done again.
  for (const chore of chores) doneAt.set(chore, performance.now());
  await work().catch((error) => {
    for (const chore of chores) doneAt.delete(chore);
    throw error;
  });
}

const noteModels = () => (modelsAreReady.value = models.ready);

async function round(): Promise<void> {
  const session = kept.session.value;
  try {
    if (!session || session.revoked) return;
    void loadModels(session).then(noteModels);
    await exchange(session);
    trouble.value = undefined;
  } catch (error) {
    const refused = error instanceof Refused ? error : undefined;
    trouble.value = refused?.status === 429 ? undefined : (error as Error);
    if (refused) notBefore = performance.now() + Math.min(refused.retryAfter || 0, LONGEST_PAUSE);
    if (session && refused?.problem.code === "unauthorised") await shutOut(session, Boolean(refused.problem.suspended));
    await loadWaiting();
  } finally {
    // A little chance in the pause keeps a camp's phones from all returning at once.
    schedule(pause * (0.8 + 0.4 * Math.random()));
    pause = Math.min(pause * 1.5, LONGEST_PAUSE);
  }
}

async function exchange(session: Session): Promise<void> {
  if (session.suspended) await fetchDevice(session);
  const needsNews = waiting.value.some((group) => group.visits.some(isBetterKnownToServer));
  while (await sendNextVisit(session)) {
    // A link that carried something is worth trying again at once when it drops.
    pause = SHORTEST_PAUSE;
    trouble.value = undefined;
    if (needsNews) doneAt.clear();
  }
  const faults = await doChores(session);
  void prepareModels(kept.session.value ?? session).then(noteModels);
  await fetchUnchecked(session);
  if (faults.length) throw faults[0];
}

/** A forgotten or cancelled visit may come back, and a returning person who isn't on the list may have a referral. */
function isBetterKnownToServer(id: string): boolean {
  const visit = visitById(id);
  if (!visit) return true;
  const isReturning = !visit.registeredThem || Boolean(visit.typedCode);
  return isReturning && !personOf(visit.participant).listed && !kept.worklist.value?.more;
}

/** Returns what the server failed on, since one such chore must not stop the others. */
async function doChores(session: Session): Promise<Refused[]> {
  const chores = {
    device: () => fetchDevice(session),
    wording: async () => save("wording", await callAs(session, "GET device/wording/")),
    results: () => fetchNews(session),
    expected: async () => save("expected", (await callAs(session, "GET participants/expected/")).ids),
  };
  const faults = [];
  for (const chore of Object.keys(chores) as (keyof typeof chores)[]) {
    try {
      if (isDue(chore)) await attempt([chore], chores[chore]);
    } catch (error) {
      if (!(error instanceof Refused) || error.stopsEverything) throw error;
      faults.push(error);
    }
  }
  return faults;
}

const fetchDevice = async (session: Session) =>
  update(session, { ...(await callAs(session, "GET device/")), suspended: false });

async function fetchNews(session: Session): Promise<void> {
  // In this order, so that no person's step is older than what is known of their visit.
  await fetchKnownVisits(session);
  const withNames = isDue("names") && !isLocked.value;
  if (!withNames && !isDue("list") && !visits.value.some((visit) => visit.isAheadOfList)) return;
  await attempt(withNames ? ["list", "names"] : ["list"], async () => {
    await fetchWorklist(session, withNames);
    await fetchForgottenVisits(session);
  });
}

/** The phone may have been lost, so its names and thumbnails go. */
async function shutOut(session: Session, suspended: boolean): Promise<void> {
  if (kept.session.value?.token !== session.token) return;
  forgetNames();
  await dropStored();
  doneAt.clear();
  await update(session, { suspended, revoked: !suspended });
}

async function update(session: Session, news: Partial<Session>): Promise<void> {
  const stored = kept.session.value;
  if (stored?.token === session.token) await save("session", { ...stored, ...news });
}
