import { boxOf, type Field } from "./field";
import { findLettering } from "./lettering";
import { Picture } from "./picture";

const WIDEST = 1600;
const LETTERING_SIZES = [1024, 400];
const BUDGET = 345_000;
const QUALITIES = [0.96, 0.94, 0.92, 0.89, 0.85];
// A browser's JPEG halves the colour resolution, which a small image can't spare. Its WebP at 1 loses nothing.
const MOST_PIXELS_LOSSLESS = 450_000;

/** The field alone, upright, so that nothing printed around it can come along. */
export function cutOut(picture: Picture, field: Field | null, turned: boolean): Picture {
  const box = field ? boxOf(field) : picture.whole;
  const scale = Math.min(1, WIDEST / Math.max(box.width, box.height));
  return new Picture(
    picture.draw(box, Math.ceil(box.width * scale), Math.ceil(box.height * scale), field, turned).canvas,
  );
}

/** A copy in which any lines of print are black. */
export function withoutLettering(retina: Picture): Picture {
  const { whole } = retina;
  const copy = retina.draw(whole, whole.width, whole.height);
  const longest = Math.max(whole.width, whole.height);
  for (const length of new Set(LETTERING_SIZES.map((each) => Math.min(each, longest)))) {
    const scale = (pixels: number) => Math.round((pixels * longest) / length);
    for (const { left, top, right, bottom } of findLettering(retina.thumbnail(whole, length))) {
      copy.fillRect(scale(left), scale(top), scale(right - left), scale(bottom - top));
    }
  }
  return new Picture(copy.canvas);
}

/** A new file, with no metadata, at the best quality that fits the budget. */
export async function encode({ bitmap, whole }: Picture): Promise<Blob> {
  const lossless = whole.width * whole.height <= MOST_PIXELS_LOSSLESS ? [{ type: "image/webp", quality: 1 }] : [];
  let file = new Blob();
  for (const format of [...lossless, ...QUALITIES.map((quality) => ({ type: "image/jpeg", quality }))]) {
    file = await (bitmap as OffscreenCanvas).convertToBlob(format);
    if (file.size <= BUDGET) break;
  }
  return file;
}
