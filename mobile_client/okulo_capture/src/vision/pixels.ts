/** Small operations on grids of pixels. */
export type Point = [number, number];
export interface Size {
  width: number;
  height: number;
}
export interface Grid extends Size {
  cells: Uint8Array;
}

export function gridOf({ width, height }: Size, value: (at: number) => number): Grid {
  const cells = new Uint8Array(width * height);
  for (let at = 0; at < cells.length; at++) cells[at] = value(at);
  return { width, height, cells };
}

// Each of these has a loop of its own. Through `gridOf`, which must call a function for every cell, they are far slower.

export function above({ width, height, cells }: Grid, level: number): Grid {
  const set = new Uint8Array(cells.length);
  for (let at = 0; at < set.length; at++) set[at] = (cells[at] as number) > level ? 1 : 0;
  return { width, height, cells: set };
}

export function either({ width, height, cells }: Grid, { cells: others }: Grid): Grid {
  const set = cells.slice();
  for (let at = 0; at < set.length; at++) if (others[at]) set[at] = 1;
  return { width, height, cells: set };
}

export function without({ width, height, cells }: Grid, { cells: others }: Grid): Grid {
  const kept = cells.slice();
  for (let at = 0; at < kept.length; at++) if (others[at]) kept[at] = 0;
  return { width, height, cells: kept };
}

export function inverse({ width, height, cells }: Grid): Grid {
  const set = new Uint8Array(cells.length);
  for (let at = 0; at < set.length; at++) set[at] = 1 - (cells[at] as number);
  return { width, height, cells: set };
}

export function countOf({ cells }: Grid): number {
  let count = 0;
  for (let at = 0; at < cells.length; at++) count += cells[at] as number;
  return count;
}

export function countOfBoth({ cells }: Grid, { cells: others }: Grid): number {
  let count = 0;
  for (let at = 0; at < cells.length; at++) count += (cells[at] as number) & (others[at] as number);
  return count;
}

/** The level that this share of the cells, in order, would come before. */
export function percentiles({ cells }: Grid, ...percents: number[]): number[] {
  const counts = new Uint32Array(256);
  for (let at = 0; at < cells.length; at++) (counts[cells[at] as number] as number)++;
  return percents.map((percent) => {
    let before = Math.floor((cells.length * percent) / 100);
    return counts.findIndex((count) => {
      before -= count;
      return before < 0;
    });
  });
}

/** Calls back with each unbroken run of one value in a row, from its first column to just past its last. */
function eachRun({ width, height, cells }: Grid, value: 0 | 1, use: (y: number, from: number, to: number) => void) {
  for (let y = 0; y < height; y++) {
    const row = cells.subarray(y * width, (y + 1) * width);
    for (let from = row.indexOf(value); from >= 0; ) {
      const end = row.indexOf(1 - value, from);
      use(y, from, end < 0 ? width : end);
      from = end < 0 ? end : row.indexOf(value, end);
    }
  }
}

/** Spreads one value over a square, of the eight neighbours unless told: 0 erodes and 1 dilates. */
export function morph(grid: Grid, value: 0 | 1, reach = 1): Grid {
  const { width, height } = grid;
  const cells = grid.cells.slice();
  eachRun(grid, value, (y, from, to) => {
    const left = Math.max(0, from - reach);
    const right = Math.min(width, to + reach);
    for (let row = Math.max(0, y - reach); row <= Math.min(height - 1, y + reach); row++) {
      cells.fill(value, row * width + left, row * width + right);
    }
  });
  return { width, height, cells };
}

export const grown = (grid: Grid, reach: number) => morph(grid, 1, reach);

/** The cells that are set, and joined to one of the seeds. */
export function floodFrom(seeds: number[], { width, height, cells }: Grid): Grid {
  const reached = new Uint8Array(cells.length);
  const todo = [...seeds];
  for (let at = todo.pop(); at !== undefined; at = todo.pop()) {
    if (reached[at] || !cells[at]) continue;
    const start = at - (at % width);
    let from = at;
    let to = at + 1;
    while (from > start && cells[from - 1]) from--;
    while (to < start + width && cells[to]) to++;
    reached.fill(1, from, to);
    for (const step of [-width, width]) {
      if (from + step < 0 || from + step >= cells.length) continue;
      for (let next = from + step; next < to + step; next++) {
        if (cells[next] && (next === from + step || !cells[next - 1])) todo.push(next);
      }
    }
  }
  return { width, height, cells: reached };
}

/** The lengths of a diagonal step and a knight's move, as in OpenCV's 5×5 masks. */
export const ROUND = { diagonal: 1.4, knight: 2.1969 };
export const SQUARE = { diagonal: 1, knight: 2 };

// biome-ignore lint/complexity/useMathMinMax: Math.min is slower, as it must allow for NaN and minus zero
const lesser = (one: number, other: number) => (one < other ? one : other);

/** A chamfer distance. Beyond the edge counts as far. */
export function distanceToZero({ width, height, cells }: Grid, { diagonal, knight }: typeof ROUND): Float32Array {
  const row = width + 4;
  const padded = new Float32Array(row * (height + 4)).fill(1e6);
  for (const back of [1, -1]) {
    const up = back * row;
    for (let y = back > 0 ? 0 : height - 1; y >= 0 && y < height; y += back) {
      for (let x = back > 0 ? 0 : width - 1; x >= 0 && x < width; x += back) {
        const at = (y + 2) * row + x + 2;
        if (!cells[y * width + x]) {
          padded[at] = 0;
          continue;
        }
        const above = at - up;
        const beside = lesser(padded[at - back] as number, padded[above] as number) + 1;
        const slanting = lesser(padded[above - 1] as number, padded[above + 1] as number) + diagonal;
        const wide = lesser(padded[above - 2] as number, padded[above + 2] as number);
        const tall = lesser(padded[above - up - 1] as number, padded[above - up + 1] as number);
        padded[at] = lesser(lesser(padded[at] as number, beside), lesser(slanting, lesser(wide, tall) + knight));
      }
    }
  }
  const distances = new Float32Array(cells.length);
  for (let y = 0; y < height; y++) distances.set(padded.subarray((y + 2) * row + 2, (y + 3) * row - 2), y * width);
  return distances;
}

export function convexHull({ width, height, cells }: Grid): Point[] {
  const [lefts, rights]: [Point[], Point[]] = [[], []];
  for (let y = 0; y < height; y++) {
    const row = cells.subarray(y * width, (y + 1) * width);
    if (!row.includes(1)) continue;
    lefts.push([row.indexOf(1), y]);
    rights.unshift([row.lastIndexOf(1), y]);
  }
  const turnsInward = ([ax, ay]: Point, [bx, by]: Point, [x, y]: Point) => (bx - ax) * (y - ay) >= (by - ay) * (x - ax);
  return [lefts, rights].flatMap((side) => {
    const chain: Point[] = [];
    for (const point of side) {
      while (chain.length > 1 && turnsInward(chain.at(-2) as Point, chain.at(-1) as Point, point)) chain.pop();
      chain.push(point);
    }
    return chain;
  });
}

/** The cells on and inside a convex outline. */
export function filled({ width, height }: Size, outline: Point[]): Grid {
  const firsts = new Int32Array(height).fill(width);
  const lasts = new Int32Array(height).fill(-1);
  outline.forEach(([fromX, fromY], index) => {
    const [toX, toY] = outline[(index + 1) % outline.length] as Point;
    const steps = Math.max(1, Math.abs(toX - fromX), Math.abs(toY - fromY));
    for (let step = 0; step <= steps; step++) {
      const x = Math.round(fromX + ((toX - fromX) * step) / steps);
      const y = Math.min(height - 1, Math.round(fromY + ((toY - fromY) * step) / steps));
      firsts[y] = Math.min(firsts[y] as number, x);
      lasts[y] = Math.max(lasts[y] as number, Math.min(width - 1, x));
    }
  });
  const cells = new Uint8Array(width * height);
  for (let y = 0; y < height; y++)
    cells.fill(1, y * width + (firsts[y] as number), y * width + (lasts[y] as number) + 1);
  return { width, height, cells };
}

/** Closes in on the smallest circle round the points, by ever shorter steps towards the farthest. */
export function enclosingCircle(points: Point[]): { x: number; y: number; radius: number } {
  const circle = { x: 0, y: 0, radius: 0 };
  const away = ([x, y]: Point) => (x - circle.x) ** 2 + (y - circle.y) ** 2;
  for (let step = 1; step <= 500; step++) {
    const farthest = points.reduce((one, other) => (away(one) > away(other) ? one : other));
    circle.radius = Math.sqrt(away(farthest));
    circle.x += (farthest[0] - circle.x) / step;
    circle.y += (farthest[1] - circle.y) / step;
  }
  return circle;
}

/** The green channel's mean curvature in the middle of a square, capped so that a glint counts for little. */
export function sharpness({ width, data }: ImageData): number {
  const green = (x: number, y: number) => data[4 * (y * width + x) + 1] as number;
  let sum = 0;
  for (let y = width / 4; y < (3 * width) / 4; y++) {
    for (let x = width / 4; x < (3 * width) / 4; x++) {
      sum += Math.min(
        30,
        Math.abs(4 * green(x, y) - green(x - 2, y) - green(x + 2, y) - green(x, y - 2) - green(x, y + 2)),
      );
    }
  }
  return sum / (width / 2) ** 2;
}
