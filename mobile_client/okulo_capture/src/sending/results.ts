/** Fetching what the server and its readers have made of each visit. */
import { call } from "../api.ts";
import type { VisitState } from "../schema.ts";
import { type Change, kept, saveVisits, visitById, visits, waitingFor } from "../storage/records.ts";
import type { Session, Visit } from "../types.ts";
import { withState } from "../visits/changes.ts";
import { dropThumbnail } from "../visits/thumbnails.ts";

const AT_ONCE = 100;
const REMEMBER_FOR = 90 * 24 * 3_600_000;

/** Calls as a worker, and drops the answer if the phone changed hands while it came. */
export async function callAs<Name extends Parameters<typeof call>[0]>(
  session: Session,
  name: Name,
  options?: Parameters<typeof call<Name>>[2],
) {
  const answer = await call(name, session.token, options);
  if (kept.session.value?.token !== session.token) throw new Error("The phone was enrolled again.");
  return answer;
}

/** The worker's visits as the server lists them, with any that they were asked to add a retake to. */
function listedVisits(): Set<string> {
  const people = kept.worklist.value?.people ?? [];
  return new Set(people.flatMap(({ visits, retake }) => (retake?.visit ? [...visits, retake.visit] : visits)));
}

export function fetchUnchecked(session: Session): Promise<void> {
  const isUnchecked = (visit: Visit) => !visit.gone && visit.photographs.some((each) => !each.checkedByServer);
  const ids = visits.value.filter(isUnchecked).map(({ id }) => id);
  return fetchStates(session, ids);
}

/** Asks about settled visits too, since an amendment can change them. */
export function fetchKnownVisits(session: Session): Promise<void> {
  const ids = visits.value.map(({ id }) => id);
  return fetchStates(session, ids);
}

/** Brings back the visits that went with a forgotten PIN, or were made on another phone. */
export function fetchForgottenVisits(session: Session): Promise<void> {
  const ids = [...listedVisits()].filter((id) => !visitById(id));
  return fetchStates(session, ids);
}

async function fetchStates(session: Session, wanted: string[]): Promise<void> {
  const sent = wanted.filter((id) => !waitingFor(id));
  const listed = listedVisits();
  for (let start = 0; start < sent.length; start += AT_ONCE) {
    const ids = sent.slice(start, start + AT_ONCE);
    const states = await callAs(session, "POST visit-states/", { body: { ids } });
    const changes: Record<string, Change> = {};
    for (const id of ids) {
      const state = states.find((each) => each.id === id);
      // The worker may have changed the visit while the answer came.
      const change: Change = (own) => (waitingFor(id) ? own : settle(own, state, listed.has(id)));
      const own = visitById(id);
      if (JSON.stringify(change(own)) !== JSON.stringify(own)) changes[id] = change;
      if (state?.erased) for (const photograph of own?.photographs ?? []) await dropThumbnail(photograph.id);
    }
    if (Object.keys(changes).length) await saveVisits(changes);
  }
}

function settle(own: Visit | undefined, state: VisitState | undefined, isListed: boolean): Visit | undefined {
  const isOld = own && Date.now() - own.startedAt > REMEMBER_FOR && (!state || state.graded);
  if (state?.erased || (isOld && !isListed)) return undefined;
  return state ? withState(own, state) : own && { ...own, gone: true };
}
