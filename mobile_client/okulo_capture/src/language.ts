/** The build fills this with the translations of those sentences that the phone uses. */
declare const CATALOGUES: Record<string, Record<string, string>>;

export const LANGUAGES = { en: "English", fr: "Français", ar: "العربية" };
const catalogues = CATALOGUES;
const preferred = [localStorage.getItem("language"), ...navigator.languages.map((tag) => tag.slice(0, 2))];
let current = preferred.find((code) => code && code in LANGUAGES) ?? "en";

export const language = () => current;

export function t(text: string, values: Record<string, string | number> = {}): string {
  return (catalogues[current]?.[text] ?? text).replace(/%\((\w+)\)s/g, (_, name) => `${values[name]}`);
}

export function applyLanguage(chosen?: string): void {
  if (chosen) localStorage.setItem("language", chosen);
  current = chosen ?? current;
  Object.assign(document.documentElement, { lang: current, dir: current === "ar" ? "rtl" : "ltr" });
  const footer = document.querySelector("footer");
  if (footer) footer.textContent = t("Decision support, not an approved medical device.");
}

const locale = () => (current === "en" ? "en-GB" : `${current}-u-nu-latn`);
export const formatDay = (day: Date) => day.toLocaleDateString(locale(), { dateStyle: "long" });
export const formatMoment = (at: number) =>
  new Date(at).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export function formatWait(since: number): string {
  const minutes = Math.max(0, Math.floor((Date.now() - since) / 60_000));
  const [unit, size] = minutes < 60 ? ["minute", 1] : minutes < 2880 ? ["hour", 60] : ["day", 1440];
  return new Intl.NumberFormat(locale(), { style: "unit", unit, unitDisplay: "long" }).format(
    Math.floor(minutes / size),
  );
}
