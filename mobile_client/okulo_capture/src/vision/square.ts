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

function halve({ data, width, height }: ImageData): ImageData {
  const half = new ImageData(width >> 1, height >> 1);
  const { data: pixels, width: columns, height: rows } = half;
  const pair = (at: number) => (data[at] as number) + (data[at + 4] as number);
  for (let y = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++) {
      const from = 8 * (y * width + x);
      const to = 4 * (y * columns + x);
      for (let colour = 0; colour < 3; colour++) {
        pixels[to + colour] = (pair(from + colour) + pair(from + 4 * width + colour) + 2) >> 2;
      }
    }
  }
  return half;
}

/** Fills in the target's colours, wherever it is not transparent: by halves, then bilinearly. */
export function stretch(whole: ImageData, target: ImageData): void {
  let source = whole;
  while (source.width >= 2 * target.width && source.height >= 2 * target.height) source = halve(source);
  const { data, width, height } = source;
  const [across, down] = [taps(width, target.width), taps(height, target.height)];
  const { data: pixels, width: columns, height: rows } = target;
  for (let y = 0, at = 0; y < rows; y++) {
    const above = 4 * width * (down.first[y] as number);
    const below = 4 * width * (down.second[y] as number);
    const lower = down.share[y] as number;
    for (let x = 0; x < columns; x++, at += 4) {
      if (!pixels[at + 3]) continue;
      const left = 4 * (across.first[x] as number);
      const right = 4 * (across.second[x] as number);
      const far = across.share[x] as number;
      for (let colour = 0; colour < 3; colour++) {
        const top =
          (WHOLE - far) * (data[above + left + colour] as number) + far * (data[above + right + colour] as number);
        const bottom =
          (WHOLE - far) * (data[below + left + colour] as number) + far * (data[below + right + colour] as number);
        pixels[at + colour] = ((((WHOLE - lower) * (top >> 4)) >> 16) + ((lower * (bottom >> 4)) >> 16) + 2) >> 2;
      }
    }
  }
}

/** Black and opaque on and inside a convex outline, whose points are shares of the square's side. */
export function maskOf(outline: Point[], size: number): ImageData {
  const corners = outline.map((point) => point.map((share) => Math.round(share * size - 0.5)) as Point);
  const { cells } = filled({ width: size, height: size }, corners);
  const mask = new ImageData(size, size);
  const alphas = mask.data;
  for (let at = 0; at < cells.length; at++) alphas[4 * at + 3] = 255 * (cells[at] as number);
  return mask;
}
