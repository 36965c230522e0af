import type { Calls } from "./worker";

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

let abandon: ((error: Error) => void) | undefined;

/** Ends a worker that has stopped answering, and fails its present call. The next call starts another. */
export function restartVision(): void {
  worker?.terminate();
  worker = undefined;
  abandon?.(new Error("The vision worker did not answer."));
}

/** Calls the vision worker. Calls run one after another, since each may build on the last. */
export function vision<Name extends keyof Calls>(name: Name, ...given: Parameters<Calls[Name]>) {
  const run = () =>
    new Promise<Awaited<ReturnType<Calls[Name]>>>((resolve, reject) => {
      abandon = reject;
      worker ??= new Worker("/capture/vision.js", { type: "module" });
      worker.onmessage = ({ data }) => ("error" in data ? reject(new Error(data.error)) : resolve(data.answer));
      worker.onerror = (event) => {
        worker = undefined;
        reject(new Error(event.message));
      };
      const moved = given.filter((each) => each instanceof ArrayBuffer || each instanceof ImageBitmap);
      worker.postMessage({ name, given }, moved);
    });
  const answer = queue.then(run, run);
  queue = answer;
  return answer;
}
