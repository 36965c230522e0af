/** Who people are. The screens have this from the server's list, and from what was typed on this phone. */
import { computed, signal } from "@preact/signals";
import type { Identity } from "../schema.ts";
import { THREE_DAYS } from "../storage/expiry.ts";
import { dropHeld, dropPrivate, keepPrivately, privateNames, readPrivate } from "../storage/private.ts";
import type { Details } from "../types.ts";
import { withIdentity } from "../visits/answers.ts";

const LIST = "list";
const TYPED = "typed/";

interface NamedList {
  expiresAt: number;
  details: Record<string, Details>;
}

const list = signal<NamedList>();
const typed = signal<Record<string, Partial<Details>>>({});
let closings = 0;

export const namesExpireAt = computed(() => list.value?.expiresAt);
export const isNamedInList = (person: string) => Boolean(list.value?.details[person]);

/** Takes all the ids that a person has had, the present one first. */
export function detailsOf(...ids: string[]): Partial<Details> | undefined {
  const known = [ids.map((id) => list.value?.details[id]).find(Boolean), ...ids.map((id) => typed.value[id])];
  return known.some(Boolean) ? Object.assign({}, ...known) : undefined;
}

const keep = (name: string, value: object, expiresAt: number) =>
  keepPrivately(name, new Blob([JSON.stringify(value)]), expiresAt);

async function read<T>(name: string): Promise<T | undefined> {
  const content = await readPrivate(name);
  return content && JSON.parse(await content.text());
}

export async function keepNamedList(named: NamedList): Promise<void> {
  list.value = named;
  await keep(LIST, named, named.expiresAt);
}

export async function noteTyped(person: string, identity: Identity): Promise<void> {
  const details = withIdentity(typed.value[person] ?? {}, identity, new Date());
  typed.value = { ...typed.value, [person]: details };
  await keep(TYPED + person, details, Date.now() + THREE_DAYS);
}

/** Drops what was typed about these people, once the server's list says it too or they are no longer wanted. */
export async function dropTyped(isDone: (person: string) => boolean): Promise<void> {
  const people = (await privateNames(TYPED)).map((name) => name.slice(TYPED.length)).filter(isDone);
  typed.value = Object.fromEntries(Object.entries(typed.value).filter(([person]) => !people.includes(person)));
  for (const person of people) await dropPrivate(TYPED + person);
}

/** Reads what is kept, as far as the keys at hand allow. */
export async function readNames(): Promise<void> {
  const closingsBefore = closings;
  const found: typeof typed.value = {};
  for (const name of await privateNames(TYPED)) {
    const details = await read<Partial<Details>>(name);
    if (details) found[name.slice(TYPED.length)] = details;
  }
  const named = await read<NamedList>(LIST);
  if (closings !== closingsBefore) return;
  typed.value = found;
  list.value = named;
}

/** Takes names and thumbnails out of memory. Those on the disk stay, under their key. */
export function forgetNames(): void {
  closings++;
  dropHeld();
  list.value = undefined;
  typed.value = {};
}
