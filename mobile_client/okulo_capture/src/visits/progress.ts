/** How far each eye of a visit has come, and what the model makes of its photographs. */

import type { Session, Triage, Verdict, Visit } from "../types.ts";
import { EYES, type Eye, type Part, type Photograph, type RetinalField } from "../types.ts";
import { isGraded, judgeVisit, missingFrom } from "../vision/visit.ts";

/** The first try and two retakes. */
export const MOST_TRIES = 3;

export const otherEye = (eye: Eye): Eye => (eye === "right" ? "left" : "right");

const photographsOf = (visit: Visit, eye: Eye) =>
  visit.photographs.filter((each) => each.eye === eye && each.verdict?.modality !== "oct");

/** The parts of an eye that no photograph shows. One that nothing has checked yet is taken on trust. */
export function missingParts(visit: Visit, eye: Eye): Part[] {
  const verdicts = photographsOf(visit, eye)
    .filter((each) => !each.error)
    .map((each) => each.verdict);
  return verdicts.every((each) => each !== null) ? missingFrom(verdicts) : [];
}

/** How many times this eye has been photographed, if it is still not gradable. */
export const failures = (visit: Visit, eye: Eye) =>
  missingParts(visit, eye).length ? photographsOf(visit, eye).length : 0;

export const needsRetake = (visit: Visit, eye: Eye) => failures(visit, eye) > 0 && failures(visit, eye) < MOST_TRIES;
export const isUnphotographed = (visit: Visit, eye: Eye) =>
  !photographsOf(visit, eye).length && !visit.absent.includes(eye);
export const isUnaccountedFor = (visit: Visit, eye: Eye) => isUnphotographed(visit, eye) && !visit.skipped[eye];

/** The eye to photograph next, or nothing when there is enough. */
export const nextEye = (visit: Visit, askedFor: Eye[]) =>
  EYES.find((eye) => askedFor.includes(eye) || isUnaccountedFor(visit, eye) || needsRetake(visit, eye));

/** A photograph is taken to be of the macula, unless the disc is all that is missing or all that it shows. */
export function likelyField(visit: Visit, eye: Eye, verdict: Verdict | null): RetinalField {
  const isDiscAlone = (parts: Part[] = []) => parts.join() === "disc";
  return isDiscAlone(missingParts(visit, eye)) || (!verdict?.fault && isDiscAlone(verdict?.shows)) ? "disc" : "macula";
}

/** Whether the visit's rules can use a verdict. A scan, or a photograph that only the gate has seen, waits for the server. */
const isUsable = (verdict: Verdict | null): verdict is Verdict =>
  Boolean(verdict?.triage && (verdict.modality !== "fundus" || isGraded(verdict)));

/** Judges some of a visit's pictures, at the threshold of the camera that took them. */
export function triageOf(
  session: Session,
  visit: Visit,
  pictures: Pick<Photograph, "eye" | "verdict">[],
): Triage | undefined {
  const verdicts = pictures.map((each) => each.verdict);
  const verdictsOf = (eye: Eye) => verdicts.filter((_, at) => pictures[at]?.eye === eye).filter(isUsable);
  const eyes = Object.fromEntries(pictures.map(({ eye }) => [eye, verdictsOf(eye)]));
  const threshold = session.cameras.find((each) => each.id === visit.camera)?.threshold;
  const { triage } = judgeVisit(eyes, [], session.models, threshold);
  const unjudged = verdicts.filter((each): boolean => !isUsable(each));
  if (verdicts.length && !unjudged.length) return triage;
  const said = [triage, ...unjudged.map((each) => each?.triage)];
  return (["urgent", "refer"] as const).find((alarm) => said.includes(alarm));
}
