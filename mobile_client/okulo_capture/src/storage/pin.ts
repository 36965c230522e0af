/** The PIN unwraps the key to the phone's token and its lists of codes. Names and images are beyond that key. */
import { signal } from "@preact/signals";
import { t, westernDigits } from "../language.ts";
import { type Box, decrypt, encrypt, importKey, ROUNDS, random, stretch } from "./cipher.ts";
import { withDatabase } from "./database.ts";

const MOST_FAILURES = 10;

/** Once entered, the key stays in memory, so that the outbox goes on emptying behind a locked screen. */
const key = signal<CryptoKey>();
export const hasKey = () => Boolean(key.value);
export const hasPin = signal(false);

export const isHardToGuess = (digits: string) =>
  /^\d{6,}$/.test(digits) && !/^(\d+)\1+$/.test(digits) && !"01234567890 9876543210".includes(digits);

const loadLock = () => withDatabase((database) => database.get("lock", "lock"));

export async function lookForPin(): Promise<void> {
  hasPin.value = Boolean(await loadLock());
}

export async function choosePin(pin: string): Promise<void> {
  const raw = random(32);
  const salt = random(16);
  const wrappedKey = await encrypt(await stretch(pin, salt, ROUNDS), raw);
  await forgetPin();
  await withDatabase((database) => database.put("lock", { salt, rounds: ROUNDS, wrappedKey, failures: 0 }, "lock"));
  key.value = await importKey(raw);
  hasPin.value = true;
}

export async function enterPin(pin: string): Promise<void> {
  const lock = await loadLock();
  if (!lock) return forgetPin();
  // Counted first, so that closing the app in mid-guess gains nothing. A full phone must still open, to send its work.
  const count = (failures: number) =>
    withDatabase((database) => database.put("lock", { ...lock, failures }, "lock")).catch(() => {});
  await count(lock.failures + 1);
  const guess = await stretch(westernDigits(pin), lock.salt, lock.rounds);
  const raw = await decrypt(guess, lock.wrappedKey).catch(() => null);
  if (!raw) {
    const left = MOST_FAILURES - lock.failures - 1;
    if (left <= 0) await forgetPin();
    throw new Error(t("Wrong PIN. Tries left: %(left)s", { left }));
  }
  await count(0);
  key.value = await importKey(raw);
}

/** Everything that the phone can read goes. The outbox stays, and is sent once the phone is enrolled again. */
export async function forgetPin(): Promise<void> {
  key.value = undefined;
  await withDatabase(async (database) => {
    const transaction = database.transaction(["lock", "boxes", "visits"], "readwrite");
    await Promise.all([...transaction.objectStoreNames].map((name) => transaction.objectStore(name).clear()));
    await transaction.done;
  });
  hasPin.value = false;
}

function unlockedKey(): CryptoKey {
  if (!key.value) throw new Error(t("Enter your PIN"));
  return key.value;
}

export const box = (value: unknown) => encrypt(unlockedKey(), new TextEncoder().encode(JSON.stringify(value)));

export async function unbox<T>(boxed: Box | undefined): Promise<T | undefined> {
  return boxed && JSON.parse(new TextDecoder().decode(await decrypt(unlockedKey(), boxed)));
}
