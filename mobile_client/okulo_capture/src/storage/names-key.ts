/** The key to names and thumbnails. It comes from the screen lock or a passphrase, and never from the PIN. */
import { signal } from "@preact/signals";
import { t } from "../language.ts";
import { type Bytes, decrypt, encrypt, importKey, ROUNDS, random, stretch } from "./cipher.ts";
import { type Lock, withDatabase } from "./database.ts";
import { lettersOf } from "./passphrase.ts";
import { askScreenLock, enlistScreenLock } from "./screen-lock.ts";

/** Absent on a phone that has only a PIN. */
export const namesLock = signal<Lock>();
export const namesKey = signal<CryptoKey>();

export async function lookForNamesLock(): Promise<void> {
  namesLock.value = await withDatabase((database) => database.get("lock", "names"));
}

async function protectWith(wrapping: CryptoKey, salt: Bytes, credential?: Bytes): Promise<void> {
  const raw = random(32);
  const lock = { salt, rounds: ROUNDS, wrappedKey: await encrypt(wrapping, raw), failures: 0, credential };
  await withDatabase((database) => database.put("lock", lock, "names"));
  namesKey.value = await importKey(raw);
  namesLock.value = lock;
}

export async function protectWithPassphrase(passphrase: string): Promise<void> {
  const salt = random(32);
  await protectWith(await stretch(lettersOf(passphrase), salt, ROUNDS), salt);
}

export async function protectWithScreenLock(username: string): Promise<void> {
  const salt = random(32);
  const { credential, secret } = await enlistScreenLock(username, salt);
  await protectWith(await importKey(secret), salt, credential);
}

/** Asks for the screen lock, unless the lock is one that takes a passphrase. */
export async function unwrapNamesKey({ credential, salt, rounds, wrappedKey }: Lock, passphrase = ""): Promise<void> {
  const wrapping = credential
    ? await importKey(await askScreenLock(credential, salt))
    : await stretch(lettersOf(passphrase), salt, rounds);
  const raw = await decrypt(wrapping, wrappedKey).catch((cause) =>
    Promise.reject(new Error(t("That doesn't open the names. Try again."), { cause })),
  );
  namesKey.value = await importKey(raw);
}

export async function removeNamesLock(): Promise<void> {
  await withDatabase((database) => database.delete("lock", "names"));
  namesKey.value = undefined;
  namesLock.value = undefined;
}
