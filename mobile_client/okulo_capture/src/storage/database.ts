import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Parcel } from "../types.ts";
import type { Box, Bytes } from "./cipher.ts";

/** A key, wrapped under one that comes from the PIN, a passphrase or the screen lock. */
export interface Lock {
  salt: Bytes;
  rounds: number;
  wrappedKey: Box;
  failures: number;
  /** The WebAuthn credential, where the screen lock gives the key. */
  credential?: Bytes;
}

/** The times are in the key, so that what has expired can be found without being loaded or opened. */
export type PrivateKey = [name: string, savedAt: number, expiresAt: number];

interface Schema extends DBSchema {
  lock: { key: "lock" | "names"; value: Lock };
  /** Whose work the outbox holds. It outlives a forgotten PIN. */
  campaign: { key: "campaign"; value: string };
  boxes: { key: string | PrivateKey; value: Box };
  visits: { key: string; value: Box };
  outbox: { key: number; value: Parcel; indexes: { waiting: [string, number] } };
}

/**
 * Connects afresh each time, since a browser may close an idle connection without a word.
 *
 * Keep the version as it is: a phone that is too full to upgrade its database couldn't send its work.
 */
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
