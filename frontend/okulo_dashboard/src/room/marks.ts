import type { Mark, Photograph } from "./photograph";

/** The reader's own marks, each with a line for its note. */
export class Marks {
  private readonly lines = new Map<HTMLElement, { mark: Mark; erase: () => void }>();
  private made = 0;

  constructor(
    private readonly form: HTMLFormElement,
    private readonly photographs: Photograph[],
  ) {
    this.replace(JSON.parse(form.querySelector<HTMLInputElement>("[name=marks]")?.value ?? "[]"));
    for (const photograph of photographs) {
      photograph.element.addEventListener("dblclick", () => this.addAtPointer(photograph));
    }
    form.addEventListener("click", (event) => {
      const wanted = (event.target as Element).closest<HTMLElement>("[data-go-to-slice]")?.dataset;
      if (wanted) this.photographOf(wanted.capture)?.goToSlice(Number(wanted.goToSlice));
    });
  }

  get all(): Mark[] {
    return [...this.lines].map(([line, { mark }]) => ({
      capture: mark.capture,
      x: mark.x,
      y: mark.y,
      slice: mark.slice ?? null,
      note: line.querySelector("textarea")?.value ?? "",
    }));
  }

  /** Shows these marks and no others. One whose picture has been deleted is dropped. */
  replace(marks: Mark[]): void {
    for (const line of this.lines.keys()) this.remove(line);
    this.made = 0;
    for (const mark of marks) this.add(mark);
  }

  addAtPointer(photograph: Photograph | undefined): void {
    if (!photograph?.capture || !photograph.isShown) return;
    this.add({ capture: photograph.capture, ...photograph.spot(), slice: photograph.slice, note: "" })?.focus();
    this.announce();
  }

  /** Returns the box for its note. */
  private add(mark: Mark): HTMLTextAreaElement | undefined {
    const photograph = this.photographOf(mark.capture);
    const line = this.form.querySelector("template")?.content.firstElementChild?.cloneNode(true);
    if (!photograph || !(line instanceof HTMLLIElement)) return;
    const number = `${++this.made}`;
    (line.querySelector("[data-number]") as HTMLElement).textContent = number;
    if (typeof mark.slice === "number") {
      const link = line.querySelector("[data-go-to-slice]") as HTMLElement;
      link.hidden = false;
      link.append(` ${mark.slice + 1}`);
      Object.assign(link.dataset, { capture: mark.capture, goToSlice: mark.slice });
    }
    line.querySelector("[data-remove]")?.addEventListener("click", () => {
      this.remove(line);
      this.announce();
    });
    this.lines.set(line, { mark, erase: photograph.addMark(mark, number) });
    this.form.querySelector(".marks")?.append(line);
    return Object.assign(line.querySelector("textarea") as HTMLTextAreaElement, { value: mark.note });
  }

  private remove(line: HTMLElement): void {
    this.lines.get(line)?.erase();
    this.lines.delete(line);
    line.remove();
  }

  private photographOf(capture: string | undefined): Photograph | undefined {
    return this.photographs.find((each) => each.capture === capture);
  }

  /** Tells the form's listeners that the reader has changed something. */
  private announce(): void {
    this.form.querySelector(".marks")?.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
