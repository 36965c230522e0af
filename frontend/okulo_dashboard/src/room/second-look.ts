/** The notice that asks a reader to look again, and the box in which she stands by her grades. */
export class SecondLook {
  private readonly notice: HTMLElement | null;
  private readonly box: HTMLInputElement | null;

  constructor(private readonly form: HTMLFormElement) {
    this.notice = form.querySelector("[data-second-look]");
    this.box = form.querySelector("[name=confirmed]");
  }

  /** What she must do before saving, if anything. A habit of N and Enter must not get past a second look. */
  get reminder(): string {
    if (!this.isAsked || this.box?.checked) return "";
    const answers = [...this.form.querySelectorAll<HTMLInputElement>(".grading input[name]")];
    return answers.some((each) => each.checked !== each.defaultChecked) ? "" : (this.box?.dataset.needed ?? "");
  }

  private get isAsked(): boolean {
    return this.notice?.hidden === false;
  }

  /** Asks on this page, and says whether it could. */
  ask(why: string): boolean {
    if (!this.notice) return false;
    (this.notice.querySelector("p") as HTMLElement).textContent = why;
    this.notice.hidden = false;
    this.notice.scrollIntoView({ block: "nearest" });
    this.box?.focus();
    return true;
  }

  toggle(): void {
    if (this.isAsked) this.box?.click();
  }
}
