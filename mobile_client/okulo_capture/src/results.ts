/** Fetching what the server and its readers have made of each visit. */
import { call } from "./api";
import { forgetVisit, loadVisits, loadWaiting, saveVisit } from "./storage";
import type { Session, Verdict, Visit } from "./types";

interface VisitState {
  id: string;
  erased: boolean;
  captures: { id: string; error: string | null; result: Verdict | null }[];
  follow_up: Visit["followUp"];
}

const AT_ONCE = 100;
const REMEMBER_FOR = 90 * 24 * 3_600_000;

/** Settled visits are asked about only with `all`, because an amendment can still change them. */
export async function fetchResults(session: Session, all: boolean): Promise<void> {
  const unsent = new Set((await loadWaiting()).map((each) => each.visit));
  const visits = (await loadVisits()).filter((visit) => !unsent.has(visit.id));
  const asked = visits.filter((visit) => all || visit.photographs.some((each) => !each.checkedByServer));
  for (let start = 0; start < asked.length; start += AT_ONCE) {
    const batch = asked.slice(start, start + AT_ONCE);
    const ids = batch.map((visit) => visit.id);
    for (const state of await call<VisitState[]>("POST", "visit-states/", session.token, { ids })) {
      const visit = batch.find((each) => each.id === state.id) as Visit;
      const before = JSON.stringify(visit);
      apply(state, visit);
      if (state.erased || (visit.followUp && Date.now() - visit.startedAt > REMEMBER_FOR)) await forgetVisit(visit.id);
      else if (JSON.stringify(visit) !== before) await saveVisit(visit, (stored) => apply(state, stored));
    }
  }
}

function apply(state: VisitState, visit: Visit): void {
  for (const photograph of visit.photographs) {
    const { result, error } = state.captures.find((each) => each.id === photograph.id) ?? {};
    if (!result) continue;
    const { modality, fault, p_gradable, looks_like, triage, shows, grade, p_referable, findings } = result;
    Object.assign(photograph, {
      verdict: { modality, fault, p_gradable, looks_like, triage, shows, grade, p_referable, findings },
      error,
      checkedByServer: true,
    });
  }
  const isCurrent = visit.photographs.every(({ id }) => state.captures.some((each) => each.id === id));
  visit.followUp = isCurrent ? state.follow_up : null;
}
