/** Gathers from the phone's records what the rules need, in order to say what comes next for a person. */
import { provisionalResult, type Result, resultOfStep, retakesLeft, withUnread } from "../clinical/result.ts";
import { dayOf } from "../language.ts";
import { type Person, personOf, visitsOf } from "../people/directory.ts";
import type { EyeToRetake, SlipLanguage } from "../schema.ts";
import { refusalOf } from "../sending/outbox.ts";
import { kept, waitingFor } from "../storage/records.ts";
import type { Session, Visit } from "../types.ts";
import { triageOf } from "./progress.ts";
import { isGradedVisit, type Standing, standingOf } from "./standing.ts";

const A_DAY = 24 * 3_600_000;
/** Gravest first. */
const ALARMS = ["urgent", "refer"] as const;
type Alarm = (typeof ALARMS)[number];

export function eyesToRetake(person: Person): EyeToRetake[] {
  const retake = person.listed?.retake;
  if (!retake) return [];
  const since = visitsOf(person).flatMap((visit) => visit.photographs.filter((each) => each.isNew));
  return retakesLeft(retake, since);
}

/** Gives nothing on a phone that has not been online since Okulo 0.1, which kept neither the rules nor the answers. */
function provisionalOf(session: Session, visit: Visit): Result | undefined {
  if (!session.protocol || !visit.context) return undefined;
  const person = personOf(visit.participant).listed;
  return provisionalResult({ ...visit, context: visit.context, takenOn: dayOf(visit.startedAt), person }, session);
}

/** The person's visits, other than this one, that are still on their way to a reader. */
const otherUnreadVisits = (person: Person, visit: Visit | undefined) =>
  visitsOf(person).filter((each) => each.id !== visit?.id && !each.gone && !isGradedVisit(each));

/** What the person is to be told, allowing for all their visits. */
export function outcomeOf(session: Session, visit: Visit): Result | undefined {
  const result = outcomeOfVisit(session, visit);
  const others = otherUnreadVisits(personOf(visit.participant), visit);
  const unread = others.flatMap((each) => provisionalOf(session, each) ?? []);
  return result && withUnread(result, unread, session.protocol);
}

/** Gives the person's present step once the visit is graded, and until then its provisional result. */
function outcomeOfVisit(session: Session, visit: Visit): Result | undefined {
  const person = personOf(visit.participant);
  const step = visit.isAheadOfList ? undefined : person.listed?.step;
  if (step?.kind === "none") return undefined;
  if (isGradedVisit(visit)) return step && resultOfStep(step, session.protocol);
  const result = provisionalOf(session, visit);
  const retake = person.listed?.retake;
  // The model passed the photograph that a reader then turned down, so it can't call that eye well.
  if (result?.kind === "recall" && retake && eyesToRetake(person).length) {
    return { ...result, kind: "retake", reason: "ungradable", dueOn: retake.due_on, eyes: {} };
  }
  return result;
}

export const spokenBy = (session: Session, visit: Visit) =>
  personOf(visit.participant).details?.language || visit.language || session.language;

/** Gives the campaign's sentences in a language, or in its usual one if it has none in that. */
export function slipLanguage(code: string): SlipLanguage | undefined {
  const languages = kept.wording.value?.languages ?? [];
  const withCode = (wanted?: string) => languages.find((each) => each.code === wanted);
  return withCode(code) ?? withCode(kept.session.value?.language) ?? languages[0];
}

/** Says whether a visit that nobody has graded yet calls for a doctor, and how soon. */
function alarmOfVisit(session: Session, visit: Visit): Alarm | undefined {
  if (isGradedVisit(visit)) return undefined;
  const result = provisionalOf(session, visit);
  const said = [
    triageOf(session, visit, visit.photographs),
    result && !result.fromEarlier && (result.sightThreatening ? "urgent" : result.kind),
  ];
  return ALARMS.find((alarm) => said.includes(alarm));
}

/** Gives the gravest alarm of all the person's visits, so that a second visit can't hide what the first found. */
export function alarmOf(session: Session, person: Person, visit: Visit | undefined): Alarm | undefined {
  const all = [...(visit ? [visit] : []), ...otherUnreadVisits(person, visit)];
  const said = all.map((each) => alarmOfVisit(session, each));
  return ALARMS.find((alarm) => said.includes(alarm));
}

export function standingFor(session: Session, person: Person, visit: Visit | undefined): Standing {
  const unsent = visit && waitingFor(visit.id);
  const alarm = alarmOf(session, person, visit);
  return standingOf({
    visit,
    listed: person.listed,
    hasList: Boolean(kept.worklist.value),
    alarm,
    toldStep: alarm && visit ? outcomeOf(session, visit)?.kind : undefined,
    eyesToRetake: eyesToRetake(person),
    waitingSince: unsent?.since,
    refusal: refusalOf(unsent)?.message,
  });
}

/** Today's photographs belong in an earlier visit only while it is unread, or a reader has asked for them. */
export function takesPhotographs(visit: Visit): boolean {
  const { listed } = personOf(visit.participant);
  const isAskedFor = listed ? listed.retake?.visit === visit.id : visit.followUp?.kind === "retake";
  return !visit.gone && (isAskedFor || !isGradedVisit(visit) || Date.now() - visit.startedAt < A_DAY);
}
