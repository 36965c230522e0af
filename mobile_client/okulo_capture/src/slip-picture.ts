/** Draws a slip as a picture, for sharing. */
import encodeQR from "qr";

export interface Paragraph {
  text: string;
  bold?: boolean;
}

const WIDTH = 720;
const MARGIN = 40;
const LINE = 40;
const GAP = 14;
const MODULE = 8;

export const modulesOf = (address: string) => encodeQR(address, "raw", { border: 4 });

/** Breaks text between words, into lines that `fits` accepts. */
export function wrapped(text: string, fits: (line: string) => boolean): string[] {
  const lines: string[] = [];
  for (const word of text.split(/[ \n]+/)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && fits(longer)) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

export async function drawSlip(paragraphs: Paragraph[], address: string, fromRight: boolean): Promise<Blob> {
  const canvas = new OffscreenCanvas(WIDTH, 1);
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  const placed = [];
  let top = MARGIN;
  for (const { text, bold } of paragraphs) {
    const font = `${bold ? "bold " : ""}28px system-ui, sans-serif`;
    context.font = font;
    for (const line of wrapped(text, (each) => context.measureText(each).width <= WIDTH - 2 * MARGIN)) {
      placed.push({ line, font, top });
      top += LINE;
    }
    top += GAP;
  }
  const modules = modulesOf(address);
  const side = modules.length * MODULE;
  canvas.height = top + side;

  context.fillStyle = "#fff";
  context.fillRect(0, 0, WIDTH, canvas.height);
  context.fillStyle = "#000";
  context.textBaseline = "top";
  context.direction = fromRight ? "rtl" : "ltr";
  for (const each of placed) {
    context.font = each.font;
    context.fillText(each.line, fromRight ? WIDTH - MARGIN : MARGIN, each.top, WIDTH - 2 * MARGIN);
  }
  const left = (WIDTH - side) / 2;
  for (const [y, row] of modules.entries()) {
    for (const [x, isDark] of row.entries()) {
      if (isDark) context.fillRect(left + x * MODULE, top + y * MODULE, MODULE, MODULE);
    }
  }
  return canvas.convertToBlob();
}
