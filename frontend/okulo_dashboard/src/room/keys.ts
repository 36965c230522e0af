/** The keys of the reading room. */
import type { Case } from "./case";

function toggleView(shown: Case, value: string): void {
  const wanted = shown.form.querySelector<HTMLInputElement>(`[name=view][value="${value}"]`);
  (wanted?.checked ? shown.control("view") : wanted)?.click();
}

function adjust(shown: Case, name: string, less: boolean): void {
  shown.control(name)?.stepUp(less ? -1 : 1);
  shown.applyView();
}

const MOVES: Record<string, (shown: Case, shifted: boolean) => unknown> = {
  "+": (shown) => shown.active?.zoom(1.5),
  "=": (shown) => shown.active?.zoom(1.5),
  "-": (shown) => shown.active?.zoom(1 / 1.5),
  w: (shown) => shown.active?.pan(0, -1),
  a: (shown) => shown.active?.pan(-1, 0),
  s: (shown) => shown.active?.pan(0, 1),
  d: (shown) => shown.active?.pan(1, 0),
  b: (shown, shifted) => adjust(shown, "brightness", shifted),
  c: (shown, shifted) => adjust(shown, "contrast", shifted),
  arrowup: (shown) => shown.scan?.stepSlice(-1),
  arrowdown: (shown) => shown.scan?.stepSlice(1),
};
/** These don't repeat when a key is held, so that leaning on one can't grade a run of cases. */
const ACTS: Record<string, (shown: Case, shifted: boolean) => unknown> = {
  ...Object.fromEntries([0, 1, 2, 3, 4].map((place) => [place, (shown: Case) => shown.grades.stage(place)])),
  n: (shown) => shown.grades.restNormal(),
  u: (shown) => shown.grades.ungradable(),
  o: (shown, shifted) => shown.grades.cycleOedema(shifted ? -1 : 1),
  v: (shown, shifted) => shown.grades.cycleScan(shown.scan?.eye, shifted ? -1 : 1),
  l: (shown) => shown.grades.laser(),
  t: (shown) => shown.grades.more(),
  y: (shown) => shown.secondLook.toggle(),
  j: (shown) => shown.active?.cycleSide(),
  arrowleft: (shown) => shown.step(-1),
  arrowright: (shown) => shown.step(1),
  r: (shown) => toggleView(shown, "red-free"),
  e: (shown) => toggleView(shown, "enhanced"),
  h: (shown) => shown.control("heat")?.click(),
  g: (shown) => shown.control("lesion_map")?.click(),
  p: (shown) => shown.control("previous")?.click(),
  x: (shown) => shown.resetView(),
  z: (shown) => shown.toggleAlone(),
  m: (shown) => shown.marks.addAtPointer(shown.photographs.find((each) => each.isPointedAt) ?? shown.active),
  k: (shown) => (shown.control("reason") ?? shown.control("note"))?.focus(),
  f: () =>
    document.fullscreenElement ? document.exitFullscreen() : document.querySelector("main")?.requestFullscreen(),
  "?": () => document.querySelector("dialog")?.showModal(),
  "؟": () => document.querySelector("dialog")?.showModal(),
};

/** By position where the letter is no guide: a French keyboard's digits need Shift, and an Arabic one has no Latin. */
function nameOf(event: KeyboardEvent): string {
  const digit = /^(?:Digit|Numpad)([0-4])$/.exec(event.code)?.[1];
  if (digit && event.key.length === 1 && event.key !== "+") return digit;
  return /^Key/.test(event.code) && !/^[ -~]$/.test(event.key)
    ? event.code.slice(3).toLowerCase()
    : event.key.toLowerCase();
}

export function listenForKeys(shownCase: () => Case | null, save: (goOn: boolean) => void): void {
  document.addEventListener("keydown", (event) => {
    const shown = shownCase();
    const key = nameOf(event);
    const target = event.target as HTMLElement;
    if (!shown || event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog[open], select")) return;
    shown.seen.note();
    if (target.matches("textarea")) {
      const isDone = key === "escape" || (key === "enter" && !event.shiftKey);
      if (!isDone || event.isComposing) return;
      target.blur();
    } else if (key === "enter") {
      if (event.repeat) return event.preventDefault();
      // The focus lingers on the help's buttons after it has closed.
      if (target.closest("a, button, summary") && !target.closest("dialog")) return;
      if (shown.isGrading) save(!event.shiftKey);
      else shown.form.querySelector<HTMLElement>("button.primary")?.click();
    } else if (key.startsWith("arrow") && target.matches("[name$=scan]:focus-visible, [type=range]:focus-visible")) {
      return;
    } else if (MOVES[key]) {
      MOVES[key](shown, event.shiftKey);
    } else if (ACTS[key]) {
      if (!event.repeat) ACTS[key](shown, event.shiftKey);
    } else {
      return;
    }
    event.preventDefault();
  });
}
