/** The rules of the server's `visit.py`, which judge a person from all their pictures. A test holds the two together. */
import type { Eye, Models, Part, Triage, Verdict } from "../types";

export const PARTS: Part[] = ["macula", "disc"];

const TRIAGES: Triage[] = ["urgent", "refer", "retake", "routine"];
const OEDEMAS = ["centre", "non_centre", "none"] as const;
const SEVERE = 3;
const LEAST_CHANCE = 0.001;

/** What all the photographs of one eye add up to. */
export interface EyeVerdict {
  gradable: boolean;
  grade: number | null;
  oedema: (typeof OEDEMAS)[number] | null;
  findings: string[];
  isUrgent: boolean;
  /** For retinopathy: by the threshold, or by a clear sight of severe disease. */
  isReferable: boolean;
  /** Only a poor photograph shows laser scars, which may be noise. */
  mayBeScarred: boolean;
}

export interface VisitVerdict {
  triage: Triage;
  p_referable: number | null;
  /** By side, the parts of the retina that still need a photograph. */
  needs: Partial<Record<Eye, Part[]>>;
  eyes: Partial<Record<Eye, EyeVerdict>>;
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
  pictures: Partial<Record<Eye, Verdict[]>>,
  expected: readonly Eye[],
  { grader: { thresholds }, limits }: Models,
  threshold = thresholds.visit ?? thresholds.refer ?? 0,
): VisitVerdict {
  const isClear = (each: Graded) => each.p_referable >= limits.seen_despite_poor_image || each.triage === "urgent";
  const sides = [...new Set([...(Object.keys(pictures) as Eye[]), ...expected])].map((side) => {
    const verdicts = pictures[side] ?? [];
    const graded = verdicts.filter(isGraded);
    const unseen = missingFrom(graded.filter((each) => !each.fault));
    const withASay = graded.filter(
      (each) => !each.fault || isClear(each) || shows(each).some((part) => unseen.includes(part)),
    );
    return { side, verdicts, graded, withASay };
  });
  const logits = sides.flatMap(({ withASay }) => worstLogit(withASay) ?? []);
  const triages: (Triage | null)[] = [];
  const needs: VisitVerdict["needs"] = {};
  const eyes: VisitVerdict["eyes"] = {};
  for (const { side, verdicts, graded, withASay } of sides) {
    const missing = missingFrom(verdicts);
    if (missing.length && (expected.includes(side) || !verdicts.every(isScan))) needs[side] = missing;
    const own = worstLogit(withASay);
    // An eye that looks well is not called referable for its fellow's sake.
    const reaches = own !== null && chanceOf(Math.min(own, withFellow(own, logits)), thresholds) >= threshold;
    const isUrgent = withASay.some((each) => each.triage === "urgent");
    const findings = [...new Set(withASay.flatMap((each) => each.findings))].sort();
    const eye = {
      gradable: !missing.length,
      grade: withASay.length ? Math.max(...withASay.map((each) => each.grade)) : null,
      oedema: OEDEMAS.find((oedema) => withASay.some((each) => each.oedema === oedema)) ?? null,
      findings,
      isUrgent,
      isReferable: reaches || isUrgent || withASay.some((each) => each.grade >= SEVERE && isClear(each)),
      mayBeScarred: !findings.includes("laser") && graded.some((each) => each.findings.includes("laser")),
    };
    eyes[side] = eye;
    triages.push("routine", ...verdicts.filter(isScan).map((each) => each.triage));
    if (isUrgent) triages.push("urgent");
    if (eye.isReferable || findings.length) triages.push("refer");
    if (needs[side] || eye.mayBeScarred) triages.push("retake");
  }
  const scored = logits.length ? logits : sides.flatMap(({ graded }) => worstLogit(graded) ?? []);
  return {
    triage: TRIAGES.find((each) => triages.includes(each)) ?? "retake",
    p_referable: scored.length ? chanceOf(withFellow(Math.max(...scored), scored), thresholds) : null,
    needs,
    eyes,
  };
}

/** An eye's worst field speaks for it. */
const worstLogit = (photographs: Graded[]) =>
  photographs.length ? logit(Math.max(...photographs.map((each) => each.p_referable))) : null;

/** The mean of an eye's own logit and the average of both eyes'. */
const withFellow = (own: number, both: number[]) => (own + both.reduce((sum, each) => sum + each) / both.length) / 2;

const chanceOf = (score: number, thresholds: Record<string, number>) =>
  1 / (1 + Math.exp(-(thresholds.visit_scale ?? 1) * score - (thresholds.visit_shift ?? 0)));

function logit(chance: number): number {
  const bounded = Math.min(Math.max(chance, LEAST_CHANCE), 1 - LEAST_CHANCE);
  return Math.log(bounded / (1 - bounded));
}
