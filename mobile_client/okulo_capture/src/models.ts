/** The models and their runtime: fetched once, kept for offline use, and handed to the vision worker. */
import { request } from "./api";
import { sha256 } from "./seal";
import type { Manifest, Session } from "./types";
import { restartVision, vision } from "./vision/client";

declare const RUNTIME: string;
const WASM = `/static/capture/${RUNTIME}.wasm`;
const CACHE = "okulo-models";
const PATIENCE = 30 * 60_000;
const LONGEST_START = 30_000;

export const models = { ready: false };
let loaded = "";
let loading = Promise.resolve();
let fetching: Promise<void> | undefined;

const pathOf = (manifest: Manifest) => `models/${manifest.sha256}/`;
/** A grader that needs steps outside its graph can run only on the server. */
const wanted = ({ models: { gate, grader } }: Session) => (grader.enhancement.length ? [gate] : [gate, grader]);
const urlsFor = (session: Session) => [WASM, ...wanted(session).map((each) => `/api/v1/${pathOf(each)}`)];

/** Says whether all the files were there. */
async function start(session: Session, oneThread: boolean): Promise<boolean> {
  const cache = await caches.open(CACHE);
  const [runtime, gate, grader] = await Promise.all(
    urlsFor(session).map(async (url) => (await cache.match(url))?.arrayBuffer()),
  );
  if (!runtime || !gate || (wanted(session).length > 1 && !grader)) return false;
  await vision("load", session.models, runtime, gate, grader, oneThread);
  return true;
}

/** Starts the models that are on the phone. It never uses the network, so a photograph can wait for it. */
export function loadModels(session: Session): Promise<void> {
  const described = JSON.stringify(session.models);
  loading = loading.then(async () => {
    if (loaded === described) return;
    // Firefox sometimes never finishes starting them, and every photograph would wait behind that.
    const watchdog = loaded ? undefined : setTimeout(restartVision, LONGEST_START);
    const starting = start(session, false).finally(() => clearTimeout(watchdog));
    if (!(await starting.catch(() => start(session, true)))) return;
    loaded = described;
    models.ready = true;
  });
  loading = loading.catch(() => {});
  return loading;
}

export function prepareModels(session: Session): Promise<void> {
  fetching ??= fetchMissing(session)
    .catch(() => {})
    .finally(() => (fetching = undefined));
  return fetching.then(() => loadModels(session));
}

async function fetchMissing(session: Session): Promise<void> {
  const [cache, urls] = [await caches.open(CACHE), urlsFor(session)];
  if (!(await cache.match(WASM))) await cache.add(WASM);
  for (const manifest of wanted(session)) {
    if (await cache.match(`/api/v1/${pathOf(manifest)}`)) continue;
    const response = await request("GET", pathOf(manifest), session.token, undefined, PATIENCE);
    const weights = new Uint8Array(await response.arrayBuffer());
    if ((await sha256(weights)) !== manifest.sha256) return;
    await cache.put(`/api/v1/${pathOf(manifest)}`, new Response(weights));
  }
  for (const kept of await cache.keys()) if (!urls.includes(new URL(kept.url).pathname)) await cache.delete(kept);
}
