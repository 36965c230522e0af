/** A network's input, rounded as the server rounds it, which a canvas doesn't. The grader amplifies even one level. */
import { filled, type Point } from "./pixels";

const WHOLE = 2048;

/** For each target pixel along one side: the two source pixels about it, and the second's share of WHOLE. */
function taps(length: number, count: number) {
  const [first, second, share] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
  for (let at = 0; at < count; at++) {
    const place = Math.min(length - 1, Math.max(0, ((at + 0.5) * length) / count - 0.5));
    [first[at], second[at], share[at]] = [Math.floor(place), Math.ceil(place), Math.round(WHOLE * (place % 1))];
  }
  return { first, second, share };
}

/** Each pixel as one number, with red in its lowest byte. */
const wordsOf = ({ data }: ImageData) => new Int32Array(data.buffer);
const RED_AND_BLUE = 0xff00ff;
const GREEN = 0xff00;

function halve(whole: ImageData): ImageData {
  const { width } = whole;
  const half = new ImageData(width >> 1, whole.height >> 1);
  const { width: columns, height: rows } = half;
  const source = wordsOf(whole);
  const target = wordsOf(half);
  for (let y = 0, to = 0; y < rows; y++) {
    for (let x = 0, from = 2 * y * width; x < columns; x++, to++, from += 2) {
      const a = source[from] as number;
      const b = source[from + 1] as number;
      const c = source[from + width] as number;
      const d = source[from + width + 1] as number;
      // Red and blue are far enough apart to be added at once.
      const outer = (a & RED_AND_BLUE) + (b & RED_AND_BLUE) + (c & RED_AND_BLUE) + (d & RED_AND_BLUE) + 0x20002;
      const green = (a & GREEN) + (b & GREEN) + (c & GREEN) + (d & GREEN) + 0x200;
      target[to] = ((outer >> 2) & RED_AND_BLUE) | ((green >> 2) & GREEN);
    }
  }
  return half;
}

/** Blends the lowest bytes of the four pixels about a point, by its shares of the way across and down. */
function blend(a: number, b: number, c: number, d: number, far: number, lower: number): number {
  const top = Math.imul(WHOLE - far, a & 255) + Math.imul(far, b & 255);
  const bottom = Math.imul(WHOLE - far, c & 255) + Math.imul(far, d & 255);
  return ((Math.imul(WHOLE - lower, top >> 4) >> 16) + (Math.imul(lower, bottom >> 4) >> 16) + 2) >> 2;
}

/** Fills in the target's colours, wherever it is not transparent: by halves, then bilinearly. */
export function stretch(whole: ImageData, target: ImageData): void {
  let source = whole;
  while (source.width >= 2 * target.width && source.height >= 2 * target.height) source = halve(source);
  const { first: lefts, second: rights, share: fars } = taps(source.width, target.width);
  const down = taps(source.height, target.height);
  const from = wordsOf(source);
  const pixels = wordsOf(target);
  const { width: columns, height: rows } = target;
  for (let y = 0, at = 0; y < rows; y++) {
    const above = source.width * (down.first[y] as number);
    const below = source.width * (down.second[y] as number);
    const lower = down.share[y] as number;
    for (let x = 0; x < columns; x++, at++) {
      const mask = pixels[at] as number;
      if (!mask) continue;
      const a = from[above + (lefts[x] as number)] as number;
      const b = from[above + (rights[x] as number)] as number;
      const c = from[below + (lefts[x] as number)] as number;
      const d = from[below + (rights[x] as number)] as number;
      const far = fars[x] as number;
      const green = blend(a >> 8, b >> 8, c >> 8, d >> 8, far, lower);
      const blue = blend(a >> 16, b >> 16, c >> 16, d >> 16, far, lower);
      pixels[at] = mask | blend(a, b, c, d, far, lower) | (green << 8) | (blue << 16);
    }
  }
}

/** Black and opaque on and inside a convex outline, whose points are shares of the square's side. */
export function maskOf(outline: Point[], size: number): ImageData {
  const corners = outline.map((point) => point.map((share) => Math.round(share * size - 0.5)) as Point);
  const { cells } = filled({ width: size, height: size }, corners);
  const mask = new ImageData(size, size);
  const pixels = wordsOf(mask);
  for (let at = 0; at < cells.length; at++) if (cells[at]) pixels[at] = 255 << 24;
  return mask;
}
