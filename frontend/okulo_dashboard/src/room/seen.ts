import type { Photograph } from "./photograph";

/** Which of a case's images have been in front of the reader, so that no eye is graded or saved unseen. */
export class Seen {
  private readonly seen = new Set<Photograph>();

  constructor(private readonly photographs: Photograph[]) {}

  /** Notes what is on the screen now. Call it before anything that could take an image away. */
  note(): void {
    for (const each of this.photographs) {
      if (each.isInView && (each.isShown || each.hasFailed)) this.seen.add(each);
    }
  }

  forget(eye: HTMLElement): void {
    for (const each of this.photographs) {
      if (each.eye === eye) this.seen.delete(each);
    }
  }

  /** Finds an image, of one eye or of any, that is out of view and has not been seen. */
  firstHidden(eye?: HTMLElement): Photograph | undefined {
    const candidates = this.photographs.filter((each) => !eye || each.eye === eye);
    return candidates.find((each) => !this.seen.has(each) && !each.isInView);
  }

  /** Whether an image has yet to be drawn. One that never will be is excused by calling its eye ungradable. */
  get isAnyMissing(): boolean {
    const isExcused = (each: Photograph) => each.hasFailed && each.eye.querySelector("[name$=ungradable]:checked");
    return this.photographs.some((each) => !each.isShown && !isExcused(each));
  }
}
