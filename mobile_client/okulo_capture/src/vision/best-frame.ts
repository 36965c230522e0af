/** Chooses among the frames of a live view or a video. */
import type { Fault } from "../types.ts";
import type { Quality } from "./verdict.ts";

/** By then the camera may be at the other eye. */
export const LIVE_FRAME_KEPT_FOR = 15_000;

export interface Guidance {
  advice: Exclude<Fault, "unfamiliar"> | "good";
  /** The gate's chance that this frame can be graded. */
  quality: number;
  hasGoodFrame: boolean;
}

/** The gate decides, and sharpness settles near ties. With no gate to ask, sharpness decides. */
export const meritOf = (quality: Quality | undefined, sharpness: number) =>
  ((quality?.p_gradable ?? 1) + 0.01) ** 2 * Math.sqrt(sharpness);

export function adviceOn({ modality, fault }: Quality): Guidance["advice"] {
  return modality !== "fundus" || fault === "unfamiliar" ? "no_retina" : (fault ?? "good");
}

interface Rated<Frame> {
  frame: Frame;
  merit: number;
  isGood: boolean;
  /** In milliseconds. */
  at: number;
}

/** Holds the best frame so far, and lets go of every other. */
export class BestFrame<Frame> {
  private best: Rated<Frame> | undefined;
  private readonly release: (frame: Frame) => void;
  private readonly keptFor: number;

  constructor(release: (frame: Frame) => void, keptFor = Infinity) {
    this.release = release;
    this.keptFor = keptFor;
  }

  get isGood(): boolean {
    return this.best?.isGood ?? false;
  }

  /** A frame that passes the gate beats any that doesn't, however sharp. */
  offer(offered: Rated<Frame>): void {
    const { best } = this;
    const isBetter = best && (offered.isGood === best.isGood ? offered.merit > best.merit : offered.isGood);
    if (best && !isBetter && offered.at - best.at <= this.keptFor) {
      this.release(offered.frame);
      return;
    }
    this.drop();
    this.best = offered;
  }

  /** Hands the frame over, for the caller to release. */
  take(): Frame {
    const { best } = this;
    if (!best) throw new Error("No frame was seen.");
    this.best = undefined;
    return best.frame;
  }

  drop(): void {
    if (this.best) this.release(this.take());
  }
}
