/** How a visit changes, by the worker's hand or by the server's news. Each function gives a new visit. */
import type { VisitState } from "../schema.ts";
import type { Eye, Photograph, Skip, Verdict, Visit } from "../types.ts";

/** An eye that has a photograph is neither absent nor skipped, whatever was said before. */
export function withPhotograph(visit: Visit, photograph: Photograph): Visit {
  const { [photograph.eye]: _, ...skipped } = visit.skipped;
  const wasExcused = visit.absent.includes(photograph.eye) || Boolean(visit.skipped[photograph.eye]);
  return {
    ...visit,
    photographs: [...visit.photographs.filter(({ id }) => id !== photograph.id), { ...photograph, isNew: true }],
    absent: visit.absent.filter((eye) => eye !== photograph.eye),
    skipped,
    finished: visit.finished && !wasExcused,
  };
}

/** A visit that is left with an eye unaccounted for has to be finished again. */
export function withoutPhotograph(visit: Visit, { id, eye }: Photograph): Visit {
  const photographs = visit.photographs.filter((each) => each.id !== id);
  return { ...visit, photographs, finished: visit.finished && photographs.some((each) => each.eye === eye) };
}

/** Says why an eye has no photograph, or, with null, takes that back. */
export function withExcuse(visit: Visit, eye: Eye, reason: Skip | "absent" | null): Visit {
  const { [eye]: _, ...skipped } = visit.skipped;
  return {
    ...visit,
    absent: reason === "absent" ? [eye] : visit.absent.filter((each) => each !== eye),
    skipped: reason && reason !== "absent" ? { ...skipped, [eye]: reason } : skipped,
    finished: false,
  };
}

/** Takes the server's word for a visit of which nothing waits to be sent. With no `own`, rebuilds the visit. */
export function withState(own: Visit | undefined, state: VisitState): Visit {
  const photographs = state.captures.flatMap(({ id, eye, field, result, error }): Photograph[] => {
    const known = own?.photographs.find((each) => each.id === id);
    if (eye === "unknown") return [];
    const checked = result && { verdict: result as Verdict, checkedByServer: true };
    return [{ verdict: null, ...known, id, eye, field: field || "other", error, ...checked }];
  });
  // A reason for a missing eye is sent only when the visit is finished.
  const excuses =
    own && !own.finished
      ? own
      : { absent: state.absent_eyes, skipped: state.skipped_eyes, finished: own?.finished ?? state.finished };
  return {
    ...own,
    id: state.id,
    participant: state.participant,
    startedAt: own?.startedAt ?? Date.parse(state.captured_at),
    site: state.site ?? undefined,
    camera: state.camera ?? undefined,
    context: state.context,
    photographs,
    absent: excuses.absent,
    skipped: excuses.skipped,
    finished: excuses.finished,
    graded: state.graded,
    isAheadOfList: own?.isAheadOfList || Boolean(own && !own.graded && state.graded),
    gone: false,
    followUp: state.follow_up,
  };
}

/** Notes that the person's next step has just been fetched, with all of this visit known to the server. */
export function caughtUp(visit: Visit): Visit {
  const photographs = visit.photographs.map((each) => ({ ...each, isNew: each.isNew && !each.checkedByServer }));
  return { ...visit, photographs, isAheadOfList: false };
}
