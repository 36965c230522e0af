import type { Mark, Photograph } from "./photograph";

/** The reader's own marks, each with a line for its note. */
export class Marks {
  private readonly lines = new Map<HTMLElement, Mark>();
  private made = 0;

  constructor(
    private readonly form: HTMLFormElement,
    photographs: Photograph[],
  ) {
    const saved: Mark[] = JSON.parse(form.querySelector<HTMLInputElement>("[name=marks]")?.value ?? "[]");
    for (const photograph of photographs) {
      for (const mark of saved) if (mark.capture === photograph.capture) this.add(photograph, mark);
      photograph.element.addEventListener("dblclick", () => this.addAtPointer(photograph));
    }
  }

  addAtPointer(photograph: Photograph | undefined): void {
    if (photograph?.capture && photograph.isShown) {
      this.add(photograph, { capture: photograph.capture, ...photograph.spot(), note: "" })?.focus();
    }
  }

  toJson(): string {
    return JSON.stringify(
      [...this.lines].map(([line, mark]) => ({ ...mark, note: line.querySelector("input")?.value })),
    );
  }

  private add(photograph: Photograph, mark: Mark): HTMLInputElement | undefined {
    const line = this.form.querySelector("template")?.content.firstElementChild?.cloneNode(true);
    if (!(line instanceof HTMLLIElement)) return;
    line.value = ++this.made;
    const erase = photograph.addMark(mark, `${line.value}`);
    line.querySelector("button")?.addEventListener("click", () => {
      erase();
      this.lines.delete(line);
      line.remove();
    });
    this.lines.set(line, mark);
    this.form.querySelector(".marks")?.append(line);
    return Object.assign(line.querySelector("input") as HTMLInputElement, { value: mark.note });
  }
}
