/** From what was typed into a visit's form to what the server takes, and back. */
import { t, westernDigits } from "../language.ts";
import type { ClinicalContext, Identity } from "../schema.ts";
import type { Details } from "../types.ts";

/** By the name of the box. Most have the names of the API's fields. */
export type Answers = Record<string, string>;

const IDENTITY_TEXTS = ["name", "phone", "date_of_birth", "reference", "sex", "village", "language"];
const CHOICES = ["diabetes", "symptoms", "acuity_right", "acuity_left", "pinhole_right", "pinhole_left"];
const YES_OR_NO = ["pregnant", "treated_before", "dilated"];

/** Leaves nothing that the server could refuse after the person has left. */
const clean = (text = "") =>
  text
    .toWellFormed()
    .replace(/\p{Cc}/gu, " ")
    .trim();

const filledIn = (answers: Answers, names: string[]) =>
  names.filter((name) => clean(answers[name])).map((name) => [name, clean(answers[name])] as const);

function wholeNumber(typed: string | undefined, label: string, least: number, most: number): number | undefined {
  const digits = westernDigits(clean(typed));
  if (!digits) return undefined;
  if (/^\d+$/.test(digits) && Number(digits) >= least && Number(digits) <= most) return Number(digits);
  throw new Error(t("%(label)s: type a whole number from %(least)s to %(most)s.", { label, least, most }));
}

/** Gives only what was filled in. An age stands for a year of birth, where the date isn't known. */
export function identityFrom(answers: Answers, today: Date): Identity {
  const identity: Identity = Object.fromEntries(filledIn(answers, IDENTITY_TEXTS));
  if (identity.phone) identity.phone = westernDigits(identity.phone);
  const age = wholeNumber(answers.age, t("Age"), 0, 120);
  if (age !== undefined && !identity.date_of_birth) identity.year_of_birth = today.getFullYear() - age;
  return identity;
}

/** Gives the details that differ from what the form began with. An empty one clears what was recorded. */
export function changedIdentity(before: Answers, after: Answers, today: Date): Identity {
  const changed = [...IDENTITY_TEXTS, "age"].filter((name) => clean(before[name]) !== clean(after[name]));
  const cleared = changed.filter((name) => name !== "age" && !clean(after[name])).map((name) => [name, ""]);
  const given = Object.fromEntries(changed.map((name) => [name, clean(after[name])]));
  return { ...Object.fromEntries(cleared), ...identityFrom(given, today) };
}

export function contextFrom(answers: Answers): ClinicalContext {
  // A question that is no longer on the screen has no answer.
  const asked = answers.sex === "male" ? { ...answers, pregnant: "" } : answers;
  const context: ClinicalContext = Object.fromEntries([
    ...filledIn(asked, CHOICES),
    ...filledIn(asked, YES_OR_NO).map(([name, value]) => [name, value === "true"]),
  ]);
  const years = wholeNumber(answers.diabetes_years, t("Years with diabetes"), 0, 100);
  if (years !== undefined) context.diabetes_years = years;
  const weeks = context.pregnant && wholeNumber(answers.pregnancy_weeks, t("Weeks of pregnancy"), 1, 45);
  if (weeks) context.pregnancy_weeks = weeks;
  return context;
}

const asAnswers = (values: object): Answers =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, `${value ?? ""}`]));

export const answersOfContext = (context: ClinicalContext = {}) => asAnswers(context);

export function answersOfDetails({ name, phones, reference, age, sex, village, language }: Partial<Details> = {}) {
  return asAnswers({ name, phone: phones?.[0], reference, age, sex, village, language });
}

/** Gives a person's details as they will be once the server has this identity. */
export function withIdentity(details: Partial<Details>, identity: Identity, today: Date): Partial<Details> {
  const { phone, date_of_birth, year_of_birth, ...others } = identity;
  const changed = { ...details, ...others } as Partial<Details>;
  if (phone !== undefined) changed.phones = phone ? [phone] : [];
  if (year_of_birth) changed.age = today.getFullYear() - year_of_birth;
  if (date_of_birth) {
    const born = new Date(`${date_of_birth}T00:00`);
    const birthdayIsToCome = new Date(born).setFullYear(today.getFullYear()) > today.getTime();
    changed.age = today.getFullYear() - born.getFullYear() - Number(birthdayIsToCome);
  }
  return changed;
}
