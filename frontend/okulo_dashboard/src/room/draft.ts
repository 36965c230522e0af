import { emptyOldLockers, Locker } from "./locker";
import type { Marks } from "./marks";
import type { Mark } from "./photograph";

/** The answers ticked for one eye, with the images that they are about. */
interface EyeDraft {
  captures: string[];
  ticked: string[];
}

interface Content {
  eyes: EyeDraft[];
  texts: Record<string, string>;
  marks: Mark[];
}

/** What a reader has entered for a case and not yet saved. It outlasts the page and the sign-in. */
export class Draft {
  private readonly locker: Locker<Content> | undefined;
  /** Grades of images that have since been moved apart, which hold again if they are moved back. */
  private setAside: EyeDraft[] = [];
  private isTouched = false;

  constructor(
    private readonly form: HTMLFormElement,
    private readonly eyes: HTMLElement[],
    private readonly marks: Marks,
  ) {
    // Browsers encrypt only on HTTPS or loopback. Anywhere else, a draft lasts as long as its page.
    if (form.dataset.draft && isSecureContext) this.locker = new Locker(form.dataset.draft);
    form.addEventListener("input", (event) => {
      if ((event.target as Element).closest(".grading, .remarks")) void this.keep();
    });
  }

  async keep(): Promise<void> {
    this.isTouched = true;
    const entered = this.entered();
    await this.locker?.write({ ...entered, eyes: [...entered.eyes, ...this.setAside] });
  }

  private entered(): Content {
    const eyes = this.eyes.map((eye) => ({
      captures: capturesOf(eye),
      ticked: answersOf(eye)
        .filter((each) => each.checked)
        .map(nameOf),
    }));
    const texts = Object.fromEntries(this.textBoxes.map((box) => [box.name, box.value]));
    return { eyes, texts, marks: this.marks.all };
  }

  async discard(): Promise<void> {
    await this.locker?.empty();
  }

  /** Puts a kept draft back in the form, and says whether that changed anything. */
  async restore(): Promise<boolean> {
    await emptyOldLockers();
    const content = await this.locker?.read();
    if (!content || this.isTouched) return false;
    const before = JSON.stringify(this.entered());
    const graded = content.eyes.filter((each) => each.ticked.length);
    this.setAside = graded.filter((each) => !this.eyes.some((eye) => isExactlyOf(each, eye)));
    for (const eye of this.eyes) {
      // Grades follow their images to the other side. They never stand for an image that has joined the eye since.
      const kept = graded.find((each) => isExactlyOf(each, eye)) ?? graded.find((each) => covers(each, eye));
      if (!kept) continue;
      for (const answer of answersOf(eye)) answer.checked = kept.ticked.includes(nameOf(answer));
    }
    for (const box of this.textBoxes) box.value = content.texts[box.name] ?? box.value;
    this.marks.replace(content.marks);
    return JSON.stringify(this.entered()) !== before;
  }

  private get textBoxes(): HTMLTextAreaElement[] {
    return [...this.form.querySelectorAll<HTMLTextAreaElement>("textarea[name]")];
  }
}

function capturesOf(eye: HTMLElement): string[] {
  return [...eye.querySelectorAll<HTMLElement>("figure[data-of]")].map((figure) => figure.dataset.of ?? "");
}

function covers(draft: EyeDraft, eye: HTMLElement): boolean {
  return capturesOf(eye).every((capture) => draft.captures.includes(capture));
}

function isExactlyOf(draft: EyeDraft, eye: HTMLElement): boolean {
  return covers(draft, eye) && draft.captures.length === capturesOf(eye).length;
}

function answersOf(eye: HTMLElement): HTMLInputElement[] {
  return [...eye.querySelectorAll<HTMLInputElement>(".grading input[name]")];
}

/** Names an answer without its side, as in "stage=2". */
function nameOf(answer: HTMLInputElement): string {
  return `${answer.name.replace(/^[a-z]+-/, "")}=${answer.value}`;
}
