/** Watches the live camera: says what to change while the worker aims, and keeps the best frame. No video is stored. */
import { type Examined, examineBestFrame } from "../examine.ts";
import { type Guidance, LIVE_FRAME_KEPT_FOR } from "./best-frame.ts";
import { vision } from "./client.ts";

export type { Guidance };

/** Leaves the processor idle between frames, since a phone that overheats dims its torch. */
const REST = 80;
/** A slow phone is given the time to choose among this many. */
const FEWEST_FRAMES = 8;

export interface Aim {
  /** Stops watching, and judges the best frame. */
  finish(): Promise<Examined>;
  /** Stops watching, and forgets the frames. */
  stop(): void;
}

/** `onGuidance` is never called on a phone that has no models yet. The sharpest frame is still kept. */
export function startAiming(
  video: HTMLVideoElement,
  lensAdapter: boolean,
  onGuidance: (guidance: Guidance) => void,
): Aim {
  let state: "watching" | "finishing" | "stopped" = "watching";
  let frames = 0;

  async function look(): Promise<void> {
    const guidance = await vision("offerFrame", await createImageBitmap(video), lensAdapter);
    frames++;
    if (guidance && state === "watching") onGuidance(guidance);
  }

  async function watch(): Promise<void> {
    await vision("startFrames", LIVE_FRAME_KEPT_FOR);
    while (state === "watching") {
      // A camera that is starting or changing its zoom has no frame to give, and the next try will do.
      if (!document.hidden) await look().catch(() => {});
      if (state === "watching") await new Promise((resolve) => setTimeout(resolve, REST));
    }
  }

  const watching = watch().catch(() => {});
  return {
    async finish() {
      if (state === "stopped") frames = 0;
      state = "finishing";
      await watching;
      try {
        while (frames < FEWEST_FRAMES) await look();
        return await examineBestFrame();
      } finally {
        state = "stopped";
      }
    },
    stop() {
      if (state !== "watching") return;
      state = "stopped";
      vision("dropFrames").catch(() => {});
    },
  };
}
