import { boxOf, type Field } from "./field";
import { Picture } from "./picture";

const WIDEST = 1600;
const BUDGET = 345_000;
// Only at 1 does a browser keep full colour resolution, which a small image can't spare.
const QUALITIES = [1, 0.96, 0.94, 0.92, 0.89, 0.85];
const MOST_PIXELS_AT_FULL_QUALITY = 700_000;

/** The field alone, upright, so that nothing printed around it can come along. */
export function cutOut(picture: Picture, field: Field | null, turned: boolean): Picture {
  const box = field ? boxOf(field) : picture.whole;
  const scale = Math.min(1, WIDEST / Math.max(box.width, box.height));
  return new Picture(
    picture.draw(box, Math.ceil(box.width * scale), Math.ceil(box.height * scale), field, turned).canvas,
  );
}

/** A new JPEG, with no metadata, and black wherever the picture is transparent. */
export async function encode({ bitmap, whole }: Picture): Promise<Blob> {
  let file = new Blob();
  for (const quality of QUALITIES.slice(Number(whole.width * whole.height > MOST_PIXELS_AT_FULL_QUALITY))) {
    file = await (bitmap as OffscreenCanvas).convertToBlob({ type: "image/jpeg", quality });
    if (file.size <= BUDGET) break;
  }
  return file;
}
