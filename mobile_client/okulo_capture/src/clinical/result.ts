/** A person's result at the visit, by the campaign's protocol. It is provisional until a reader has graded them. */
import type { DeviceState, EyeToRetake, Facility, ListedPerson, PresentStep, Protocol, Retake } from "../schema.ts";
import { EYES, type Eye, type Models } from "../types.ts";
import { findingsOf, isJudged, type Picture } from "./findings.ts";
import {
  apply,
  type Circumstances,
  type Decision,
  decide,
  hasPoorSight,
  isReferral,
  mostPressing,
  type Seen,
  threatensSight,
  wasTreated,
} from "./rules.ts";

export interface Facts extends Omit<Circumstances, "history"> {
  photographs: Picture[];
  site?: string | undefined;
  camera?: string | undefined;
  person?: Pick<ListedPerson, "step" | "history"> | undefined;
}

export type Programme = Pick<DeviceState, "protocol" | "sites" | "cameras" | "facility"> & { models: Models };

export interface EyeResult extends Seen {
  poorSight: boolean;
  /** Everything about it was checked and nothing was found, now or before. */
  well: boolean;
}

export interface Result extends Decision {
  provisional: boolean;
  sightThreatening: boolean;
  /** An open referral, or a hospital's care, outranks what was seen today. */
  fromEarlier: boolean;
  facility: Facility | null;
  appointmentOn: string | null;
  /** An eye that the person doesn't have is left out. */
  eyes: Partial<Record<Eye, EyeResult>>;
}

const NOT_PHOTOGRAPHED: Seen = { reasons: [], photographed: false, unclear: false };

/** Gives the step that the person would have if a reader agreed with the model. */
export function provisionalResult(facts: Facts, programme: Programme): Result {
  const { protocol } = programme;
  const circumstances = { ...facts, history: facts.person?.history };
  const threshold = programme.cameras.find((each) => each.id === facts.camera)?.threshold;
  const findings = findingsOf(facts.photographs, programme.models, protocol, threshold);
  const isChecked = facts.photographs.every((each) => isJudged(each.verdict));
  const awaiting = apply("awaiting_grade", facts.takenOn, protocol);
  const decided = decide(findings, circumstances, protocol) ?? awaiting;
  // Nobody is told to come back in a year while one of their pictures is unchecked.
  const today = decided.kind === "recall" && !isChecked ? awaiting : decided;

  const earlier = facts.person && isForHospital(facts.person.step) ? facts.person.step : undefined;
  const decision = earlier ? withEarlier(today, decisionOf(earlier), protocol) : today;
  const site = programme.sites.find((each) => each.id === facts.site);
  const eyeResult = (eye: Eye): EyeResult => {
    const seen = findings[eye] ?? NOT_PHOTOGRAPHED;
    const showsNothing = seen.reasons.join() === protocol.retinopathy[0] && !seen.unclear;
    const well = showsNothing && isChecked && !earlier && !wasTreated(circumstances);
    return { ...seen, well, poorSight: hasPoorSight(eye, { ...circumstances, history: undefined }) };
  };
  return {
    ...decision,
    provisional: true,
    sightThreatening: threatensSight(decision, protocol),
    fromEarlier: Boolean(earlier) && (decision.kind !== today.kind || decision.reason !== today.reason),
    facility: isForHospital(decision) ? (earlier?.facility ?? site?.facility ?? programme.facility) : null,
    appointmentOn: earlier ? appointmentOf(earlier) : null,
    eyes: Object.fromEntries(EYES.filter((eye) => !facts.absent.includes(eye)).map((eye) => [eye, eyeResult(eye)])),
  };
}

/** Puts a person's present step in the same form, for a slip that is made once they have been graded. */
export function resultOfStep(step: PresentStep, protocol: Protocol): Result {
  const decision = decisionOf(step);
  return {
    ...decision,
    provisional: step.provisional,
    sightThreatening: threatensSight(decision, protocol),
    fromEarlier: false,
    facility: step.facility,
    appointmentOn: appointmentOf(step),
    eyes: {},
  };
}

/** A referral that another visit calls for stands until a reader has graded that visit, whatever this one shows. */
export function withUnread(result: Result, unread: Result[], protocol: Protocol): Result {
  const [referral, ...more] = unread.filter(isReferral);
  if (!referral) return result;
  const { kind, reason, dueOn } = mostPressing([result, referral, ...more], protocol);
  if (kind === result.kind && reason === result.reason && dueOn === result.dueOn) return result;
  const decision = { kind, reason, dueOn };
  return {
    ...result,
    ...decision,
    provisional: true,
    sightThreatening: threatensSight(decision, protocol),
    fromEarlier: true,
    facility: result.facility ?? referral.facility,
    // What this visit shows of each eye would contradict the referral.
    eyes: {},
  };
}

/** Leaves out each eye that has had a usable photograph since. One that nothing has checked yet doesn't count. */
export function retakesLeft(retake: Retake, since: Picture[]): EyeToRetake[] {
  const answers = ({ eye, verdict }: Picture, wanted: EyeToRetake) =>
    eye === wanted.eye &&
    verdict?.modality === (wanted.why === "unreadable_scan" ? "oct" : "fundus") &&
    !verdict.fault &&
    (verdict.looks_like ?? eye) === eye;
  return retake.eyes.filter((wanted) => !since.some((picture) => answers(picture, wanted)));
}

export const isForHospital = (step: Pick<Decision, "kind">) => isReferral(step) || step.kind === "hospital_care";

const decisionOf = ({ kind, reason, due_on }: PresentStep): Decision => ({ kind, reason, dueOn: due_on ?? "" });
const appointmentOf = (step: PresentStep) => (step.status === "booked" ? step.appointment_on : null);

/** A later photograph never ends a referral, or a hospital's care. */
function withEarlier(today: Decision, earlier: Decision, protocol: Protocol): Decision {
  return isReferral(today) ? mostPressing([today, earlier], protocol) : earlier;
}
