import { Draft } from "./draft";
import { Grades, hasUngradedScan, isUngraded, type Viewer } from "./grades";
import { Marks } from "./marks";
import { Photograph } from "./photograph";
import { SecondLook } from "./second-look";
import { Seen } from "./seen";

/** A press that moves further than this, in pixels, pans the image and is no click. */
const CLICK_SLACK = 5;

/** One case's form: its images, how they are shown, and its grades. */
export class Case implements Viewer {
  readonly photographs: Photograph[];
  readonly grades: Grades;
  readonly marks: Marks;
  readonly seen: Seen;
  readonly draft: Draft;
  readonly secondLook: SecondLook;
  readonly loaded: Promise<unknown>;
  private chosen = 0;
  private begunAt = 0;

  constructor(readonly form: HTMLFormElement) {
    this.photographs = [...form.querySelectorAll<HTMLElement>(".viewer")].map((element) => new Photograph(element));
    this.loaded = Promise.all(this.own.map((each) => each.open()));
    this.seen = new Seen(this.own);
    this.grades = new Grades(form, this);
    this.marks = new Marks(form, this.own);
    this.draft = new Draft(form, this.grades.eyes, this.marks);
    this.secondLook = new SecondLook(form);
    form.addEventListener("input", () => this.applyView());
    for (const kind of ["pointerdown", "wheel", "scroll"]) {
      form.addEventListener(kind, () => this.seen.note(), { capture: true, passive: true });
    }
    for (const photograph of this.photographs) this.followPointer(photograph);
  }

  get isGrading(): boolean {
    return this.form.hasAttribute("data-grading");
  }

  get active(): Photograph | undefined {
    return this.visible[this.chosen];
  }

  /** The OCT scan that keys act on: the chosen image, or else a scan of its eye, or else any. */
  get scan(): Photograph | undefined {
    const scans = this.own.filter((each) => each.isScan);
    return (
      scans.find((each) => each === this.active) ?? scans.find((each) => each.eye === this.active?.eye) ?? scans[0]
    );
  }

  private get own(): Photograph[] {
    return this.photographs.filter((each) => !each.element.closest(".earlier"));
  }

  private get visible(): Photograph[] {
    return this.control("previous")?.checked ? this.photographs : this.own;
  }

  control(name: string): HTMLInputElement | null {
    return this.form.querySelector(`[name="${name}"]`);
  }

  async begin(): Promise<void> {
    this.begunAt = performance.now();
    this.highlight();
    this.applyView();
    performance.mark("okulo:case");
    if (!this.isGrading || !(await this.draft.restore().catch(console.warn))) return;
    this.grades.resume();
    this.form.querySelector("[data-restored]")?.removeAttribute("hidden");
  }

  end(): void {
    for (const photograph of this.photographs) photograph.close();
    this.form.remove();
  }

  /** Chooses the next image or the one before, and with it the eye that takes the next stage. */
  step(by: number): void {
    this.choose(this.visible.at((this.chosen + by) % this.visible.length));
    this.grades.activate(this.active?.eye, true);
    this.active?.figure.scrollIntoView({ block: "nearest" });
  }

  turnTo(eye: HTMLElement): void {
    if (this.active?.eye !== eye) this.choose(this.own.find((each) => each.eye === eye));
  }

  revealUnseen(eye?: HTMLElement): boolean {
    const hidden = this.seen.firstHidden(eye);
    if (!hidden) {
      this.showProblem("");
      return false;
    }
    this.showProblem(this.form.dataset.hidden ?? "");
    this.choose(hidden);
    hidden.figure.scrollIntoView({ block: "nearest" });
    return true;
  }

  /** Shows one image alone, or all of them again. An eye that is put away before it has a grade is not yet seen. */
  toggleAlone(): void {
    if (!this.form.classList.toggle("alone")) return;
    for (const eye of this.grades.eyes) {
      if (isUngraded(eye) || hasUngradedScan(eye)) this.seen.forget(eye);
    }
  }

  /** Only a plain click asks to grade an eye again. Panning and marking leave the digits to move on. */
  private followPointer(photograph: Photograph): void {
    let pressedAt = { x: 0, y: 0 };
    const press = (event: PointerEvent) => {
      pressedAt = { x: event.clientX, y: event.clientY };
      this.choose(photograph);
    };
    const release = (event: MouseEvent) => {
      const distance = Math.hypot(event.clientX - pressedAt.x, event.clientY - pressedAt.y);
      this.grades.activate(photograph.eye, event.detail === 1 && distance <= CLICK_SLACK);
    };
    photograph.element.addEventListener("pointerdown", press, true);
    photograph.element.addEventListener("click", release, true);
  }

  private choose(photograph: Photograph | undefined): void {
    if (photograph) this.chosen = this.visible.indexOf(photograph);
    this.highlight();
  }

  private highlight(): void {
    for (const each of this.photographs) each.figure.classList.toggle("chosen", each === this.active);
  }

  applyView(): void {
    const values = new FormData(this.form);
    const filter = values.get("view") === "original" ? "" : `url(#${values.get("view")})`;
    const light = `brightness(${values.get("brightness")}) contrast(${values.get("contrast")})`;
    this.form.style.setProperty("--filter", `${filter} ${light}`);
    for (const photograph of this.visible) {
      void photograph.open();
      photograph.showLayers(values.has("heat"), values.has("lesion_map"));
    }
  }

  resetView(): void {
    for (const name of ["brightness", "contrast"]) Object.assign(this.control(name) ?? {}, { value: 1 });
    Object.assign(this.control("view") ?? {}, { checked: true });
    this.form.classList.remove("alone");
    for (const photograph of this.photographs) photograph.fit();
    this.applyView();
  }

  /** Says whether every image has been seen. If one has not, it tells the reader, and brings that one up. */
  checkAllSeen(): boolean {
    this.seen.note();
    if (this.revealUnseen()) {
      this.grades.activate(this.active?.eye);
      return false;
    }
    if (this.seen.isAnyMissing) this.showProblem(this.form.dataset.unseen ?? "");
    return !this.seen.isAnyMissing;
  }

  submission(): FormData {
    const values = new FormData(this.form);
    values.set("seconds", `${Math.ceil((performance.now() - this.begunAt) / 1000)}`);
    values.set("marks", JSON.stringify(this.marks.all));
    return values;
  }

  /** Shows a message, or with none takes it away. `wayOn` names a link of the page's that helps. */
  showProblem(message: string, wayOn?: "sign-in" | "reopen"): void {
    const notice = this.form.querySelector("[data-problem]") as HTMLElement;
    notice.hidden = !message;
    (notice.querySelector("[data-message]") as HTMLElement).textContent = message;
    for (const link of notice.querySelectorAll("a")) link.hidden = link.dataset.wayOn !== wayOn;
    if (message) notice.scrollIntoView({ block: "nearest" });
  }
}
