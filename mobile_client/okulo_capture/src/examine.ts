/** From a file or the camera to a verdict, and the anonymised image that would be sent. */
import { hasShortSamples, headerOf, isForServer } from "./formats";
import { t } from "./language";
import type { Verdict } from "./types";
import { vision } from "./vision/client";
import { pausesIn } from "./vision/video-file";

const MAX_BYTES = 250_000_000;
const MAX_PIXELS = 100_000_000;

export interface Examined {
  verdict: Verdict | null;
  image: Promise<Blob>;
  /** False for formats that only the server can read. It strips those on arrival. */
  stripped: boolean;
}

const finish = (verdict: Verdict | null): Examined => ({ verdict, image: vision("anonymised"), stripped: true });
const asItIs = (file: Blob): Examined => ({ verdict: null, image: Promise.resolve(file), stripped: false });

export async function examineFile(file: Blob, lensAdapter: boolean): Promise<Examined> {
  if (file.size === 0) throw new Error(t("The file is empty."));
  if (file.type.startsWith("video/")) return examineVideoFile(file, lensAdapter);
  if (file.size > MAX_BYTES) throw new Error(t("The file is larger than the limit of 250 MB."));
  const header = await headerOf(file);
  if (isForServer(header)) return asItIs(file);
  const pixels = await countPixels(file);
  if (pixels === null) {
    if (header.startsWith("%PDF")) throw new Error(t("The file is a PDF document, not a photograph."));
    throw new Error(t("The file is not a readable image. Use JPEG, PNG, TIFF, WebP, BMP, HEIC or DICOM."));
  }
  if (pixels > MAX_PIXELS) throw new Error(t("The image is larger than the limit of 100 megapixels."));
  const damaged = (cause: unknown) =>
    Promise.reject(new Error(t("The image is damaged or cut short. Copy or take it again."), { cause }));
  if (await hasShortSamples(file, header).catch(damaged)) return asItIs(file);
  return finish(await vision("examine", file, lensAdapter).catch(damaged));
}

export async function examineFrame(video: HTMLVideoElement, lensAdapter: boolean): Promise<Examined> {
  return finish(await vision("examine", await createImageBitmap(video), lensAdapter));
}

/** Judges the best of the frames that the vision worker has been offered. */
export async function examineBestFrame(): Promise<Examined> {
  return finish(await vision("examineBestFrame"));
}

async function examineVideoFile(file: Blob, lensAdapter: boolean): Promise<Examined> {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, preload: "auto" });
  video.src = URL.createObjectURL(file);
  let frames = 0;
  try {
    await vision("startFrames", Infinity);
    for await (const _ of pausesIn(video)) {
      const frame = await createImageBitmap(video).catch(() => null);
      if (!frame) continue;
      await vision("offerFrame", frame, lensAdapter);
      frames++;
    }
  } finally {
    URL.revokeObjectURL(video.src);
    // A phone has few decoders, and this gives one back.
    video.removeAttribute("src");
    video.load();
  }
  if (!frames) throw new Error(t("This phone can't play that video."));
  return examineBestFrame();
}

/** Loading an image reads its size without decoding it. */
function countPixels(file: Blob): Promise<number | null> {
  const image = new Image();
  return new Promise<number | null>((resolve) => {
    image.onload = () => resolve(image.naturalWidth * image.naturalHeight);
    image.onerror = () => resolve(null);
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}
