/** Puts what the model makes of a visit as a reader would, so that the protocol's rules can be applied to it. */
import type { Protocol } from "../schema.ts";
import { EYES, type Eye, type Models, type Triage, type Verdict } from "../types.ts";
import { type EyeVerdict, isGraded, judgeVisit } from "../vision/visit.ts";
import type { Findings } from "./rules.ts";

const MILD = 1;
const MODERATE = 2;
const SEVERE = 3;
const BY_SCAN: Partial<Record<Triage, string>> = { urgent: "new_vessels", refer: "other", retake: "unreadable_scan" };

export interface Picture {
  eye: Eye;
  verdict: Verdict | null;
}

/** False for a scan or a file that only the server can judge, and for a good photograph that only the gate has seen. */
export const isJudged = (verdict: Verdict | null): verdict is Verdict => Boolean(verdict?.triage);

export function findingsOf(pictures: Picture[], models: Models, protocol: Protocol, threshold?: number): Findings {
  const verdictsOf = (eye: Eye) => pictures.filter((each) => each.eye === eye).map((each) => each.verdict);
  const sides = EYES.filter((eye) => verdictsOf(eye).length);
  const judged = Object.fromEntries(sides.map((eye) => [eye, verdictsOf(eye).filter(isJudged)]));
  const { eyes } = judgeVisit(judged, [], models, threshold);
  const findings: Findings = {};
  for (const side of sides) {
    const eye = eyes[side] as EyeVerdict;
    const photographs = verdictsOf(side).filter((each) => each?.modality !== "oct");
    const scans = verdictsOf(side).filter((each) => each?.modality === "oct");
    const isGradedWell = eye.gradable && photographs.some((each) => each && isGraded(each));
    findings[side] = {
      reasons: [...reasonsIn(eye, protocol), ...scans.flatMap((each) => (each?.triage && BY_SCAN[each.triage]) ?? [])],
      photographed: photographs.length > 0,
      unclear: photographs.length > 0 && photographs.every(isJudged) && (!isGradedWell || eye.mayBeScarred),
    };
  }
  return findings;
}

/** The camera's threshold decides whether an eye is referable, so its stage is brought to the same side of that line. */
function reasonsIn(eye: EyeVerdict, { retinopathy, macula }: Protocol): string[] {
  if (eye.grade === null) return [];
  const stage = eye.isReferable ? Math.max(eye.grade, MODERATE) : Math.min(eye.grade, MILD);
  // Only oedema at the centre makes a lesser stage urgent, and a verdict from Okulo 0.1 doesn't name it.
  const isAtCentre = eye.isUrgent && (eye.oedema === "centre" || eye.grade <= SEVERE);
  const oedema = isAtCentre ? "centre" : eye.oedema === "centre" ? "non_centre" : eye.oedema;
  const reasons = [
    retinopathy[eye.isUrgent ? stage : Math.min(stage, SEVERE)],
    macula[oedema ?? "none"],
    ...eye.findings.map((name) => (name === "laser" ? "treated_before" : "other")),
  ];
  return [...new Set(reasons.filter((each) => each !== undefined))];
}
