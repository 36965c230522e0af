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

/** Spreads one value to the eight neighbours: 0 erodes and 1 dilates. */
export function morph({ width, height, cells }: Grid, value: 0 | 1): Grid {
  const inRow = cells.slice();
  for (let start = 0; start < cells.length; start += width) {
    for (let at = start + 1; at < start + width; at++) {
      if (cells[at] !== cells[at - 1]) inRow[at] = inRow[at - 1] = value;
    }
  }
  const spread = inRow.slice();
  for (let at = width; at < cells.length; at++) {
    if (inRow[at] !== inRow[at - width]) spread[at] = spread[at - width] = value;
  }
  return { width, height, cells: spread };
}

export function grown(grid: Grid, reach: number): Grid {
  return reach ? grown(morph(grid, 1), reach - 1) : grid;
}

export function countOf({ cells }: Grid): number {
  let count = 0;
  for (const cell of cells) count += cell;
  return count;
}

/** The cells that are set, and joined to one of the seeds. */
export function floodFrom(seeds: number[], { width, height, cells }: Grid): Grid {
  const [reached, todo] = [new Uint8Array(cells.length), [...seeds]];
  for (let at = todo.pop(); at !== undefined; at = todo.pop()) {
    if (at < 0 || at >= cells.length || reached[at] || !cells[at]) continue;
    reached[at] = 1;
    todo.push(at - width, at + width, at % width ? at - 1 : at, (at + 1) % width ? at + 1 : at);
  }
  return { width, height, cells: reached };
}

/** The lengths of a diagonal step and a knight's move, as in OpenCV's 5×5 masks. */
export const ROUND = { diagonal: 1.4, knight: 2.1969 };
export const SQUARE = { diagonal: 1, knight: 2 };

/** A chamfer distance. Beyond the edge counts as far. */
export function distanceToZero({ width, height, cells }: Grid, { diagonal, knight }: typeof ROUND): Float32Array {
  const row = width + 4;
  const padded = new Float32Array(row * (height + 4)).fill(1e6);
  const get = (at: number) => padded[at] as number;
  for (const back of [1, -1]) {
    const up = back * row;
    for (let y = back > 0 ? 0 : height - 1; y >= 0 && y < height; y += back) {
      for (let x = back > 0 ? 0 : width - 1; x >= 0 && x < width; x += back) {
        const at = (y + 2) * row + x + 2;
        padded[at] = cells[y * width + x]
          ? Math.min(
              get(at),
              Math.min(get(at - back), get(at - up)) + 1,
              Math.min(get(at - up - 1), get(at - up + 1)) + diagonal,
              Math.min(get(at - up - 2), get(at - up + 2), get(at - 2 * up - 1), get(at - 2 * up + 1)) + knight,
            )
          : 0;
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
