import { type Box, boxOf, type Field } from "./field";
import { maskOf, stretch } from "./square";

type Layer = ImageBitmap | OffscreenCanvas;
// The server decodes a JPEG at the smallest halving that is this large, and only then crops it.
const DECODED_SIZE = 512;

function blank(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("Out of memory.");
  return context;
}

/** A decoded image, shrunk as the server shrinks one: by halves, then bilinearly. */
export class Picture {
  private readonly halves: Layer[];
  /** The gate and the grading model start from the same pixels, which are slow to read out of a canvas. */
  private cropped: { key: string; pixels: ImageData } | undefined;
  readonly whole: Box;

  constructor(readonly bitmap: Layer) {
    this.halves = [bitmap];
    this.whole = { left: 0, top: 0, width: bitmap.width, height: bitmap.height };
  }

  close(): void {
    if (this.bitmap instanceof ImageBitmap) this.bitmap.close();
  }

  /** The box on black, with its longer side made the given length. */
  thumbnail(box: Box, length: number): ImageData {
    const scale = length / Math.max(box.width, box.height);
    const [width, height] = [Math.max(2, Math.round(box.width * scale)), Math.max(2, Math.round(box.height * scale))];
    if (scale > 1 / 4) return this.draw(box, width, height).getImageData(0, 0, width, height);
    // Four samples a pixel show an outline well enough, and spare halving the whole of a large picture.
    const sampled = blank(2 * width, 2 * height);
    sampled.drawImage(this.bitmap, box.left, box.top, box.width, box.height, 0, 0, 2 * width, 2 * height);
    const smaller = new Picture(sampled.canvas);
    return smaller.thumbnail(smaller.whole, length);
  }

  /** The field's box stretched to a square, and transparent outside the field. */
  square(field: Field, size: number): ImageData {
    const box = boxOf(field);
    const square = maskOf(
      field.map(([x, y]) => [(x - box.left) / box.width, (y - box.top) / box.height]),
      size,
    );
    const { layer, part } = this.nearest(box, Math.max(size, DECODED_SIZE), Math.max(size, DECODED_SIZE));
    const { left, top, width, height } = boxOf([
      [part.left, part.top],
      [part.left + part.width, part.top + part.height],
    ]);
    const key = [layer.width, left, top, width, height].join();
    if (this.cropped?.key !== key) {
      const onBlack = new Picture(layer).draw({ left, top, width, height }, width, height);
      this.cropped = { key, pixels: onBlack.getImageData(0, 0, width, height) };
    }
    stretch(this.cropped.pixels, square);
    return square;
  }

  isGrey(): boolean {
    const { data } = this.thumbnail(this.whole, 32);
    return data.every((value, at) => at % 4 !== 0 || Math.abs(value - (data[at + 2] ?? 0)) < 8);
  }

  draw(
    box: Box,
    width: number,
    height: number,
    field?: Field | null,
    turned = false,
  ): OffscreenCanvasRenderingContext2D {
    const context = blank(width, height);
    if (turned) context.setTransform(-1, 0, 0, -1, width, height);
    context.beginPath();
    if (!field) context.rect(0, 0, width, height);
    for (const [x, y] of field ?? [])
      context.lineTo(((x - box.left) * width) / box.width, ((y - box.top) * height) / box.height);
    context.fill();
    context.globalCompositeOperation = "source-atop";
    const { layer, part } = this.nearest(box, width, height);
    context.drawImage(layer, part.left, part.top, part.width, part.height, 0, 0, width, height);
    return context;
  }

  /** The smallest halving in which the box is still as large as wanted, and where the box lies in it. */
  private nearest(box: Box, width: number, height: number): { layer: Layer; part: Box } {
    const level = Math.max(0, Math.floor(Math.log2(Math.min(box.width / width, box.height / height))));
    const scale = 2 ** -level;
    const part = { left: box.left * scale, top: box.top * scale, width: box.width * scale, height: box.height * scale };
    return { layer: this.halved(level), part };
  }

  private halved(level: number): Layer {
    let layer = this.halves[level];
    if (!layer) {
      const larger = this.halved(level - 1);
      const context = blank(Math.ceil(larger.width / 2), Math.ceil(larger.height / 2));
      context.drawImage(larger, 0, 0, larger.width / 2, larger.height / 2);
      layer = this.halves[level] = context.canvas;
    }
    return layer;
  }
}
