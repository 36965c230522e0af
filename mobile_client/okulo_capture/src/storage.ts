import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Parcel, Session, Visit } from "./types";

interface Schema extends DBSchema {
  session: { key: "current"; value: Session };
  visits: { key: string; value: Visit };
  outbox: { key: number; value: Parcel; indexes: { visit: string } };
}

/** Connects afresh each time, since a browser may close an idle connection without a word. */
export async function withDatabase<T>(work: (database: IDBPDatabase<Schema>) => Promise<T>): Promise<T> {
  const database = await openDB<Schema>("okulo", 1, {
    upgrade(fresh) {
      fresh.createObjectStore("session");
      fresh.createObjectStore("visits", { keyPath: "id" });
      fresh.createObjectStore("outbox", { keyPath: "order", autoIncrement: true }).createIndex("visit", "visit");
    },
  });
  try {
    return await work(database);
  } finally {
    database.close();
  }
}

export const loadSession = () => withDatabase((database) => database.get("session", "current"));
export const saveSession = (session: Session) =>
  withDatabase((database) => database.put("session", session, "current"));
export const loadVisit = (id: string) => withDatabase((database) => database.get("visits", id));

export async function loadVisits(campaign: string): Promise<Visit[]> {
  const visits = await withDatabase((database) => database.getAll("visits"));
  return visits.filter((visit) => visit.campaign === campaign).sort((a, b) => b.startedAt - a.startedAt);
}

/** How many parcels wait, for one visit or for all. Counted from keys, so no image is read. */
export const countWaiting = (visit?: string) =>
  withDatabase((database) => database.countFromIndex("outbox", "visit", visit));

/** Changes a visit and queues its parcel together. Resolves only once both are on disk. */
export async function saveVisit(visit: Visit, change: (stored: Visit) => void, parcel?: Parcel): Promise<void> {
  try {
    await withDatabase(async (database) => {
      const transaction = database.transaction(["visits", "outbox"], "readwrite", { durability: "strict" });
      const write = async () => {
        const stored = (await transaction.objectStore("visits").get(visit.id)) ?? visit;
        change(stored);
        if (parcel) await transaction.objectStore("outbox").add(parcel);
        await transaction.objectStore("visits").put(stored);
      };
      await Promise.all([write(), transaction.done]);
    });
  } catch (cause) {
    throw new Error("Not saved: this phone's storage is full or closed. Free some space, then try again.", { cause });
  }
}
