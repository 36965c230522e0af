/** Names and thumbnails. They reach the disk only under the names' key, are otherwise held in memory, and expire. */
import { decrypt, encrypt } from "./cipher.ts";
import { type PrivateKey, withDatabase } from "./database.ts";
import { hasExpired } from "./expiry.ts";
import { namesKey } from "./names-key.ts";

const inMemory = new Map<string, { key: PrivateKey; content: Blob }>();

// Arrays sort after the strings that name the other boxes.
const everything = () => IDBKeyRange.lowerBound([]);
const named = (name: string) => IDBKeyRange.bound([name], [name, Infinity]);
const isOver = ([, savedAt, expiresAt]: PrivateKey) => hasExpired(savedAt, expiresAt, Date.now());
const storedKeys = (range: IDBKeyRange) =>
  withDatabase((database) => database.getAllKeys("boxes", range)) as Promise<PrivateKey[]>;

export async function keepPrivately(name: string, content: Blob, expiresAt: number): Promise<void> {
  inMemory.set(name, { key: [name, Date.now(), expiresAt], content });
  await storeWhatIsHeld();
}

/** Moves what is in memory to the disk, if the key is at hand. On a full phone it stays in memory. */
export async function storeWhatIsHeld(): Promise<void> {
  const under = namesKey.value;
  if (!under) return;
  for (const [name, held] of [...inMemory]) {
    const boxed = await encrypt(under, await held.content.arrayBuffer());
    await withDatabase(async (database) => {
      if (inMemory.get(name) !== held) return;
      const { store, done } = database.transaction("boxes", "readwrite");
      await Promise.all([store.delete(named(name)), store.put(boxed, held.key), done]);
      if (inMemory.get(name) === held) inMemory.delete(name);
    }).catch(() => {});
  }
}

export async function readPrivate(name: string): Promise<Blob | undefined> {
  const held = inMemory.get(name);
  if (held) return isOver(held.key) ? undefined : held.content;
  const under = namesKey.value;
  const [key] = under ? await storedKeys(named(name)) : [];
  const boxed = key && !isOver(key) && (await withDatabase((database) => database.get("boxes", key)));
  return under && boxed ? new Blob([await decrypt(under, boxed)]) : undefined;
}

export async function privateNames(prefix: string): Promise<string[]> {
  const stored = (await storedKeys(everything())).map(([name]) => name);
  return [...new Set([...stored, ...inMemory.keys()])].filter((name) => name.startsWith(prefix));
}

export async function dropPrivate(name: string): Promise<void> {
  inMemory.delete(name);
  await withDatabase((database) => database.delete("boxes", named(name)));
}

/** Needs no key, so it works on a locked phone. Returns whether anything went. */
export async function dropExpired(): Promise<boolean> {
  const held = [...inMemory.values()].map(({ key }) => key).filter(isOver);
  const stored = (await storedKeys(everything())).filter(isOver);
  for (const [name] of held) inMemory.delete(name);
  for (const key of stored) await withDatabase((database) => database.delete("boxes", key));
  return held.length + stored.length > 0;
}

export const dropHeld = () => inMemory.clear();
export const dropStored = () => withDatabase((database) => database.delete("boxes", everything()));
