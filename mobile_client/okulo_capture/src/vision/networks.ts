import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import type { Models } from "../types";

declare const RUNTIME: string;
const MOST_THREADS = 4;

type Role = "gate" | "grader";
export type Scores = Record<string, number>;

/** The server's own ONNX files. Masking and enhancement are inside their graphs. */
export class Networks {
  private constructor(
    readonly models: Models,
    private readonly sessions: Record<Role, InferenceSession | undefined>,
  ) {}

  static async start(
    models: Models,
    runtime: ArrayBuffer,
    gate: ArrayBuffer,
    grader?: ArrayBuffer,
    oneThread = false,
  ): Promise<Networks> {
    env.wasm.wasmBinary = runtime;
    env.wasm.wasmPaths = { mjs: `/capture/${RUNTIME}.mjs` };
    env.wasm.numThreads = crossOriginIsolated && !oneThread ? Math.min(MOST_THREADS, navigator.hardwareConcurrency) : 1;
    const open = (weights?: ArrayBuffer) => weights && InferenceSession.create(new Uint8Array(weights));
    const networks = new Networks(models, { gate: await open(gate), grader: await open(grader) });
    // A first run is slow, and is better spent before anyone is waiting.
    for (const role of ["gate", "grader"] as const) await networks.run(role, (size) => new ImageData(size, size));
    return networks;
  }

  async run(role: Role, square: (size: number) => ImageData): Promise<Scores | undefined> {
    const { size, outputs } = this.models[role];
    const pixels = () => new Tensor("uint8", new Uint8Array(square(size).data.buffer), [1, size, size, 4]);
    const values = (await this.sessions[role]?.run({ pixels: pixels() }))?.probabilities?.data as
      | Float32Array
      | undefined;
    if (values?.some(Number.isNaN)) throw new Error("A probability is not a number.");
    return values && Object.fromEntries(outputs.map((name, index) => [name, values[index] ?? 0]));
  }

  async release(): Promise<void> {
    for (const session of Object.values(this.sessions)) await session?.release();
  }
}
