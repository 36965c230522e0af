/** Finds the retinal field by the steps of the server's `field.py`, which an ONNX graph can't express. */
import type { Picture } from "./picture";
import { convexHull, distanceToZero, floodFrom, type Grid, gridOf, morph, type Point } from "./pixels";

/** A convex outline, in the picture's pixels. */
export type Field = Point[];
export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

const SEARCH_SIZE = 256;
const THINNEST_PART = 0.3;
const BORDERLESS_FILL = 0.96;
const TOUCHING = 2;
const WHITE = 225;
const NEARLY_BLACK = 8;

export function boxOf(points: Point[]): Box {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const [left, top] = [Math.floor(Math.min(...xs) + 1e-6), Math.floor(Math.min(...ys) + 1e-6)];
  return {
    left,
    top,
    width: Math.ceil(Math.max(...xs) - 1e-6) - left,
    height: Math.ceil(Math.max(...ys) - 1e-6) - top,
  };
}

export const widthOf = (field: Field) => Math.max(boxOf(field).width, boxOf(field).height);

export function ellipseIn({ left, top, width, height }: Box): Field {
  return Array.from({ length: 96 }, (_, step): Point => {
    const angle = (2 * Math.PI * step) / 96;
    return [left + (width * (1 + Math.cos(angle))) / 2, top + (height * (1 + Math.sin(angle))) / 2];
  });
}

export function findField(picture: Picture): Field {
  const { whole } = picture;
  const rough = search(picture, whole);
  if (widthOf(rough) > 0.6 * Math.max(whole.width, whole.height)) return rough;
  // A small field's outline is coarse, so look again more closely.
  const [box, margin] = [boxOf(rough), Math.floor(widthOf(rough) / 8)];
  const [left, top] = [Math.max(0, box.left - margin), Math.max(0, box.top - margin)];
  const width = Math.min(whole.width, box.left + box.width + margin) - left;
  return search(picture, { left, top, width, height: Math.min(whole.height, box.top + box.height + margin) - top });
}

function search(picture: Picture, within: Box): Field {
  const body = withoutThinParts(foreground(picture.thumbnail(within, SEARCH_SIZE)));
  const hull = convexHull(body);
  if (body.cells.reduce((sum, cell) => sum + cell, 0) < 0.01 * body.cells.length) return ellipseIn(within);
  const { left, top, width, height } = boxOf(hull);
  if (Math.min(width, height) < 4) return ellipseIn(within);
  const span = (start: number, length: number, size: number): Point => {
    const from = start <= TOUCHING ? 0 : start;
    return [from, (start + length + 1 >= size - TOUCHING ? size : start + length + 1) - from];
  };
  const [[fromX, across], [fromY, down]] = [span(left, width, body.width), span(top, height, body.height)];
  const edges =
    areaOf(hull) > BORDERLESS_FILL * width * height
      ? ellipseIn({ left: fromX, top: fromY, width: across, height: down })
      : hull.map(([x, y]): Point => [fromX + ((x - left) * across) / width, fromY + ((y - top) * down) / height]);
  return edges.map(([x, y]) => [
    within.left + (x * within.width) / body.width,
    within.top + (y * within.height) / body.height,
  ]);
}

function areaOf(polygon: Point[]): number {
  const crossings = polygon.map(([x, y], index) => {
    const [nextX, nextY] = polygon[(index + 1) % polygon.length] as Point;
    return x * nextY - nextX * y;
  });
  return Math.abs(crossings.reduce((sum, each) => sum + each, 0)) / 2;
}

function foreground(image: ImageData): Grid {
  const channel = (at: number, offset: number) => image.data[4 * at + offset] as number;
  const brightest = gridOf(image, (at) => Math.max(channel(at, 0), channel(at, 1), channel(at, 2)));
  const darkest = gridOf(image, (at) => Math.min(channel(at, 0), channel(at, 1), channel(at, 2)));
  const surround = padding(darkest, brightest);
  const levels = brightest.cells.map((level, at) => (surround?.cells[at] ? 0 : level));
  const sorted = levels.slice().sort();
  const [low, peak] = [0.02, 0.98].map((share) => sorted[Math.floor(share * sorted.length)]) as [number, number];
  const floor = Math.min(low, 0.25 * peak, 40);
  const least = floor + Math.min(12, Math.max(3, 0.07 * (peak - floor)));
  const lit = morph(
    morph(
      gridOf(image, (at) => Number((levels[at] as number) > least)),
      0,
    ),
    1,
  );
  const { width, height } = image;
  const edge = [
    ...Array.from({ length: width }, (_, x) => [x, width * (height - 1) + x]),
    ...Array.from({ length: height }, (_, y) => [y * width, (y + 1) * width - 1]),
  ].flat();
  const outside = floodFrom(
    edge,
    gridOf(image, (at) => 1 - (lit.cells[at] as number)),
  );
  return gridOf(image, (at) => 1 - (outside.cells[at] as number));
}

/** The flat white or grey that most corners share. */
function padding(darkest: Grid, brightest: Grid): Grid | null {
  const { width, cells } = brightest;
  const corners = [0, width - 1, cells.length - width, cells.length - 1];
  const [, second, third] = Uint8Array.from(corners, (at) => cells[at] as number).sort();
  const level = Math.floor(((second as number) + (third as number)) / 2);
  if (level < NEARLY_BLACK) return null;
  const flat = gridOf(brightest, (at) => {
    const [low, high] = [darkest.cells[at] as number, cells[at] as number];
    return Number(level > WHITE ? low > WHITE : low >= level - 4 && high <= level + 4);
  });
  return corners.filter((at) => flat.cells[at]).length < 3 ? null : morph(floodFrom(corners, flat), 1);
}

function withoutThinParts(lit: Grid): Grid {
  const depth = distanceToZero(lit);
  const radius =
    THINNEST_PART *
    Math.min(
      depth.reduce((a, b) => Math.max(a, b)),
      Math.min(lit.width, lit.height) / 2,
    );
  const reach = distanceToZero(gridOf(lit, (at) => Number((depth[at] as number) <= radius)));
  return gridOf(lit, (at) => Number((reach[at] as number) <= radius + 1 && lit.cells[at]));
}
