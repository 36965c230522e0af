/** Steps through a video file. A browser may never answer about one that it can't decode, so no wait is endless. */
export const PATIENCE = 10_000;
export const MOST_FRAMES = 24;

type Video = Pick<
  HTMLVideoElement,
  "addEventListener" | "currentTime" | "duration" | "load" | "pause" | "play" | "videoWidth"
>;

/** Does something, and says whether the event then came in time. */
function answers(video: Video, event: string, start: () => void): Promise<boolean> {
  const listening = new AbortController();
  let timer: ReturnType<typeof setTimeout>;
  return new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, PATIENCE, false);
    video.addEventListener(event, () => resolve(true), { signal: listening.signal });
    video.addEventListener("error", () => resolve(false), { signal: listening.signal });
    start();
  }).finally(() => {
    clearTimeout(timer);
    listening.abort();
  });
}

/** Pauses at frames spread over the whole video. A damaged one gives those before the damage, which may be none. */
export async function* pausesIn(video: Video): AsyncGenerator<void> {
  const seek = (seconds: number) => answers(video, "seeked", () => (video.currentTime = seconds));
  const hasData = await answers(video, "loadeddata", () => {
    video.load();
    // An iPhone loads no frame until it is asked to play.
    video.play().catch(() => {});
  });
  video.pause();
  if (!hasData || !video.videoWidth) return;
  // A recording may not state its length until its end has been sought.
  if (!Number.isFinite(video.duration)) await seek(Number.MAX_SAFE_INTEGER);
  for (let count = 0; count < MOST_FRAMES && Number.isFinite(video.duration); count++) {
    if (!(await seek((video.duration * (count + 0.5)) / MOST_FRAMES))) return;
    yield;
  }
}
