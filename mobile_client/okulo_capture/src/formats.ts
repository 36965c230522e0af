/** Tells which files a browser would read only in part, so that they go to the server as they are. */

// A PNG declares its animation before its pixels, but after any colour profile.
const HEADER_BYTES = 65_536;
// Samples of up to 14 bits, stored in 16, reach no higher than this once a browser has made them 8.
const HIGHEST_SHORT_SAMPLE = 64;

export async function headerOf(file: Blob): Promise<string> {
  const bytes = new Uint8Array(await file.slice(0, HEADER_BYTES).arrayBuffer());
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
}

/** These may hold several pictures, of which a browser shows at most the first. */
export function isForServer(header: string): boolean {
  const heic = /^ftyp(hei|hev|mif1|msf1)/.test(header.slice(4));
  const tiff = ["II*\0", "MM\0*", "II+\0", "MM\0+"].includes(header.slice(0, 4));
  const animatedPng = isPng(header) && header.split("IDAT", 1).join().includes("acTL");
  const animatedWebp = header.startsWith("WEBPVP8X", 8) && (header.charCodeAt(20) & 2) !== 0;
  return heic || tiff || animatedPng || animatedWebp || header.startsWith("DICM", 128);
}

/** A browser keeps only the top 8 of a PNG's 16 bits, which leaves little of 12-bit samples. */
export async function hasShortSamples(file: Blob, header: string): Promise<boolean> {
  if (!isPng(header) || header.charCodeAt(24) !== 16) return false;
  const size = 64;
  const bitmap = await createImageBitmap(file, { resizeWidth: size, resizeHeight: size, colorSpaceConversion: "none" });
  const context = new OffscreenCanvas(size, size).getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.drawImage(bitmap, 0, 0);
  const { data } = context.getImageData(0, 0, size, size);
  return data.every((value, at) => at % 4 === 3 || value <= HIGHEST_SHORT_SAMPLE);
}

const isPng = (header: string) => header.startsWith("PNG", 1);
