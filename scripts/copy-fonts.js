// Copies the letters' fonts out of their npm packages, whose code is never run, into the Python package.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";

const target = "platform/okulo/letters/noto";
const names = Object.keys(JSON.parse(readFileSync("package.json")).devDependencies);

rmSync(target, { recursive: true, force: true });
mkdirSync(target);
for (const name of names.filter((each) => each.startsWith("@expo-google-fonts/"))) {
  const source = `node_modules/${name}`;
  // Bold Chinese and Korean would add 17 MB.
  for (const weight of /-(sc|kr)$/.test(name) ? ["400Regular"] : ["400Regular", "700Bold"]) {
    const font = readdirSync(`${source}/${weight}`).find((file) => file.endsWith(".ttf"));
    copyFileSync(`${source}/${weight}/${font}`, `${target}/${font}`);
  }
  copyFileSync(`${source}/LICENSE_FONT`, `${target}/${name.split("/")[1]}.txt`);
}
