import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { po } from "gettext-parser";
import { build } from "vite";

const dashboard = "frontend/okulo_dashboard";
const capture = "mobile_client/okulo_capture";

function bundle(entry, name, outDir, { publicDir = false, define = {}, emptyOutDir = false } = {}) {
  const output = { entryFileNames: `${name}.js`, chunkFileNames: "[name].js", assetFileNames: `${name}[extname]` };
  const options = { outDir, emptyOutDir, modulePreload: false, rolldownOptions: { input: entry, output } };
  // This build of ONNX Runtime leaves its WebAssembly as files of their own, for the service worker to keep.
  const resolve = { conditions: ["onnxruntime-web-use-extern-wasm", "module", "browser", "production"] };
  const base = outDir.replace(/.*\/static\//, "/static/");
  return build({ configFile: false, logLevel: "warn", base: `${base}/`, publicDir, define, resolve, build: options });
}

/** The phone carries only the translations of sentences that stand in its own source. */
function phoneCatalogue(language) {
  const names = readdirSync(`${capture}/src`, { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  const source = names.map((name) => readFileSync(`${capture}/src/${name}`)).join();
  const entries = po.parse(readFileSync(`platform/okulo/locale/${language}/LC_MESSAGES/django.po`)).translations[""];
  const used = Object.values(entries).filter(
    ({ msgid, msgstr }) => msgid && msgstr[0] && source.includes(JSON.stringify(msgid)),
  );
  return [language, Object.fromEntries(used.map(({ msgid, msgstr }) => [msgid, msgstr[0]]))];
}

const pages = `${dashboard}/static/dashboard`;
await bundle(`${dashboard}/src/main.ts`, "dashboard", pages, { emptyOutDir: true });
await bundle(`${dashboard}/src/room/main.ts`, "room", pages);

const station = "frontend/okulo_station";
await bundle(`${station}/src/main.ts`, "station", `${station}/static/station`, { emptyOutDir: true });
copyFileSync(`${capture}/public/icon.svg`, `${station}/static/station/icon.svg`);

const shell = `${capture}/static/capture`;
const runtime = `runtime-${JSON.parse(readFileSync("node_modules/onnxruntime-web/package.json")).version}`;
const catalogues = Object.fromEntries(readdirSync("platform/okulo/locale").map(phoneCatalogue));
const define = { RUNTIME: JSON.stringify(runtime), CATALOGUES: JSON.stringify(catalogues) };
await bundle(`${capture}/src/main.tsx`, "capture", shell, {
  publicDir: `${capture}/public`,
  emptyOutDir: true,
  define,
});
await bundle(`${capture}/src/vision/worker.ts`, "vision", shell, { define });
for (const kind of ["mjs", "wasm"]) {
  copyFileSync(`node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.${kind}`, `${shell}/${runtime}.${kind}`);
}

// Phones fetch a new shell only when the service worker's text changes.
const files = readdirSync(shell).filter((name) => !name.startsWith(runtime));
const digest = createHash("sha256").update(readFileSync(`${capture}/templates/capture/index.html`));
for (const name of files) digest.update(readFileSync(`${shell}/${name}`));
Object.assign(define, {
  BUILD: JSON.stringify(digest.digest("hex")),
  FILES: JSON.stringify(files.filter((name) => name !== "vision.js")),
});
await bundle(`${capture}/src/service-worker.ts`, "service-worker", shell, { define });

for (const folder of [pages, shell]) {
  for (const name of readdirSync(folder)) {
    writeFileSync(`${folder}/${name}.gz`, gzipSync(readFileSync(`${folder}/${name}`)));
  }
}
