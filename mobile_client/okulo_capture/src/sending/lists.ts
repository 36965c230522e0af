/** Fetching the worker's people, and what is due for each. */
import { byOwnClock } from "../api.ts";
import { isLocked } from "../locking.ts";
import { personOf } from "../people/directory.ts";
import { dropTyped, isNamedInList, keepNamedList } from "../people/names.ts";
import type { Worklist } from "../schema.ts";
import { type Change, save, saveVisits, visits, waitingFor } from "../storage/records.ts";
import type { Session } from "../types.ts";
import { caughtUp } from "../visits/changes.ts";
import { callAs } from "./results.ts";

const PATIENCE = 120_000;

/** Fetches names only if they are wanted or someone is new, since the server audits each time that it gives them. */
export async function fetchWorklist(session: Session, withNames: boolean): Promise<void> {
  const query = `?names=${withNames}`;
  const list = await callAs(session, "GET worklist/", { query, patience: PATIENCE });
  await save("worklist", { ...list, expires_at: "", people: list.people.map((each) => ({ ...each, details: null })) });
  await noteCaughtUp();
  if (isLocked.value) return;
  if (withNames) await keepNames(list);
  else if (list.people.some(({ id }) => !personOf(id).details)) await fetchWorklist(session, true);
}

async function keepNames({ people, expires_at }: Worklist): Promise<void> {
  const details = Object.fromEntries(people.flatMap(({ id, details }) => (details ? [[id, details]] : [])));
  await keepNamedList({ details, expiresAt: byOwnClock(expires_at) });
  const unsent = new Set(visits.value.filter(({ id }) => waitingFor(id)).map((visit) => visit.participant));
  await dropTyped((person) => !unsent.has(person) && isNamedInList(personOf(person).id));
}

async function noteCaughtUp(): Promise<void> {
  const behind = visits.value.filter((visit) => visit.isAheadOfList || visit.photographs.some((each) => each.isNew));
  const change: Change = (own) => (own && !waitingFor(own.id) ? caughtUp(own) : own);
  if (behind.length) await saveVisits(Object.fromEntries(behind.map(({ id }) => [id, change])));
}
