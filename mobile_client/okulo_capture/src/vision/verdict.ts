/** The rules of the server's `verdict.py`, with its numbers. A test holds the two to the same answers. */
import type { Fault, Models, Triage, Verdict } from "../types";
import type { Scores } from "./networks";
import { PARTS } from "./visit";

const FAULTS: Fault[] = ["blurred", "dark", "glare", "off_centre"];
const STAGES = ["any", "referable", "severe", "proliferative"];
const FINDINGS = ["glaucoma", "amd", "cataract", "myopia", "laser"];

export type Quality = Omit<Verdict, "triage">;

export function judgeQuality(scores: Scores, { gate, limits }: Models, fieldWidth: number): Quality {
  const score = (name: string) => scores[name] ?? 0;
  const failed = { p_gradable: 0, looks_like: null, shows: [] };
  if (score("fundus") < 0.5) {
    const isScan = score("oct") >= limits.sure_of_oct;
    return { ...failed, modality: isScan ? "oct" : "other", fault: isScan ? null : "no_retina" };
  }
  if (fieldWidth < limits.smallest_field) return { ...failed, modality: "fundus", fault: "small" };
  const p_gradable = score("gradable") * score("fundus");
  const shown = (least: number) => PARTS.filter((part) => (scores[part] ?? score("gradable")) >= least);
  if (p_gradable < (gate.thresholds.gradable ?? 1)) {
    const fault = FAULTS.reduce((a, b) => (score(b) > score(a) ? b : a));
    return { ...failed, modality: "fundus", p_gradable, fault, shows: shown(limits.shown_in_poor_image) };
  }
  const left = score("left_eye");
  const looks_like = left > limits.sure_of_side ? "left" : left < 1 - limits.sure_of_side ? "right" : null;
  return { modality: "fundus", p_gradable, fault: null, looks_like, shows: shown(limits.shown_in_good_image) };
}

export function judge(
  quality: Quality,
  scores: Scores | undefined,
  { grader: { thresholds }, limits }: Models,
): Verdict {
  if (!scores) return { ...quality, triage: quality.fault ? "retake" : null };
  const reached = (name: string, value = scores[name] ?? 0) => value >= (thresholds[name] ?? Infinity);
  const expected = STAGES.reduce((sum, name) => sum + (scores[name] ?? 0), 0);
  const grade = STAGES.filter((_, index) => reached(`stage_${index + 1}`, expected)).length;
  const p_referable = scores.referable ?? scores.any ?? 1;
  const findings = FINDINGS.filter((name) => reached(name));
  const oedema = reached("oedema") ? (reached("centre_oedema") ? "centre" : "non_centre") : "none";
  const triage = (): Triage => {
    if (quality.fault && p_referable < limits.seen_despite_poor_image) return "retake";
    if (grade === 4 || oedema === "centre") return "urgent";
    if (grade >= 2 || reached("refer", p_referable) || oedema !== "none" || findings.length) return "refer";
    return quality.fault ? "retake" : "routine";
  };
  return { ...quality, triage: triage(), grade, p_referable, oedema, findings };
}
