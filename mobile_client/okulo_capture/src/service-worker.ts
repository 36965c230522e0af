/** Keeps the app's shell, so that it opens with no signal. It never sees visits or photographs. */
declare const BUILD: string;
declare const FILES: string[];
declare const RUNTIME: string;
const WASM = `/static/capture/${RUNTIME}.wasm`;
const worker = self as unknown as ServiceWorkerGlobalScope;
const CACHE = `okulo-shell-${BUILD}`;
const SHELL = [
  "/capture/",
  "/capture/vision.js",
  `/capture/${RUNTIME}.mjs`,
  ...FILES.map((name) => `/static/capture/${name}`),
];

/** A version is used only once all of it is here, with the runtime that it needs if the phone had one before. */
async function install(): Promise<void> {
  const models = await caches.open("okulo-models");
  if ((await models.keys()).length && !(await models.match(WASM))) await models.add(WASM);
  await (await caches.open(CACHE)).addAll(SHELL.map((url) => new Request(url, { cache: "reload" })));
  await worker.skipWaiting();
}

async function activate(): Promise<void> {
  for (const name of await caches.keys())
    if (name.startsWith("okulo-shell") && name !== CACHE) await caches.delete(name);
  await worker.clients.claim();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("fetch", (event) => {
  const path = new URL(event.request.url).pathname;
  if (!SHELL.includes(path)) return;
  event.respondWith(
    caches.match(path, { cacheName: CACHE, ignoreVary: true }).then((kept) => kept ?? fetch(event.request)),
  );
});
