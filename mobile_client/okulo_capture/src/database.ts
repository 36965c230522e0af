import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Parcel } from "./types";

/** Encrypted under the key that the PIN unwraps. */
export interface Box {
  iv: Uint8Array<ArrayBuffer>;
  content: Uint8Array<ArrayBuffer>;
}

export interface Lock {
  salt: Uint8Array<ArrayBuffer>;
  rounds: number;
  wrappedKey: Box;
  failures: number;
}

interface Schema extends DBSchema {
  lock: { key: "lock"; value: Lock };
  /** Whose work the outbox holds. It outlives a forgotten PIN. */
  campaign: { key: "campaign"; value: string };
  boxes: { key: "session" | "setup" | "expected"; value: Box };
  visits: { key: string; value: Box };
  outbox: { key: number; value: Parcel; indexes: { waiting: [string, number] } };
}

/** Connects afresh each time, since a browser may close an idle connection without a word. */
export async function withDatabase<T>(work: (database: IDBPDatabase<Schema>) => Promise<T>): Promise<T> {
  const database = await openDB<Schema>("okulo", 1, {
    upgrade(fresh) {
      for (const name of ["lock", "campaign", "boxes", "visits"] as const) fresh.createObjectStore(name);
      const outbox = fresh.createObjectStore("outbox", { keyPath: "order", autoIncrement: true });
      outbox.createIndex("waiting", ["visit", "queuedAt"]);
    },
  });
  try {
    return await work(database);
  } finally {
    database.close();
  }
}
