import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { build } from "vite";

const dashboard = "frontend/okulo_dashboard";
const capture = "mobile_client/okulo_capture";

function bundle(entry, name, outDir, { publicDir = false, define = {}, emptyOutDir = true } = {}) {
  const output = { entryFileNames: `${name}.js`, assetFileNames: `${name}[extname]` };
  const options = { outDir, emptyOutDir, modulePreload: false, rolldownOptions: { input: entry, output } };
  return build({ configFile: false, logLevel: "warn", publicDir, define, build: options });
}

await bundle(`${dashboard}/src/main.ts`, "dashboard", `${dashboard}/static/dashboard`);

const shell = `${capture}/static/capture`;
await bundle(`${capture}/src/main.ts`, "capture", shell, { publicDir: `${capture}/public` });
// Phones fetch a new shell only when the service worker's text changes.
const digest = createHash("sha256");
for (const file of [`${shell}/capture.js`, `${shell}/capture.css`, `${capture}/templates/capture/index.html`]) {
  digest.update(readFileSync(file));
}
const define = { BUILD: JSON.stringify(digest.digest("hex")) };
await bundle(`${capture}/src/service-worker.ts`, "service-worker", shell, { define, emptyOutDir: false });
