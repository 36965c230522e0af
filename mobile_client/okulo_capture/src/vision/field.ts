/** Finds the retinal field by the steps of the server's `field.py`, which an ONNX graph can't express. */
import type { Picture } from "./picture";
import {
  above,
  convexHull,
  countOf,
  countOfBoth,
  distanceToZero,
  either,
  enclosingCircle,
  filled,
  floodFrom,
  type Grid,
  gridOf,
  grown,
  inverse,
  morph,
  type Point,
  percentiles,
  ROUND,
  SQUARE,
  without,
} from "./pixels";

/** A convex outline, in the picture's pixels. */
export type Field = Point[];
export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Found {
  field: Field;
  mayBeLettered: boolean;
}

const SEARCH_SIZE = 256;
const PADDED_SEARCH_SIZE = 640;
const PADDED_MARGIN = 0.3;
const THINNEST_PART = 0.3;
const CORNERED_FILL = 0.9;
const TOUCHING = 2;
const WHITE = 225;
const NEARLY_BLACK = 8;
const FAINTEST = 3;
const UNSHADOWED_RIM = 0.95;
const CIRCLED_RIM = 0.25;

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

function cornersOf({ left, top, width, height }: Box): Field {
  return [
    [left, top],
    [left + width, top],
    [left + width, top + height],
    [left, top + height],
  ];
}

/** Finds all of the retina, whatever its shape. Where no border shows, that is the whole frame. */
export function findField(picture: Picture): Found {
  const { whole } = picture;
  const rough = search(picture, whole);
  if (widthOf(rough.field) > 0.6 * Math.max(whole.width, whole.height)) return rough;
  // A small field's outline is coarse, so look again more closely.
  const [box, margin] = [boxOf(rough.field), Math.floor(widthOf(rough.field) / 8)];
  const [left, top] = [Math.max(0, box.left - margin), Math.max(0, box.top - margin)];
  const width = Math.min(whole.width, box.left + box.width + margin) - left;
  return search(picture, { left, top, width, height: Math.min(whole.height, box.top + box.height + margin) - top });
}

function search(picture: Picture, within: Box): Found {
  const coarse = levelsOf(picture.thumbnail(within, SEARCH_SIZE));
  const { levels, black } = coarse.isPadded ? levelsOf(picture.thumbnail(within, PADDED_SEARCH_SIZE)) : coarse;
  const [dimmest, peak] = percentiles(levels, 2, 98) as [number, number];
  const floor = Math.min(dimmest, 0.25 * peak, 40);
  const least = floor + Math.min(12, Math.max(FAINTEST, 0.07 * (peak - floor)));
  const bright = hullOf(above(levels, least));
  if (!bright) return { field: cornersOf(within), mayBeLettered: true };
  const inside = filled(levels, bright);
  const shadow = shadowOf(levels, bright, inside, black + FAINTEST, least);
  const hull = (shadow && hullOf(either(shadow, inside))) ?? bright;
  const { left, top, width, height } = boxOf(hull);
  const margin = coarse.isPadded ? PADDED_MARGIN : 0;
  const span = (start: number, length: number, size: number): Point => {
    const from = start <= TOUCHING ? 0 : start - margin;
    return [from, (start + length + 1 >= size - TOUCHING ? size : start + length + 1 + margin) - from];
  };
  const [[fromX, across], [fromY, down]] = [span(left, width, levels.width), span(top, height, levels.height)];
  const field = hull.map(
    ([x, y]): Point => [
      within.left + ((fromX + ((x - left) * across) / width) * within.width) / levels.width,
      within.top + ((fromY + ((y - top) * down) / height) * within.height) / levels.height,
    ],
  );
  return { field, mayBeLettered: isCornered(hull) || hasMarksBeside(inside, above(levels, 2 * least + 20)) };
}

/** The convex outline of what is bright and broad, if there is enough of it. */
function hullOf(bright: Grid): Point[] | null {
  const lit = withoutHoles(morph(morph(bright, 0), 1));
  const body = withoutThinParts(lit, ROUND);
  if (countOf(body) < 0.01 * body.cells.length) return null;
  const hull = convexHull(body);
  if (Math.min(boxOf(hull).width, boxOf(hull).height) < 4) return null;
  // A disc rounds off a rectangle's corners, which a square keeps.
  return isCornered(hull) ? convexHull(either(body, withoutThinParts(lit, SQUARE))) : hull;
}

const isCornered = (hull: Point[]) => areaOf(hull) > CORNERED_FILL * boxOf(hull).width * boxOf(hull).height;

/** Finds retina that is too dim for the first search. Beyond a sharp rim's circle, dim light is only glow. */
function shadowOf(levels: Grid, hull: Point[], inside: Grid, faintest: number, least: number): Grid | null {
  const rim = without(grown(inside, 1), inside);
  const sharp = countOfBoth(rim, grown(above(levels, 2 * least), 3));
  if (sharp >= UNSHADOWED_RIM * countOf(rim)) return null;
  const shadow = above(levels, faintest);
  if (sharp <= CIRCLED_RIM * countOf(rim)) return shadow;
  const { x, y, radius } = enclosingCircle(hull);
  for (let row = 0, at = 0; row < levels.height; row++) {
    for (let column = 0; column < levels.width; column++, at++) {
      if ((column - x) ** 2 + (row - y) ** 2 > radius ** 2) shadow.cells[at] = 0;
    }
  }
  return shadow;
}

/** A name that starts on the surround may run on over the retina. A camera's notch lies nearer than this. */
function hasMarksBeside(inside: Grid, bright: Grid): boolean {
  const near = grown(inside, 7);
  const marks = without(bright, near);
  return countOf(marks) > 0 && countOfBoth(marks, grown(near, 9)) > 0;
}

function areaOf(polygon: Point[]): number {
  const crossings = polygon.map(([x, y], index) => {
    const [nextX, nextY] = polygon[(index + 1) % polygon.length] as Point;
    return x * nextY - nextX * y;
  });
  return Math.abs(crossings.reduce((sum, each) => sum + each, 0)) / 2;
}

/** Returns each pixel's brightness, that of a colourless surround, and whether there is padding. */
function levelsOf(image: ImageData): { levels: Grid; black: number; isPadded: boolean } {
  const { width, height, data } = image;
  const brightest = { width, height, cells: new Uint8Array(width * height) };
  const darkest = { width, height, cells: new Uint8Array(width * height) };
  for (let at = 0; at < width * height; at++) {
    const red = data[4 * at] as number;
    const green = data[4 * at + 1] as number;
    const blue = data[4 * at + 2] as number;
    brightest.cells[at] = Math.max(red, green, blue);
    darkest.cells[at] = Math.min(red, green, blue);
  }
  const surround = padding(darkest, brightest);
  return {
    levels: surround ? without(brightest, surround) : brightest,
    black: percentiles(darkest, 2)[0] as number,
    isPadded: surround !== null,
  };
}

function withoutHoles(lit: Grid): Grid {
  const { width, height } = lit;
  const edge = [
    ...Array.from({ length: width }, (_, x) => [x, width * (height - 1) + x]),
    ...Array.from({ length: height }, (_, y) => [y * width, (y + 1) * width - 1]),
  ].flat();
  return inverse(floodFrom(edge, inverse(lit)));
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

function withoutThinParts(lit: Grid, metric: typeof ROUND): Grid {
  const depth = distanceToZero(lit, metric);
  let deepest = 0;
  for (let at = 0; at < depth.length; at++) if ((depth[at] as number) > deepest) deepest = depth[at] as number;
  const radius = THINNEST_PART * Math.min(deepest, Math.min(lit.width, lit.height) / 2);
  const reach = distanceToZero(noFurtherThan(lit, depth, radius), metric);
  return without(lit, inverse(noFurtherThan(lit, reach, radius + 1)));
}

function noFurtherThan({ width, height }: Grid, distances: Float32Array, limit: number): Grid {
  const cells = new Uint8Array(distances.length);
  for (let at = 0; at < cells.length; at++) cells[at] = (distances[at] as number) <= limit ? 1 : 0;
  return { width, height, cells };
}
