const MAX_BYTES = 50_000_000;
const MAX_PIXELS = 100_000_000;
const LONGEST_SIDE = 2880;
const DAMAGED = "The image is damaged or cut short. Take it again.";

export interface Photograph {
  file: Blob;
  /** False for formats that only the server can read. It strips those on arrival. */
  stripped: boolean;
}

/** Redraws the pixels upright into a new JPEG, which leaves location and all other metadata behind. */
export async function preparePhotograph(file: File): Promise<Photograph> {
  if (file.size === 0) throw new Error("The file is empty.");
  if (file.size > MAX_BYTES) throw new Error("The file is larger than the limit of 50 MB.");
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 132).arrayBuffer()));
  const pixels = await countPixels(file);
  if (pixels === null) {
    if (isForServer(start)) return { file, stripped: false };
    throw new Error(
      start.startsWith("%PDF") ? "This is a PDF document, not a photograph." : "This is not a readable image.",
    );
  }
  if (pixels > MAX_PIXELS) throw new Error("The image is larger than the limit of 100 megapixels.");

  const bitmap = await createImageBitmap(file).catch((cause) => Promise.reject(new Error(DAMAGED, { cause })));
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = canvas.getContext("2d", { alpha: false });
  if (!context) throw new Error("This phone is out of memory. Close other apps and try again.");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return { file: await canvas.convertToBlob({ type: "image/jpeg", quality: 0.93 }), stripped: true };
}

/** Loading an image reads its size without decoding it. */
function countPixels(file: File): Promise<number | null> {
  const image = new Image();
  return new Promise<number | null>((resolve) => {
    image.onload = () => resolve(image.naturalWidth * image.naturalHeight);
    image.onerror = () => resolve(null);
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

function isForServer(start: string): boolean {
  const heic = /^ftyp(hei|hev|mif1|msf1)/.test(start.slice(4));
  const tiff = start.startsWith("II*\0") || start.startsWith("MM\0*");
  return heic || tiff || start.slice(128) === "DICM";
}
