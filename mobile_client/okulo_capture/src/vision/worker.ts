/** Everything that touches pixels runs here, so the screen never freezes. */
import type { Models, Verdict } from "../types";
import { findDisc } from "./disc";
import { type Field, findField, widthOf } from "./field";
import { Networks } from "./networks";
import { Picture } from "./picture";
import { sharpness } from "./pixels";
import { cutOut, encode, withoutLettering } from "./upload";
import { judge, judgeQuality } from "./verdict";

let networks: Networks | undefined;
let best: { whole: Picture; retina: Picture; merit: number } | undefined;
let toSend: Picture | undefined;

function look(bitmap: ImageBitmap, lensAdapter: boolean) {
  const whole = new Picture(bitmap);
  if (lensAdapter) return { whole, retina: cutOut(whole, findDisc(whole), true) };
  const { field, mayBeLettered } = findField(whole);
  const retina = cutOut(whole, field, false);
  return { whole, retina: mayBeLettered ? withoutLettering(retina) : retina };
}

async function qualityOf(retina: Picture, field: Field, using: Networks) {
  const scores = await using.run("gate", (size) => retina.square(field, size));
  return judgeQuality(scores ?? {}, using.models, widthOf(field));
}

/** Judges what would be sent, and finds the field in it afresh as the server will, so that the two agree. */
async function verdictOn({ whole, retina }: ReturnType<typeof look>): Promise<Verdict | null> {
  const { field } = findField(retina);
  const quality = networks && (await qualityOf(retina, field, networks));
  // A B-scan has no round field. With no gate to ask, a grey picture may be one.
  toSend = (quality ? quality.modality === "oct" : whole.isGrey()) ? cutOut(whole, null, false) : retina;
  whole.close();
  if (!networks || !quality) return null;
  const scores =
    quality.modality === "fundus" ? await networks.run("grader", (size) => retina.square(field, size)) : undefined;
  return judge(quality, scores, networks.models);
}

const calls = {
  async load(models: Models, runtime: ArrayBuffer, gate: ArrayBuffer, grader: ArrayBuffer | undefined) {
    const old = networks;
    networks = await Networks.start(models, runtime, gate, grader);
    await old?.release();
  },

  async examine(source: Blob | ImageBitmap, lensAdapter: boolean) {
    return verdictOn(look(source instanceof Blob ? await createImageBitmap(source) : source, lensAdapter));
  },

  /** Keeps a video's frame only if it is the best so far. The gate decides, and sharpness settles near ties. */
  async offerFrame(frame: ImageBitmap, lensAdapter: boolean, isFirst: boolean) {
    const { whole, retina } = look(frame, lensAdapter);
    const { field } = findField(retina);
    const gradable = networks ? (await qualityOf(retina, field, networks)).p_gradable : 1;
    const merit = (gradable + 0.01) ** 2 * Math.sqrt(sharpness(retina.square(field, 256)));
    if (best && !isFirst && best.merit >= merit) return whole.close();
    best?.whole.close();
    best = { whole, retina, merit };
  },

  examineBestFrame() {
    const chosen = best as NonNullable<typeof best>;
    best = undefined;
    return verdictOn(chosen);
  },

  /** The last picture as it is to be sent. It is then dropped from memory. */
  anonymised() {
    const picture = toSend as Picture;
    toSend = undefined;
    return encode(picture);
  },
};
export type Calls = typeof calls;

addEventListener("message", async ({ data }: MessageEvent<{ name: keyof Calls; given: never[] }>) => {
  try {
    postMessage({ answer: await (calls[data.name] as (...given: never[]) => unknown)(...data.given) });
  } catch (error) {
    postMessage({ error: `${error}` });
  }
});
