/** Where a person stands, as the lines of their row in a list, and how high that row goes. */
import { formatWait, t } from "../language.ts";
import type { EyeToRetake, ListedPerson } from "../schema.ts";
import { EYES, type Visit } from "../types.ts";
import { needsRetake } from "./progress.ts";
import { dueLine, type Line, retakeLine, stepLine } from "./words.ts";

export interface Facts {
  /** Their latest on this phone. */
  visit?: Visit;
  listed?: ListedPerson;
  /** Whether the phone has ever fetched the worker's list. */
  hasList: boolean;
  /** What their ungraded visits call for, if that is a doctor. */
  alarm?: "urgent" | "refer";
  /** The step that they are told of, where the phone can work one out. */
  toldStep?: ListedPerson["step"]["kind"];
  eyesToRetake: EyeToRetake[];
  waitingSince?: number;
  refusal?: string;
}

export interface Standing {
  lines: Line[];
  /** The lower, the sooner the worker must act. */
  rank: number;
}

export const URGENT = 0;
const WORK_TO_DO = 1;
export const TO_CONTACT = 2;
export const NOTHING_TO_DO = 3;

/** Okulo 0.1 knew that a visit was graded only by its follow-up. */
export const isGradedVisit = (visit: Visit) => visit.graded ?? Boolean(visit.followUp);

export function standingOf(facts: Facts): Standing {
  const { visit, listed, refusal } = facts;
  const lines = [...(refusal ? [refusalLine(refusal)] : []), ...alarmLines(facts), ...linesOf(facts)];
  const has = (tone: Line["tone"]) => lines.some((line) => line.tone === tone);
  if (has("urgent")) return { lines, rank: URGENT };
  if (listed?.step.kind === "none") return { lines, rank: NOTHING_TO_DO };
  const isUnfinished = visit && !visit.finished && !visit.gone && !isGradedVisit(visit);
  if (has("retake") || isUnfinished) return { lines, rank: WORK_TO_DO };
  return { lines, rank: listed?.must_contact ? TO_CONTACT : NOTHING_TO_DO };
}

export const refusalLine = (refusal: string): Line => ({
  tone: "urgent",
  text: `${t("Kept on this phone. The server said:")} ${refusal}`,
});

const hasLeft = ({ visit, listed }: Facts) => listed?.step.kind === "none" && !visit?.isAheadOfList;

function alarmLines(facts: Facts): Line[] {
  const { alarm, visit, toldStep } = facts;
  if (!alarm || hasLeft(facts) || visit?.gone) return [];
  // Severe disease threatens sight, though its referral may allow months.
  const threat = toldStep && toldStep !== "urgent" ? t("Sight may be at risk") : t("URGENT: sight may be at risk");
  const text = alarm === "urgent" ? threat : t("May need an eye doctor");
  return [{ tone: alarm, text, isAlarm: true }];
}

function linesOf(facts: Facts): Line[] {
  const { visit, listed, hasList, eyesToRetake } = facts;
  const retakes = eyesToRetake.map(retakeLine);
  const present = listed ? [stepLine(listed.step), ...retakes] : [];
  if (!visit || hasLeft(facts)) return present;
  if (visit.gone) return [...present, { tone: "", text: t("The server no longer has this visit.") }];
  if (isGradedVisit(visit)) {
    const { followUp } = visit;
    if (followUp && (visit.isAheadOfList || !hasList))
      return [dueLine(followUp.kind, followUp.due_on, followUp.facility)];
    return listed ? present : [{ tone: "", text: t("Graded. There is nothing more for you to do.") }];
  }
  const lines: Line[] = [];
  // A referral stands, whatever a later visit shows.
  if (listed && ["urgent", "refer", "hospital_care"].includes(listed.step.kind)) lines.push(stepLine(listed.step));
  if (listed?.retake && retakes.length) return [...lines, dueLine("retake", listed.retake.due_on), ...retakes];
  return [...lines, progressLine(visit, facts.waitingSince)];
}

function progressLine(visit: Visit, waitingSince: number | undefined): Line {
  if (EYES.some((eye) => needsRetake(visit, eye)))
    return { tone: "retake", text: t("A retake is needed"), isPlainOnVisit: !visit.finished };
  if (!visit.finished) return { tone: "", text: t("Not finished"), isPlainOnVisit: true };
  if (waitingSince === undefined) return { tone: "sent", text: t("Sent, waiting for the eye doctor") };
  return { tone: "", text: t("Saved on this phone, waiting for %(time)s", { time: formatWait(waitingSince) }) };
}
