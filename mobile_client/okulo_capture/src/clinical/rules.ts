/** The server's `clinical/rules.py`: what one reading of one visit calls for. A seeded test holds the two together. */
import type { Acuity, ClinicalContext, History, Protocol, StepKind } from "../schema.ts";
import { EYES, type Eye, type Skip } from "../types.ts";

/** From the best. */
const ACUITIES: Acuity[] = ["6/6", "6/9", "6/12", "6/18", "6/24", "6/36", "6/60", "3/60", "CF", "HM", "PL", "NPL"];
const WORST_ACCEPTABLE_ACUITY = "6/12";
/** Most pressing first. */
const KINDS: StepKind[] = ["urgent", "refer", "awaiting_grade", "hospital_care", "retake", "recall", "invite", "none"];
const LATE_PREGNANCY_WEEK = 28;
const MID_PREGNANCY = { from: 16, middle: 18 };
const CONCERN = { earlyDisease: 1, referable: 4, sightThreatening: 5 };

/** What was seen in one eye. */
export interface Seen {
  /** By the names that the protocol's rules have. */
  reasons: string[];
  /** False for an eye that has only a scan. */
  photographed: boolean;
  /** It was photographed, and its photographs can't show that it is well. */
  unclear: boolean;
}
export type Findings = Partial<Record<Eye, Seen>>;

/** All that bears on a visit's decision, other than what was seen. Days are written as 2027-01-31. */
export interface Circumstances {
  takenOn: string;
  context: ClinicalContext;
  absent: Eye[];
  skipped: Partial<Record<Eye, Skip>>;
  history?: History | undefined;
}

export interface Decision {
  kind: StepKind;
  reason: string;
  dueOn: string;
}

export const isReferral = ({ kind }: { kind: StepKind }) => kind === "urgent" || kind === "refer";

// A step that a doctor chose has no rule.
const concernOf = (reason: string, { rules }: Protocol) => rules[reason]?.concern ?? 0;
const precedenceOf = (reason: string, { rules }: Protocol) => rules[reason]?.precedence ?? Number.MAX_SAFE_INTEGER;

export const threatensSight = ({ kind, reason }: Decision, protocol: Protocol) =>
  kind === "urgent" || concernOf(reason, protocol) === CONCERN.sightThreatening;

/** Gives the step that a reason calls for, counting from the day on which it arose. */
export function apply(reason: string, day: string, { rules }: Protocol): Decision {
  const rule = rules[reason];
  if (!rule) throw new Error(`The protocol has no rule for ${reason}.`);
  return { kind: rule.kind, reason, dueOn: after(day, rule.days, rule.months) };
}

/** Gives the step that what was seen at a visit calls for. The most pressing reason in either eye decides. */
export function decide(eyes: Findings, circumstances: Circumstances, protocol: Protocol): Decision | undefined {
  const seen = Object.values(eyes).flatMap((eye) => eye.reasons);
  const concerns = seen.map((reason) => concernOf(reason, protocol));
  const hasDisease = concerns.some((each) => each === CONCERN.earlyDisease || each >= CONCERN.referable);
  const found = new Set([...seen, ...gaps(eyes, circumstances), ...reasonsInContext(circumstances)]);
  // Beside a diseased eye, one that was not photographed counts as ungradable.
  const isUnclear = found.has("ungradable") || found.has("unreadable_scan") || (hasDisease && found.has("incomplete"));
  if (isUnclear && circumstances.history?.is_retake) found.add("still_unclear");

  // Only pictures that nothing has checked give no reason at all.
  if (!found.size) return undefined;
  const step = (reason: string) => apply(reason, circumstances.takenOn, protocol);
  let decision = mostPressing([...found].map(step), protocol);
  // The retake is skipped, and an eye that can't be seen may be severe.
  if (isUnclear && isReferral(decision)) decision = noLaterThan(decision, step("still_unclear"));
  const { pregnant, pregnancy_weeks: weeks, diabetes } = circumstances.context;
  if (!(pregnant || weeks) || diabetes === "gestational") return decision;

  if (isReferral(decision)) return noLaterThan(decision, step("pregnant_and_referred"));
  if (!weeks) return mostPressing([decision, step("pregnancy")], protocol);
  if (weeks >= LATE_PREGNANCY_WEEK) return decision;
  const target = hasDisease && weeks < MID_PREGNANCY.from ? MID_PREGNANCY.middle : LATE_PREGNANCY_WEEK;
  const again = { ...step("pregnancy"), dueOn: after(circumstances.takenOn, 7 * (target - weeks)) };
  return mostPressing([decision, again], protocol);
}

/** Picks the gravest kind of step. A referral is due by the soonest date of any, and names the gravest reason. */
export function mostPressing(decisions: Decision[], protocol: Protocol): Decision {
  const byKind = (one: Decision, other: Decision) => KINDS.indexOf(one.kind) - KINDS.indexOf(other.kind);
  const ordered = decisions.toSorted(
    (one, other) =>
      byKind(one, other) ||
      one.dueOn.localeCompare(other.dueOn) ||
      precedenceOf(one.reason, protocol) - precedenceOf(other.reason, protocol),
  );
  const referrals = ordered
    .filter(isReferral)
    .sort((one, other) => byKind(one, other) || concernOf(other.reason, protocol) - concernOf(one.reason, protocol));
  return referrals.length ? referrals.reduce(noLaterThan) : (ordered[0] as Decision);
}

/** Says whether an eye sees worse than 6/12 even by pinhole, and worse than a doctor has explained. */
export function hasPoorSight(eye: Eye, { context, absent, history }: Circumstances): boolean {
  const measured = [context[`acuity_${eye}`], context[`pinhole_${eye}`]].filter((each) => each !== undefined);
  if (!measured.length || absent.includes(eye)) return false;
  const allowed: Acuity[] = [WORST_ACCEPTABLE_ACUITY, history?.explained_sight[eye] ?? WORST_ACCEPTABLE_ACUITY];
  const rank = (acuity: Acuity) => ACUITIES.indexOf(acuity);
  return Math.min(...measured.map(rank)) > Math.max(...allowed.map(rank));
}

export const wasTreated = ({ context, history }: Circumstances) =>
  Boolean(context.treated_before || history?.treated_before);

/** Lists the reasons to see a doctor that no photograph shows. */
function* reasonsInContext(circumstances: Circumstances): Generator<string> {
  if (circumstances.context.symptoms === "sudden_loss") yield "sudden_loss";
  if (circumstances.context.symptoms === "new") yield "symptoms";
  if (EYES.some((eye) => hasPoorSight(eye, circumstances))) yield "poor_sight";
  if (wasTreated(circumstances)) yield "treated_before";
}

/** Lists what the photographs leave unknown. A scan is no substitute for a photograph. */
function* gaps(eyes: Findings, { absent, skipped }: Circumstances): Generator<string> {
  for (const eye of EYES) {
    if (eyes[eye]?.unclear) yield "ungradable";
    if (eyes[eye]?.photographed || absent.includes(eye)) continue;
    yield skipped[eye] === "no_view" ? "ungradable" : "incomplete";
  }
}

const noLaterThan = (decision: Decision, { dueOn }: Decision): Decision =>
  dueOn < decision.dueOn ? { ...decision, dueOn } : decision;

/** A month after the 31st is the last day of a shorter month. */
function after(day: string, days: number, months = 0): string {
  const [year, month, date] = day.split("-").map(Number) as [number, number, number];
  const lastOfMonth = new Date(Date.UTC(year, month + months, 0)).getUTCDate();
  return new Date(Date.UTC(year, month - 1 + months, Math.min(date, lastOfMonth) + days)).toISOString().slice(0, 10);
}
