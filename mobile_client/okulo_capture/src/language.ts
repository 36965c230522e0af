/** The worker's language: its sentences, dates and digits. */
import { computed, signal } from "@preact/signals";

/** The build fills this with the translations of those sentences that the phone uses. */
declare const CATALOGUES: Record<string, Record<string, string>>;

export const LANGUAGES = { en: "English", fr: "Français", ar: "العربية" };
const current = signal("en");
let catalogues: typeof CATALOGUES = {};

export const language = () => current.value;

export function t(text: string, values: Record<string, string | number> = {}): string {
  return (catalogues[language()]?.[text] ?? text).replace(/%\((\w+)\)s/g, (_, name) => `${values[name]}`);
}

/** Takes up the language that was chosen, now or earlier, or else the phone's own. */
export function applyLanguage(chosen?: string): void {
  if (chosen) localStorage.setItem("language", chosen);
  const preferred = [localStorage.getItem("language"), ...navigator.languages.map((tag) => tag.slice(0, 2))];
  catalogues = CATALOGUES;
  current.value = preferred.find((code) => code && code in LANGUAGES) ?? "en";
  Object.assign(document.documentElement, { lang: language(), dir: language() === "ar" ? "rtl" : "ltr" });
}

/** An Arabic keyboard types its own digits. */
export const westernDigits = (text: string) =>
  text.replace(/[\u0660-\u0669\u06f0-\u06f9]/g, (digit) => `${digit.charCodeAt(0) % 16}`);

const locale = () => (language() === "en" ? "en-GB" : `${language()}-u-nu-latn`);

/** The day of a moment by the phone's calendar, as the API writes days. */
export const dayOf = (at: number) =>
  new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

// Kept, since making one costs far more than using it, and a list has thousands of dates.
const days = computed(() => new Intl.DateTimeFormat(locale(), { dateStyle: "long" }));
const moments = computed(() => new Intl.DateTimeFormat(locale(), { dateStyle: "medium", timeStyle: "short" }));
export const formatDay = (day: string) => days.value.format(new Date(`${day}T00:00`));
export const formatMoment = (at: number) => moments.value.format(at);

export function formatWait(since: number): string {
  const minutes = Math.max(1, Math.floor((Date.now() - since) / 60_000));
  const [unit, size] = minutes < 60 ? ["minute", 1] : minutes < 2880 ? ["hour", 60] : ["day", 1440];
  return new Intl.NumberFormat(locale(), { style: "unit", unit, unitDisplay: "long" }).format(
    Math.floor(minutes / size),
  );
}
