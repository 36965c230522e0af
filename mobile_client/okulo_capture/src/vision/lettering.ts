/** Finds lettering that is printed over the retina, by the steps and numbers of the server's `lettering.py`. */
import { type Grid, gridOf, type Size } from "./pixels";

export interface Band {
  left: number;
  top: number;
  right: number;
  bottom: number;
}
type Run = Pick<Band, "left" | "right">;

const CONTRASTS = [16, 26, 42, 68, 110];
const WIDEST_GAP = 19;
const SHORTEST_LINE = 19;
const LOWEST_LINE = 3;
const HIGHEST_LINE = 40;
const HIGHEST_SHARE = 0.08;
const SLIMMEST_LINE = 2;
const FEWEST_EDGES = 6;
const EMPTIEST_LINE = 0.3;
const BUSIER = 2.5;
const LEAST_BUSY = 5;
const PERIPHERY = 0.9;

/** Returns a box round each line of print near the picture's edge, whether it runs across or down. */
export function findLettering(image: ImageData): Band[] {
  const { width, height } = image;
  const across = lines(stepsOf(image, { width, height }, 4, 4 * width));
  const down = lines(stepsOf(image, { width: height, height: width }, 4 * width, 4));
  return [
    ...across,
    ...down.map((line) => ({ left: line.top, top: line.left, right: line.bottom, bottom: line.right })),
  ];
}

function lines(steps: Grid): Band[] {
  return CONTRASTS.flatMap((contrast) =>
    bands(steps, contrast)
      .filter((band) => isPeripheral(band, steps) && isPrint(band, steps, contrast))
      .map((band) => wholeLine(band, steps, contrast)),
  );
}

/** How much the colour differs between each pixel's two neighbours. The strides, in bytes, can turn the image. */
function stepsOf({ data }: ImageData, size: Size, along: number, toNextRow: number): Grid {
  const steps = gridOf(size, () => 0);
  const step = (at: number) => Math.abs((data[at + along] as number) - (data[at - along] as number));
  for (let y = 0; y < size.height; y++) {
    for (let x = 1; x < size.width - 1; x++) {
      const at = y * toNextRow + x * along;
      steps.cells[y * size.width + x] = Math.max(step(at), step(at + 1), step(at + 2));
    }
  }
  return steps;
}

const rowOf = ({ width, cells }: Grid, y: number) => cells.subarray(y * width, (y + 1) * width);
const isLong = ({ left, right }: Run) => right - left >= SHORTEST_LINE;

/** The stretches of a row in which one edge closely follows another. */
function runsOf(row: Uint8Array, contrast: number): Run[] {
  const runs: Run[] = [];
  for (let x = 0; x < row.length; x++) {
    if ((row[x] as number) <= contrast) continue;
    const last = runs.at(-1);
    const right = row.length - x <= WIDEST_GAP / 2 + 1 ? row.length : x + 1;
    if (last && x - last.right < WIDEST_GAP) last.right = right;
    else runs.push({ left: x < WIDEST_GAP / 2 ? 0 : x, right });
  }
  return runs.filter(isLong);
}

function overlaps(above: Run[], below: Run[]): Run[] {
  const shared = (one: Run, other: Run) => ({
    left: Math.max(one.left, other.left),
    right: Math.min(one.right, other.right),
  });
  return above.flatMap((one) => below.map((other) => shared(one, other))).filter(isLong);
}

function bands(steps: Grid, contrast: number): Band[] {
  const rows = Array.from({ length: steps.height }, (_, y) => runsOf(rowOf(steps, y), contrast));
  const found = new Set<Band>();
  let recent: (Band & { band: Band })[] = [];
  for (let top = 0; top + LOWEST_LINE <= rows.length; top++) {
    const bottom = top + LOWEST_LINE;
    recent = recent.filter((piece) => piece.bottom >= top);
    for (const { left, right } of rows.slice(top, bottom).reduce(overlaps)) {
      const touched = recent.filter((piece) => piece.left <= right && left <= piece.right).map((piece) => piece.band);
      const band = {
        left: Math.min(left, ...touched.map((each) => each.left)),
        top: Math.min(top, ...touched.map((each) => each.top)),
        right: Math.max(right, ...touched.map((each) => each.right)),
        bottom,
      };
      for (const each of touched) found.delete(each);
      for (const piece of recent) if (touched.includes(piece.band)) piece.band = band;
      found.add(band);
      recent.push({ left, top, right, bottom, band });
    }
  }
  return [...found];
}

function isPeripheral({ left, top, right, bottom }: Band, { width, height }: Grid): boolean {
  const across = Math.max(width - 2 * left, 2 * right - width) / width;
  const down = Math.max(height - 2 * top, 2 * bottom - height) / height;
  return Math.hypot(across, down) > PERIPHERY;
}

function isPrint({ left, top, right, bottom }: Band, steps: Grid, contrast: number): boolean {
  const height = bottom - top;
  const highest = Math.min(HIGHEST_LINE, HIGHEST_SHARE * Math.max(steps.width, steps.height));
  if (height > highest || right - left < SLIMMEST_LINE * height) return false;
  const rows = (from: number, to: number) =>
    Array.from({ length: to - from }, (_, y) => rowOf(steps, from + y).subarray(left, right));
  const edgeShare = (row: Uint8Array) => row.filter((step) => step > contrast).length / row.length;
  if (mean(rows(top, bottom).map(edgeShare)) < EMPTIEST_LINE) return false;
  const countEdges = (row: Uint8Array) =>
    row.filter((step, x) => step > contrast && (row[x - 1] ?? step) <= contrast).length;
  if (mean(rows(top, bottom).map(countEdges)) < FEWEST_EDGES) return false;
  const reach = Math.floor(height / 2) + 3;
  const calmest = (from: number, to: number) => Math.min(...rows(from, to).map(mean));
  // The frame may cut off the calm on one side.
  const above = top < LOWEST_LINE ? 0 : calmest(Math.max(top - reach, 0), top + 1);
  const below = steps.height - bottom < LOWEST_LINE ? 0 : calmest(bottom - 1, Math.min(bottom + reach, steps.height));
  return mean(rows(top, bottom).map(mean)) > BUSIER * Math.max(above, below) + LEAST_BUSY;
}

function mean(values: Uint8Array | number[]): number {
  let sum = 0;
  for (const value of values) sum += value;
  return sum / values.length;
}

/** Adds the words on either side, and room for capitals, tails and accents. */
function wholeLine({ left, top, right, bottom }: Band, steps: Grid, contrast: number): Band {
  const height = bottom - top;
  const rows = Array.from({ length: height }, (_, y) => rowOf(steps, top + y));
  const isInked = (x: number) => 2 * rows.filter((row) => (row[x] as number) > contrast).length >= height;
  const gap = Math.max(3 * height, WIDEST_GAP);
  let start = left;
  let end = right;
  for (let x = end; x <= end + gap && x < steps.width; x++) if (isInked(x)) end = x + 1;
  for (let x = start - 1; x >= start - gap && x >= 0; x--) if (isInked(x)) start = x;
  const margin = Math.floor(height / 2) + 2;
  return { left: start - margin, top: top - margin, right: end + margin, bottom: bottom + margin };
}
