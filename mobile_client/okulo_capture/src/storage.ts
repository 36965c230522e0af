import { withDatabase } from "./database";
import { t } from "./language";
import { box, unbox } from "./pin";
import type { Parcel, Session, Setup, Visit } from "./types";

interface Kept {
  session: Session;
  setup: Setup;
  expected: string[];
}

export interface Waiting {
  visit: string;
  since: number;
  orders: number[];
}

export async function load<Name extends keyof Kept>(name: Name): Promise<Kept[Name] | undefined> {
  return unbox(await withDatabase((database) => database.get("boxes", name)));
}

export async function save<Name extends keyof Kept>(name: Name, value: Kept[Name]): Promise<void> {
  const boxed = await box(value);
  await withDatabase((database) => database.put("boxes", boxed, name));
}

export const loadVisit = async (id: string) =>
  unbox<Visit>(await withDatabase((database) => database.get("visits", id)));
export const forgetVisit = (id: string) => withDatabase((database) => database.delete("visits", id));

/** Newest first. */
export async function loadVisits(): Promise<Visit[]> {
  const boxes = await withDatabase((database) => database.getAll("visits"));
  const visits = (await Promise.all(boxes.map(unbox<Visit>))) as Visit[];
  return visits.sort((a, b) => b.startedAt - a.startedAt);
}

/** By visit, with the most recently active first. Read from keys, so no image is loaded. */
export function loadWaiting(): Promise<Waiting[]> {
  return withDatabase(async (database) => {
    const found = new Map<string, Waiting>();
    let cursor = await database.transaction("outbox").store.index("waiting").openKeyCursor();
    for (; cursor; cursor = await cursor.continue()) {
      const [visit, since] = cursor.key;
      found.set(visit, found.get(visit) ?? { visit, since, orders: [] });
      found.get(visit)?.orders.push(cursor.primaryKey);
    }
    // A clock can be put back, so the order of sending comes from the counter.
    for (const each of found.values()) each.orders.sort((a, b) => a - b);
    return [...found.values()].sort((a, b) => (b.orders.at(-1) ?? 0) - (a.orders.at(-1) ?? 0));
  });
}

/** The campaign that unsent work belongs to. The phone can join no other until that is sent. */
export const campaignOwed = () =>
  withDatabase(async (database) =>
    (await database.count("outbox")) ? database.get("campaign", "campaign") : undefined,
  );

/** Changes a visit and queues its parcel together. Resolves only once both are on disk. */
export async function saveVisit(visit: Visit, change: (stored: Visit) => unknown, parcel?: Parcel): Promise<void> {
  try {
    await navigator.locks.request("okulo-visits", async () => {
      const stored = (await loadVisit(visit.id)) ?? visit;
      change(stored);
      const boxed = await box(stored);
      await withDatabase(async (database) => {
        const transaction = database.transaction(["visits", "outbox"], "readwrite", { durability: "strict" });
        const queued = parcel && transaction.objectStore("outbox").add(parcel);
        await Promise.all([queued, transaction.objectStore("visits").put(boxed, visit.id), transaction.done]);
      });
    });
  } catch (cause) {
    throw new Error(t("Not saved: this phone's storage is full or closed. Free some space, then try again."), {
      cause,
    });
  }
}
