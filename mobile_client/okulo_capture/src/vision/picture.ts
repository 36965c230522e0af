import { type Box, boxOf, type Field } from "./field";

type Layer = ImageBitmap | OffscreenCanvas;

function blank(width: number, height: number): OffscreenCanvasRenderingContext2D {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("Out of memory.");
  return context;
}

/** A decoded image, shrunk as the server shrinks one: by halves, then bilinearly. */
export class Picture {
  private readonly halves: Layer[];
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
    const [box, context] = [boxOf(field), blank(size, size)];
    // The server's mask joins the centres of whole pixels, and includes those on its outline.
    const centre = (share: number) => Math.round(share * size - 0.5) + 0.5;
    for (const [x, y] of field) context.lineTo(centre((x - box.left) / box.width), centre((y - box.top) / box.height));
    context.closePath();
    context.fill();
    context.lineWidth = 0.8;
    context.stroke();
    return this.paint(context, box).getImageData(0, 0, size, size);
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
    return this.paint(context, box);
  }

  /** Over whatever shape the canvas holds. */
  private paint(context: OffscreenCanvasRenderingContext2D, box: Box): OffscreenCanvasRenderingContext2D {
    const { width, height } = context.canvas;
    context.globalCompositeOperation = "source-atop";
    const level = Math.max(0, Math.floor(Math.log2(Math.min(box.width / width, box.height / height))));
    const [left, top, across, down] = [box.left, box.top, box.width, box.height].map((each) => each / 2 ** level) as [
      number,
      number,
      number,
      number,
    ];
    context.drawImage(this.halved(level), left, top, across, down, 0, 0, width, height);
    return context;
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
