import { Grades } from "./grades";
import { Marks } from "./marks";
import { Photograph } from "./photograph";

/** One case's form: its images, how they are shown, and its grades. */
export class Case {
  readonly photographs: Photograph[];
  readonly grades: Grades;
  readonly marks: Marks;
  readonly loaded: Promise<unknown>;
  private chosen = 0;
  private begunAt = 0;

  constructor(readonly form: HTMLFormElement) {
    this.photographs = [...form.querySelectorAll<HTMLElement>(".viewer")].map((element) => new Photograph(element));
    this.loaded = Promise.all(this.own.map((each) => each.open()));
    this.grades = new Grades(form);
    this.marks = new Marks(form, this.own);
    form.addEventListener("input", () => this.applyView());
    for (const photograph of this.photographs) {
      photograph.element.addEventListener("pointerdown", () => this.choose(this.visible.indexOf(photograph)), true);
    }
  }

  get isGrading(): boolean {
    return this.form.hasAttribute("data-grading");
  }

  get active(): Photograph | undefined {
    return this.visible[this.chosen];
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

  begin(): void {
    this.begunAt = performance.now();
    this.highlight();
    performance.mark("okulo:case");
  }

  end(): void {
    for (const photograph of this.photographs) photograph.close();
    this.form.remove();
  }

  choose(index: number): void {
    this.chosen = (index + this.visible.length) % this.visible.length;
    this.highlight();
    this.grades.pin(this.active?.element.closest(".eye"));
  }

  step(by: number): void {
    this.choose(this.chosen + by);
  }

  private highlight(): void {
    for (const each of this.photographs) each.element.parentElement?.classList.toggle("chosen", each === this.active);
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

  /** Throws while an image is not on screen, since nobody can have graded it. */
  submission(): FormData {
    const unseen = this.own.filter((each) => !each.isShown);
    if (
      unseen.some(
        (each) => !each.hasFailed || !each.element.closest(".eye")?.querySelector("[name$=ungradable]:checked"),
      )
    ) {
      throw new Error(this.form.dataset.unseen);
    }
    const values = new FormData(this.form);
    values.set("seconds", `${Math.ceil((performance.now() - this.begunAt) / 1000)}`);
    values.set("marks", this.marks.toJson());
    return values;
  }

  showProblem(message: string): void {
    Object.assign(this.form.querySelector("[role=alert]") ?? {}, { textContent: message, hidden: false });
  }
}
