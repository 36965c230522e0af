/** Grading by keyboard. A stage goes to the highlighted eye if that has none, and otherwise to the next that has none. */
export class Grades {
  private readonly eyes: HTMLElement[];
  private active: HTMLElement | undefined;
  private pinned = false;

  constructor(form: HTMLFormElement) {
    this.eyes = [...form.querySelectorAll<HTMLElement>("[data-eye]")];
    this.activate(this.eyes[0]);
    for (const eye of this.eyes) {
      eye.addEventListener("pointerdown", () => this.pin(eye), true);
      eye.addEventListener("change", (event) => {
        if ((event.target as HTMLElement).dataset.stage) suggestStage(eye);
      });
    }
  }

  /** An eye that the reader has chosen takes the next stage, even if it has one. */
  pin(eye: Element | null | undefined): void {
    const found = this.eyes.find((each) => each === eye);
    if (!found) return;
    this.activate(found);
    this.pinned = true;
  }

  stage(value: string): void {
    this.moveOn();
    this.find(`[name$=stage][value="${value}"]`)?.click();
  }

  ungradable(): void {
    this.moveOn();
    this.find("[name$=ungradable]")?.click();
  }

  /** Never lowers a grade that was given. */
  restNormal(): void {
    for (const eye of this.eyes) {
      if (isUngraded(eye)) eye.querySelector<HTMLElement>('[name$=stage][value="0"]')?.click();
      const scanned = eye.querySelector(".scan") && !eye.querySelector("[name$=scan]:checked");
      if (scanned) eye.querySelector<HTMLElement>('[name$=scan][value="normal"]')?.click();
    }
  }

  cycleOedema(): void {
    const options = [...(this.active?.querySelectorAll<HTMLInputElement>("[name$=oedema]") ?? [])];
    options[(options.findIndex((each) => each.checked) + 1) % options.length]?.click();
  }

  laser(): void {
    this.find("[name$=laser]")?.click();
  }

  more(): void {
    this.find("[data-more]")?.click();
    this.find("[data-stage]")?.focus();
  }

  private moveOn(): void {
    if (!this.pinned && this.active && !isUngraded(this.active))
      this.activate(this.eyes.find(isUngraded) ?? this.active);
    this.pinned = false;
  }

  private activate(eye: HTMLElement | undefined): void {
    this.active = eye;
    for (const each of this.eyes) each.classList.toggle("active", each === eye);
  }

  private find(selector: string): HTMLElement | null | undefined {
    return this.active?.querySelector<HTMLElement>(selector);
  }
}

function isUngraded(eye: HTMLElement): boolean {
  return (
    Boolean(eye.querySelector("[name$=stage]")) && !eye.querySelector(":is([name$=stage], [name$=ungradable]):checked")
  );
}

/** Raises the stage to what the ticked lesions imply. A stage that the reader set higher stays. */
function suggestStage(eye: HTMLElement): void {
  const ticked = [...eye.querySelectorAll<HTMLElement>("[data-stage]:checked")];
  const implied = Math.max(0, ...ticked.map((each) => Number(each.dataset.stage)));
  const given = eye.querySelector<HTMLInputElement>("[name$=stage]:checked");
  const wasSuggested = given?.value === eye.dataset.suggested;
  if (given && (wasSuggested || Number(given.value) < implied)) given.checked = false;
  if (!implied || given?.checked) return;
  Object.assign(eye.querySelector(`[name$=stage][value="${implied}"]`) ?? {}, { checked: true });
  eye.dataset.suggested = `${implied}`;
}
