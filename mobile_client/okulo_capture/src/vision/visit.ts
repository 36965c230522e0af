/** The rules of the server's `visit.py`, which judge a person from all their pictures. A test holds the two together. */
import type { Eye, Models, Part, Triage, Verdict } from "../types";

export const PARTS: Part[] = ["macula", "disc"];

const TRIAGES: Triage[] = ["urgent", "refer", "retake", "routine"];
const SEVERE = 3;
const LEAST_CHANCE = 0.001;

export interface VisitVerdict {
  triage: Triage;
  p_referable: number | null;
  /** By side, the parts of the retina that still need a photograph. */
  needs: Partial<Record<Eye, Part[]>>;
}

/** A photograph that the grading model has seen. */
type Graded = Verdict & Required<Pick<Verdict, "grade" | "p_referable" | "findings">>;

export const isGraded = (verdict: Verdict): verdict is Graded => verdict.findings !== undefined;

const isScan = (verdict: Verdict) => verdict.modality === "oct";
const shows = (verdict: Verdict) =>
  verdict.modality === "fundus" ? (verdict.shows ?? (verdict.fault ? [] : PARTS)) : [];

/** The parts of the retina that none of these pictures shows clearly. */
export const missingFrom = (verdicts: Verdict[]) =>
  PARTS.filter((part) => !verdicts.some((each) => shows(each).includes(part)));

/** The `expected` sides need a photograph even if they have none. `threshold` takes the place of the model's own. */
export function judgeVisit(
  eyes: Partial<Record<Eye, Verdict[]>>,
  expected: readonly Eye[],
  { grader: { thresholds }, limits }: Models,
  threshold = thresholds.visit ?? thresholds.refer ?? 0,
): VisitVerdict {
  const isClear = (each: Graded) => each.p_referable >= limits.seen_despite_poor_image || each.triage === "urgent";
  const triages: (Triage | null)[] = [];
  const needs: VisitVerdict["needs"] = {};
  const graded: Graded[][] = [];
  const counted: Graded[][] = [];
  for (const side of new Set([...(Object.keys(eyes) as Eye[]), ...expected])) {
    const verdicts = eyes[side] ?? [];
    const photographs = verdicts.filter(isGraded);
    const unseen = missingFrom(photographs.filter((each) => !each.fault));
    const withASay = photographs.filter(
      (each) => !each.fault || isClear(each) || shows(each).some((part) => unseen.includes(part)),
    );
    const missing = missingFrom(verdicts);
    if (missing.length && (expected.includes(side) || !verdicts.every(isScan))) needs[side] = missing;

    triages.push("routine", ...verdicts.filter(isScan).map((each) => each.triage));
    if (withASay.some((each) => each.triage === "urgent")) triages.push("urgent");
    if (withASay.some((each) => each.findings.length || (each.grade >= SEVERE && isClear(each)))) triages.push("refer");
    if (needs[side] || photographs.some((each) => each.findings.includes("laser"))) triages.push("retake");
    graded.push(photographs);
    counted.push(withASay);
  }
  const referring = chanceOf(counted, thresholds);
  if (referring !== null && referring >= threshold) triages.push("refer");
  const triage = TRIAGES.find((each) => triages.includes(each)) ?? "retake";
  return { triage, p_referable: referring ?? chanceOf(graded, thresholds), needs };
}

/** Scores the mean of the worse eye's logit and the average of both. An eye's worst field speaks for it. */
function chanceOf(eyes: Graded[][], thresholds: Record<string, number>): number | null {
  const logits = eyes
    .filter((photographs) => photographs.length)
    .map((photographs) => logit(Math.max(...photographs.map((each) => each.p_referable))));
  if (!logits.length) return null;
  const average = logits.reduce((sum, each) => sum + each) / logits.length;
  const score = (Math.max(...logits) + average) / 2;
  return 1 / (1 + Math.exp(-(thresholds.visit_scale ?? 1) * score - (thresholds.visit_shift ?? 0)));
}

function logit(chance: number): number {
  const bounded = Math.min(Math.max(chance, LEAST_CHANCE), 1 - LEAST_CHANCE);
  return Math.log(bounded / (1 - bounded));
}
