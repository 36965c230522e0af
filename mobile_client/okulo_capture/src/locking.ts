/** Locking and unlocking the app, and what it forgets when. */
import { signal } from "@preact/signals";
import { forgetNames, readNames } from "./people/names.ts";
import { syncNow } from "./sending/sync.ts";
import { lookForNamesLock, namesKey } from "./storage/names-key.ts";
import { choosePin, enterPin, forgetPin, hasKey, hasPin, lookForPin } from "./storage/pin.ts";
import { dropExpired } from "./storage/private.ts";
import { clearRecords, loadRecords } from "./storage/records.ts";

const LOCK_AFTER = 5 * 60_000;
// Longer, so that a passphrase isn't needed after every pause between patients.
const CLOSE_NAMES_AFTER = 30 * 60_000;

export const isLocked = signal(true);
let usedAt = 0;

const idleFor = () => Math.abs(Date.now() - usedAt);

export function noteUse(): void {
  if (idleFor() > LOCK_AFTER) isLocked.value = true;
  if (!isLocked.value) usedAt = Date.now();
}

/** Locks an app that was left alone, and deletes names that have expired. */
export async function keepWatch(): Promise<void> {
  if (idleFor() > LOCK_AFTER) isLocked.value = true;
  if (idleFor() > CLOSE_NAMES_AFTER) closeNames();
  if (await dropExpired()) await readNames();
}

export function lockNow(): void {
  isLocked.value = true;
  closeNames();
}

function closeNames(): void {
  namesKey.value = undefined;
  forgetNames();
}

export async function unlock(pin: string): Promise<void> {
  await keepWatch().catch(() => {});
  try {
    await enterPin(pin);
  } finally {
    if (!hasPin.value) await wipe();
  }
  await Promise.all([loadRecords(), lookForNamesLock()]);
  open();
}

/** Starts afresh under a new PIN. `fill` stores what the screens need before they are shown. */
export async function startAfresh(pin: string, fill: () => Promise<void>): Promise<void> {
  await wipe();
  await choosePin(pin);
  await fill();
  await loadRecords();
  open();
}

function open(): void {
  usedAt = Date.now();
  isLocked.value = false;
  syncNow();
}

/** Forgets everything but the outbox. */
export async function wipe(): Promise<void> {
  lockNow();
  clearRecords();
  await forgetPin();
  await lookForNamesLock();
}

/** Takes in what another tab has done, which may have been to wipe the phone or give it another PIN. */
export async function catchUp(): Promise<void> {
  const hadPin = hasPin.value;
  await lookForPin();
  if (hadPin && !hasPin.value) location.reload();
  else if (hasKey()) await loadRecords().catch(() => location.reload());
}
