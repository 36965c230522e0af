/** Keeps the app's shell, so that it opens with no signal. It never sees visits or photographs. */
declare const BUILD: string;
const worker = self as unknown as ServiceWorkerGlobalScope;
const FILES = ["capture.js", "capture.css", "icon.svg", "manifest.json"];
const SHELL = ["/capture/", ...FILES.map((name) => `/static/capture/${name}`)];

async function install(): Promise<void> {
  const cache = await caches.open(BUILD);
  await cache.addAll(SHELL.map((url) => new Request(url, { cache: "reload" })));
  await worker.skipWaiting();
}

async function activate(): Promise<void> {
  for (const name of await caches.keys()) if (name !== BUILD) await caches.delete(name);
  await worker.clients.claim();
}

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(activate()));
worker.addEventListener("fetch", (event) => {
  const path = new URL(event.request.url).pathname;
  if (!SHELL.includes(path)) return;
  event.respondWith(caches.match(path, { ignoreVary: true }).then((kept) => kept ?? fetch(event.request)));
});
