/** The PIN unwraps the key to the phone's token and list of visits. Names and images are beyond even that key. */
import { type Box, withDatabase } from "./database";
import { t } from "./language";

const ROUNDS = 600_000;
const MOST_FAILURES = 10;
const LOCK_AFTER = 5 * 60_000;

let key: CryptoKey | undefined;
let usedAt = 0;

const random = (length: number) => crypto.getRandomValues(new Uint8Array(length));
const importKey = (raw: Uint8Array<ArrayBuffer>) =>
  crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);

/** An Arabic keyboard types its own digits. */
export const westernDigits = (text: string) =>
  text.replace(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => `${digit.charCodeAt(0) % 16}`);

async function keyFromPin(pin: string, salt: Uint8Array<ArrayBuffer>, iterations: number): Promise<CryptoKey> {
  const typed = new TextEncoder().encode(westernDigits(pin));
  const material = await crypto.subtle.importKey("raw", typed, "PBKDF2", false, ["deriveBits"]);
  const bits = await crypto.subtle.deriveBits({ name: "PBKDF2", hash: "SHA-256", salt, iterations }, material, 256);
  return importKey(new Uint8Array(bits));
}

async function encrypt(under: CryptoKey, plain: Uint8Array<ArrayBuffer>): Promise<Box> {
  const iv = random(12);
  return { iv, content: new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, under, plain)) };
}

async function decrypt(under: CryptoKey, { iv, content }: Box): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, under, content));
}

export const hasPin = async () => Boolean(await withDatabase((database) => database.get("lock", "lock")));
/** Once entered, the key stays in memory, so that the outbox goes on emptying behind a locked screen. */
export const hasKey = () => Boolean(key);
export const isLocked = () => !key || Math.abs(Date.now() - usedAt) > LOCK_AFTER;

export function noteUse(): void {
  if (!isLocked()) usedAt = Date.now();
}

export function lockNow(): void {
  usedAt = 0;
}

export async function choosePin(pin: string): Promise<void> {
  const [raw, salt] = [random(32), random(16)];
  const wrappedKey = await encrypt(await keyFromPin(pin, salt, ROUNDS), raw);
  await forgetPin();
  await withDatabase((database) => database.put("lock", { salt, rounds: ROUNDS, wrappedKey, failures: 0 }, "lock"));
  key = await importKey(raw);
  usedAt = Date.now();
}

export async function unlock(pin: string): Promise<void> {
  const lock = await withDatabase((database) => database.get("lock", "lock"));
  if (!lock) return;
  // Counted first, so that closing the app in mid-guess gains nothing. A full phone must still open, to send its work.
  const count = (failures: number) =>
    withDatabase((database) => database.put("lock", { ...lock, failures }, "lock")).catch(() => {});
  await count(lock.failures + 1);
  const raw = await decrypt(await keyFromPin(pin, lock.salt, lock.rounds), lock.wrappedKey).catch(() => null);
  if (!raw) {
    const left = MOST_FAILURES - lock.failures - 1;
    if (left <= 0) await forgetPin();
    throw new Error(t("Wrong PIN. Tries left: %(left)s", { left }));
  }
  await count(0);
  key = await importKey(raw);
  usedAt = Date.now();
}

/** Everything that the PIN protected goes. The outbox stays, and is sent once the phone is enrolled again. */
export async function forgetPin(): Promise<void> {
  key = undefined;
  await withDatabase(async (database) => {
    const transaction = database.transaction(["lock", "boxes", "visits"], "readwrite");
    await Promise.all([...transaction.objectStoreNames].map((name) => transaction.objectStore(name).clear()));
    await transaction.done;
  });
}

function unlockedKey(): CryptoKey {
  if (!key) throw new Error(t("Enter your PIN"));
  return key;
}

export const box = (value: unknown) => encrypt(unlockedKey(), new TextEncoder().encode(JSON.stringify(value)));

export async function unbox<T>(boxed: Box | undefined): Promise<T | undefined> {
  return boxed && JSON.parse(new TextDecoder().decode(await decrypt(unlockedKey(), boxed)));
}
