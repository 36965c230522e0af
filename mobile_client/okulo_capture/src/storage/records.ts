/** What the phone keeps under the PIN, with a copy in signals for the screens. */
import { batch, type Signal, signal } from "@preact/signals";
import { t } from "../language.ts";
import type { Wording, Worklist } from "../schema.ts";
import { groupParcels, type Waiting } from "../sending/order.ts";
import type { Notice, Parcel, Session, Setup, Visit } from "../types.ts";
import { withDatabase } from "./database.ts";
import { box, unbox } from "./pin.ts";

interface Kept {
  session: Session;
  setup: Setup;
  /** The ids of people who are due, on any worker's list. */
  expected: string[];
  /** With no one's details. */
  worklist: Worklist;
  wording: Wording;
  notices: Notice[];
}

export const kept: { [Name in keyof Kept]: Signal<Kept[Name] | undefined> } = {
  session: signal(),
  setup: signal(),
  expected: signal(),
  worklist: signal(),
  wording: signal(),
  notices: signal(),
};
/** Newest first. */
export const visits = signal<Visit[]>([]);
export const waiting = signal<Waiting[]>([]);

export const visitById = (id: string) => visits.value.find((each) => each.id === id);
export const waitingFor = (visit: string) => waiting.value.find((each) => each.visits.includes(visit));

const newestFirst = (all: Visit[]) => all.toSorted((a, b) => b.startedAt - a.startedAt);
const oneAtATime = <T>(work: () => Promise<T>) => navigator.locks.request("okulo-visits", work);

/** Reads everything again, as another tab may have changed it. */
export function loadRecords(): Promise<void> {
  return oneAtATime(async () => {
    for (const [name, copy] of Object.entries<Signal<unknown>>(kept)) {
      const value = await unbox(await withDatabase((database) => database.get("boxes", name)));
      if (JSON.stringify(value) !== JSON.stringify(copy.peek())) copy.value = value;
    }
    const boxes = await withDatabase((database) => database.getAll("visits"));
    visits.value = newestFirst((await Promise.all(boxes.map(unbox<Visit>))) as Visit[]);
    waiting.value = await readOutbox();
  });
}

export function clearRecords(): void {
  for (const copy of Object.values(kept)) copy.value = undefined;
  visits.value = [];
}

export async function save<Name extends keyof Kept>(name: Name, value: Kept[Name]): Promise<void> {
  if (JSON.stringify(value) === JSON.stringify(kept[name].peek())) return;
  const boxed = await box(value);
  await withDatabase((database) => database.put("boxes", boxed, name));
  kept[name].value = value;
}

/** Reads only keys, so no image is loaded. */
function readOutbox(): Promise<Waiting[]> {
  return withDatabase(async (database) => {
    const found = [];
    let cursor = await database.transaction("outbox").store.index("waiting").openKeyCursor();
    for (; cursor; cursor = await cursor.continue()) {
      found.push({ visit: cursor.key[0], queuedAt: cursor.key[1], order: cursor.primaryKey });
    }
    return groupParcels(found);
  });
}

export const loadWaiting = () => oneAtATime(async () => (waiting.value = await readOutbox()));

/** The campaign that unsent work belongs to. The phone can join no other until that is sent. */
export const campaignOwed = () =>
  withDatabase(async (database) =>
    (await database.count("outbox")) ? database.get("campaign", "campaign") : undefined,
  );

/** Gives a visit as it is to be kept, or nothing to forget it. */
export type Change = (stored: Visit | undefined) => Visit | undefined;

/** Changes visits, by id, and queues their parcels together. Resolves only once all of it is on disk. */
export async function saveVisits(changes: Record<string, Change>, parcels: Parcel[] = []): Promise<void> {
  try {
    await oneAtATime(() => write(changes, parcels));
  } catch (cause) {
    throw new Error(t("Not saved: this phone's storage is full or closed. Free some space, then try again."), {
      cause,
    });
  }
}

async function write(changes: Record<string, Change>, parcels: Parcel[]): Promise<void> {
  const changed = await Promise.all(
    Object.entries(changes).map(async ([id, change]) => {
      const visit = change(await unbox(await withDatabase((database) => database.get("visits", id))));
      return { id, visit, boxed: visit && (await box(visit)) };
    }),
  );
  await withDatabase(async (database) => {
    const transaction = database.transaction(["visits", "outbox"], "readwrite", { durability: "strict" });
    const store = transaction.objectStore("visits");
    await Promise.all([
      ...parcels.map((parcel) => transaction.objectStore("outbox").add(parcel)),
      ...changed.map(({ id, boxed }) => (boxed ? store.put(boxed, id) : store.delete(id))),
      transaction.done,
    ]);
  });
  const outbox = parcels.length ? await readOutbox() : waiting.value;
  const untouched = visits.value.filter(({ id }) => !(id in changes));
  batch(() => {
    visits.value = newestFirst([...untouched, ...changed.flatMap(({ visit }) => visit ?? [])]);
    waiting.value = outbox;
  });
}
