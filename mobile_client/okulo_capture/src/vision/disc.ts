/** Through a hand-held lens the retina is a small orange disc, among the lens's rim, skin and the room. */
import { ellipseIn, type Field } from "./field";
import type { Picture } from "./picture";
import { type Grid, gridOf } from "./pixels";

type Circle = [x: number, y: number, radius: number];

const SEARCH_SIZE = 320;
const DIRECTIONS = Array.from(
  { length: 20 },
  (_, step) => [Math.cos((step * Math.PI) / 10), Math.sin((step * Math.PI) / 10)] as const,
);
// A little is given up at the rim, so that no skin is kept.
const KEPT = 0.98;

export function findDisc(picture: Picture): Field {
  const image = picture.thumbnail(picture.whole, SEARCH_SIZE);
  const redness = gridOf(image, (at) =>
    Math.max(0, (image.data[4 * at] as number) - (image.data[4 * at + 2] as number)),
  );
  const rough = best(redness, everywhere(image), 0.14);
  const [x, y, radius] = best(redness, around(rough), 0.04).map(
    (each) => (each * picture.whole.width) / image.width,
  ) as Circle;
  const { width, height } = picture.whole;
  const outline = ellipseIn({
    left: x - KEPT * radius,
    top: y - KEPT * radius,
    width: 2 * KEPT * radius,
    height: 2 * KEPT * radius,
  });
  return outline.map(([atX, atY]) => [Math.min(width, Math.max(0, atX)), Math.min(height, Math.max(0, atY))]);
}

function* everywhere({ width, height }: ImageData): Generator<Circle> {
  const shorter = Math.min(width, height);
  for (let radius = Math.max(8, shorter / 14); radius < 0.6 * shorter; radius *= 1.12) {
    const [step, margin] = [radius / 7, 0.7 * radius];
    for (let y = margin; y < height - margin; y += step) {
      for (let x = margin; x < width - margin; x += step) yield [x, y, radius];
    }
  }
}

function* around([x, y, radius]: Circle): Generator<Circle> {
  const nudges = Array.from({ length: 15 }, (_, step) => ((step - 7) * radius) / 50);
  for (const dx of nudges) for (const dy of nudges) for (const more of nudges) yield [x + dx, y + dy, radius + more];
}

/** The circle that is redder just inside than just outside, and evenly so all the way round. */
function best({ width, height, cells }: Grid, circles: Iterable<Circle>, gap: number): Circle {
  const at = (x: number, y: number) =>
    x >= 0 && y >= 0 && x < width && y < height ? (cells[Math.floor(y) * width + Math.floor(x)] as number) : 0;
  let [found, most]: [Circle, number] = [[width / 2, height / 2, Math.min(width, height) / 2], -Infinity];
  for (const circle of circles) {
    const [x, y, radius] = circle;
    const [inner, outer] = [radius * (1 - gap), radius * (1 + gap)];
    let [sum, squares] = [0, 0];
    for (const [dx, dy] of DIRECTIONS) {
      const step = at(x + dx * inner, y + dy * inner) - at(x + dx * outer, y + dy * outer);
      sum += step;
      squares += step * step;
    }
    const mean = sum / DIRECTIONS.length;
    const merit = mean - 0.5 * Math.sqrt(Math.max(0, squares / DIRECTIONS.length - mean * mean));
    if (merit > most) [found, most] = [circle, merit];
  }
  return found;
}
