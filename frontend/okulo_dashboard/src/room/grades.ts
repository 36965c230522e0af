/** What grading by keyboard needs from the viewer. */
export interface Viewer {
  /** Brings up an image of this eye that the reader has not seen, and says whether there was one. */
  revealUnseen(eye: HTMLElement): boolean;
  /** Chooses an image of this eye, unless one is chosen already. */
  turnTo(eye: HTMLElement): void;
}

const STAGE = "[name$=stage]";
const GRADE = ":is([name$=stage], [name$=ungradable])";

/**
 * Grading by keyboard. A stage goes to the highlighted eye until the reader has answered for it, by key or by click,
 * and then to the next eye. A grade that the page opened with, as on an amendment, is no answer.
 */
export class Grades {
  readonly eyes: HTMLElement[];
  private readonly answered = new Set<HTMLElement>();
  private active: HTMLElement | undefined;
  private pinned = false;

  constructor(
    form: HTMLFormElement,
    private readonly viewer: Viewer,
  ) {
    this.eyes = [...form.querySelectorAll<HTMLElement>("[data-eye]")];
    this.activate(this.eyes[0]);
    for (const eye of this.eyes) {
      eye.querySelector(".grading")?.addEventListener("click", (event) => this.follow(eye, event.target as Element));
    }
  }

  /** The eye that the next stage would go to. */
  private get next(): HTMLElement | undefined {
    const isOpen = (eye: HTMLElement | undefined) => eye?.querySelector(STAGE) && !this.answered.has(eye);
    if (this.pinned || isOpen(this.active)) return this.active;
    return this.eyes.find(isOpen) ?? this.active;
  }

  /** Highlights an eye. One that is pinned takes the next stage, even if the reader has answered for it. */
  activate(eye: HTMLElement | undefined, pinned = false): void {
    if (!eye || !this.eyes.includes(eye)) return;
    this.active = eye;
    this.pinned = pinned;
    for (const each of this.eyes) {
      each.classList.toggle("active", each === eye);
      each.classList.toggle("next", each === this.next);
    }
  }

  /** Takes the grades that a draft has put back as answers. */
  resume(): void {
    for (const eye of this.eyes) {
      const given = [...eye.querySelectorAll<HTMLInputElement>(`${GRADE}:checked`)];
      if (given.some((each) => !each.defaultChecked)) this.answered.add(eye);
    }
    this.activate(this.active);
  }

  /** Gives the stage at this place in the campaign's scheme. */
  stage(place: number): void {
    this.press(this.next, this.next?.querySelectorAll<HTMLElement>(STAGE)[place]);
  }

  ungradable(): void {
    this.press(this.next, this.next?.querySelector("[name$=ungradable]"));
  }

  /** Calls normal whatever has no grade yet. It stops at an eye that the reader has not seen. */
  restNormal(): void {
    for (const eye of this.eyes) {
      if (isUngraded(eye) && !this.press(eye, eye.querySelector(STAGE))) return;
      if (hasUngradedScan(eye) && !this.press(eye, eye.querySelector('[name$=scan][value="normal"]'))) return;
    }
  }

  cycleOedema(by: number): void {
    this.cycle(this.active, "[name$=oedema]", by);
  }

  cycleScan(eye: HTMLElement | undefined, by: number): void {
    this.cycle(eye ?? this.active, "[name$=scan]", by);
  }

  laser(): void {
    this.active?.querySelector<HTMLElement>("[name$=laser]")?.click();
  }

  more(): void {
    this.active?.querySelector<HTMLElement>("[data-more]")?.click();
    this.active?.querySelector<HTMLElement>("[data-stage]")?.focus();
  }

  private cycle(eye: HTMLElement | undefined, selector: string, by: number): void {
    const options = [...(eye?.querySelectorAll<HTMLInputElement>(selector) ?? [])];
    const place = options.findIndex((each) => each.checked);
    const first = by > 0 ? 0 : -1;
    this.press(eye, options.at(place < 0 ? first : (place + by) % options.length));
  }

  /** Clicks one of an eye's answers, unless the reader has to look at that eye first. Says whether it did. */
  private press(eye: HTMLElement | undefined, answer: HTMLElement | null | undefined): boolean {
    if (!eye || !answer) return false;
    if (this.viewer.revealUnseen(eye)) {
      this.activate(eye);
      return false;
    }
    answer.click();
    return true;
  }

  /** Keys work by clicking, so the two move on alike. */
  private follow(eye: HTMLElement, control: Element): void {
    // The key for a scan reaches it in either eye, and must not draw the next digit after it.
    if (!control.matches("input") || control.matches("[name$=scan]")) return;
    if (control.matches("[data-stage]")) suggestStage(eye);
    if (control.matches(`${GRADE}, [data-stage]`)) {
      if (isUngraded(eye)) this.answered.delete(eye);
      else this.answered.add(eye);
    }
    this.viewer.turnTo(eye);
    this.activate(eye);
  }
}

export function isUngraded(eye: HTMLElement): boolean {
  return Boolean(eye.querySelector(STAGE)) && !eye.querySelector(`${GRADE}:checked`);
}

export function hasUngradedScan(eye: HTMLElement): boolean {
  return Boolean(eye.querySelector(".scan")) && !eye.querySelector("[name$=scan]:checked");
}

/** Raises the stage to what the ticked lesions imply. A stage that the reader set higher stays. */
function suggestStage(eye: HTMLElement): void {
  const ticked = [...eye.querySelectorAll<HTMLElement>("[data-stage]:checked")];
  const implied = Math.max(0, ...ticked.map((each) => Number(each.dataset.stage)));
  const given = eye.querySelector<HTMLInputElement>(`${STAGE}:checked`);
  const wasSuggested = given?.value === eye.dataset.suggested;
  if (given && (wasSuggested || Number(given.value) < implied)) given.checked = false;
  if (!implied || given?.checked) return;
  Object.assign(eye.querySelector(`${STAGE}[value="${implied}"]`) ?? {}, { checked: true });
  eye.dataset.suggested = `${implied}`;
}
