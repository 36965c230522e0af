/** Small operations on grids of pixels. */
export type Point = [number, number];
export interface Grid {
  width: number;
  height: number;
  cells: Uint8Array;
}

export function gridOf({ width, height }: { width: number; height: number }, value: (at: number) => number): Grid {
  const cells = new Uint8Array(width * height);
  for (let at = 0; at < cells.length; at++) cells[at] = value(at);
  return { width, height, cells };
}

/** Spreads one value to the eight neighbours: 0 erodes and 1 dilates. */
export function morph(grid: Grid, value: 0 | 1): Grid {
  const { width, cells } = grid;
  const inRow = (at: number) =>
    cells[at] === value ||
    (at % width > 0 && cells[at - 1] === value) ||
    ((at + 1) % width > 0 && cells[at + 1] === value);
  const near = gridOf(grid, (at) => Number(inRow(at))).cells;
  const last = cells.length - width;
  return gridOf(grid, (at) =>
    near[at] || (at >= width && near[at - width]) || (at < last && near[at + width]) ? value : 1 - value,
  );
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

/** A chamfer distance, with the steps of OpenCV's 5×5 mask. Beyond the edge counts as far. */
export function distanceToZero({ width, height, cells }: Grid): Float32Array {
  const row = width + 4;
  const padded = new Float32Array(row * (height + 4)).fill(1e6);
  const place = (at: number) => (Math.floor(at / width) + 2) * row + (at % width) + 2;
  const offsets = Int32Array.of(1, row, row - 1, row + 1, row - 2, row + 2, 2 * row - 1, 2 * row + 1);
  const costs = Float32Array.of(1, 1, 1.4, 1.4, 2.1969, 2.1969, 2.1969, 2.1969);
  for (const direction of [1, -1]) {
    for (let at = direction > 0 ? 0 : cells.length - 1; at >= 0 && at < cells.length; at += direction) {
      const here = place(at);
      let least = cells[at] ? (padded[here] as number) : 0;
      for (let step = 0; least && step < offsets.length; step++) {
        least = Math.min(
          least,
          (padded[here - direction * (offsets[step] as number)] as number) + (costs[step] as number),
        );
      }
      padded[here] = least;
    }
  }
  return new Float32Array(cells.length).map((_, at) => padded[place(at)] as number);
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
