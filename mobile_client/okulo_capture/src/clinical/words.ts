/** Puts a result into the campaign's own sentences, in the person's language: what to say, and what the slip holds. */
import type { SlipLanguage } from "../schema.ts";
import { EYES } from "../types.ts";
import { type EyeResult, isForHospital, type Result } from "./result.ts";
import { isReferral } from "./rules.ts";

type Row = [label: string, text: string];

export interface Words {
  title: string;
  /** Empty for a result that is final. */
  provisional: string;
  found: string;
  whatToDo: string;
  eyes: Row[];
  where: Row[];
  advice: string[];
}

/** `today` tells whether a referral is already overdue. */
export function wordsFor(result: Result, language: SlipLanguage, today = ""): Words {
  const eyes = EYES.map((eye): Row => [language.labels[eye], inAnEye(result.eyes[eye], language)]);
  return {
    title: language.title,
    provisional: result.provisional && result.kind !== "awaiting_grade" ? language.provisional : "",
    found: language.found[result.reason] ?? "",
    whatToDo: result.dueOn && fill(whatToDo(result, language, today), { date: formatDate(result.dueOn, language) }),
    eyes: eyes.filter(([, text]) => text),
    where: isForHospital(result) ? where(result, language).filter(([, text]) => text) : [],
    advice: [...language.advice, language.footnote],
  };
}

/** Writes a day such as 2027-01-31 as the campaign's letters do. */
export function formatDate(day: string, language: SlipLanguage): string {
  const [year, month, date] = day.split("-").map(Number) as [number, number, number];
  return fill(language.date, { day: date, month: language.months[month - 1] ?? month, year });
}

function whatToDo(result: Result, language: SlipLanguage, today: string): string {
  if (isReferral(result) && result.dueOn < today) return language.overdue;
  return language.what_to_do[result.kind] ?? language.await_result;
}

function where({ facility, appointmentOn }: Result, language: SlipLanguage): Row[] {
  const { labels } = language;
  return [
    [labels.where, facility?.name ?? language.ask_where],
    [labels.address, facility?.address ?? ""],
    [labels.phone, facility?.phone ?? ""],
    [labels.appointment, appointmentOn ? formatDate(appointmentOn, language) : ""],
  ];
}

function inAnEye(eye: EyeResult | undefined, language: SlipLanguage): string {
  if (!eye) return "";
  const sentences = [
    ...eye.reasons.map((reason) => language.in_an_eye[reason]),
    eye.unclear && language.unclear,
    !eye.photographed && language.not_photographed,
    eye.well && language.no_changes,
    eye.poorSight && language.poor_sight,
  ];
  return [...new Set(sentences.filter(Boolean))].join(" ");
}

const fill = (sentence: string, values: Record<string, string | number>) =>
  sentence.replace(/\{(\w+)\}/g, (blank, name: string) => String(values[name] ?? blank));
