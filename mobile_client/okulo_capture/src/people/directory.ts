/** Everyone whom this phone knows: those on the worker's list, and those registered here since it was fetched. */
import { computed } from "@preact/signals";
import type { ListedPerson } from "../schema.ts";
import { kept, visits } from "../storage/records.ts";
import type { Details, Visit } from "../types.ts";
import { codeOf } from "./codes.ts";
import { detailsOf } from "./names.ts";
import { indexOf, search } from "./search.ts";

export interface Person {
  id: string;
  code: string;
  /** Their own id, and those that were joined to it. */
  ids: string[];
  listed?: ListedPerson;
  details?: Partial<Details>;
}

const listedById = computed(() => {
  const people = kept.worklist.value?.people ?? [];
  return new Map(people.flatMap((each) => [each.id, ...each.aliases].map((id) => [id, each])));
});

export function personOf(anyId: string): Person {
  const listed = listedById.value.get(anyId);
  const id = listed?.id ?? anyId;
  const ids = [id, ...(listed?.aliases ?? [])];
  return { id, code: codeOf(id), ids, listed, details: detailsOf(...ids) };
}

/** Newest first. */
export const visitsOf = (person: Person): Visit[] =>
  visits.value.filter((visit) => person.ids.includes(visit.participant));

function entryOf(id: string) {
  const { ids, details } = personOf(id);
  const numbers = [...ids.map(codeOf), details?.reference ?? "", ...(details?.phones ?? [])];
  return indexOf(id, { name: details?.name ?? "", village: details?.village ?? "", numbers });
}

// Apart, so that a photograph doesn't have the long list indexed again.
const listedEntries = computed(() => (kept.worklist.value?.people ?? []).map(({ id }) => entryOf(id)));
const unlistedEntries = computed(() => {
  const people = new Set(visits.value.map((visit) => visit.participant));
  return [...people].filter((id) => !listedById.value.has(id)).map(entryOf);
});

/** Indexes the list, which is best done before the first letter is typed. */
export const prepareSearch = () => void listedEntries.value;

export const findPeople = (text: string): string[] => search([...unlistedEntries.value, ...listedEntries.value], text);

/** Gives the one person who has this code. */
export function personWithCode(code: string): string | undefined {
  const digits = code.replace("-", "").toLowerCase();
  const beginning = `${digits.slice(0, 8)}-${digits.slice(8)}`;
  const known = [...listedById.value.keys(), ...visits.value.map((each) => each.participant)];
  const ids = [...known, ...(kept.expected.value ?? [])].filter((id) => id.startsWith(beginning));
  const [person, ...others] = new Set(ids.map((id) => personOf(id).id));
  return others.length ? undefined : person;
}
