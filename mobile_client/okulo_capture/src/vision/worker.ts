/** Everything that touches pixels runs here, so the screen never freezes. */
import type { Models, Verdict } from "../types";
import { adviceOn, BestFrame, type Guidance, meritOf } from "./best-frame";
import { findDisc } from "./disc";
import { type Field, findField, widthOf } from "./field";
import { Networks } from "./networks";
import { Picture } from "./picture";
import { sharpness } from "./pixels";
import { cutOut, encode, withoutLettering } from "./upload";
import { judge, judgeQuality } from "./verdict";

type Frame = ReturnType<typeof look>;

const release = ({ whole }: Frame) => whole.close();

let networks: Networks | undefined;
let frames = new BestFrame(release);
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
async function verdictOn({ whole, retina }: Frame): Promise<Verdict | null> {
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
  async load(
    models: Models,
    runtime: ArrayBuffer,
    gate: ArrayBuffer,
    grader: ArrayBuffer | undefined,
    oneThread = false,
  ) {
    const old = networks;
    networks = await Networks.start(models, runtime, gate, grader, oneThread);
    await old?.release();
  },

  async examine(source: Blob | ImageBitmap, lensAdapter: boolean) {
    return verdictOn(look(source instanceof Blob ? await createImageBitmap(source) : source, lensAdapter));
  },

  startFrames(keptFor: number) {
    frames.drop();
    frames = new BestFrame(release, keptFor);
  },

  /** Keeps a frame only if it is the best so far, and says what to change. */
  async offerFrame(bitmap: ImageBitmap, lensAdapter: boolean): Promise<Guidance | undefined> {
    const frame = look(bitmap, lensAdapter);
    const { field } = findField(frame.retina);
    const quality = networks && (await qualityOf(frame.retina, field, networks));
    const advice = quality && adviceOn(quality);
    const merit = meritOf(quality, sharpness(frame.retina.square(field, 256)));
    frames.offer({ frame, merit, isGood: advice === "good", at: performance.now() });
    return advice && { advice, quality: quality.p_gradable, hasGoodFrame: frames.isGood };
  },

  examineBestFrame: () => verdictOn(frames.take()),

  dropFrames: () => frames.drop(),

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
