import assert from "node:assert/strict";
import { test } from "node:test";
import { codeOf, readCode, scannedCode, slipAddress } from "../okulo_capture/src/people/codes.ts";
import { indexOf, search } from "../okulo_capture/src/people/search.ts";

const ID = "0a1b2c3d-4e5f-4a6b-8c7d-0123456789ab";
const PEOPLE = [
  { name: "Sample Amaka", village: "Upper Town", numbers: ["H-0042", "+233 20 555 0147"] },
  { name: "Sample Ama Asanté", village: "Lower Town", numbers: ["H-00420", "0A1B2-C3D4E"] },
  { name: "Mohamed N'Sample", village: "", numbers: ["77/2019"] },
  { name: "فاطمة أحمد", village: "", numbers: [] },
];
const entries = PEOPLE.map((each, at) => indexOf(at, each));

for (const [typed, expected] of Object.entries({
  ama: [1, 0],
  "ASANTE ama": [1],
  "sample lower": [1],
  "h-0042": [0, 1],
  "H ٠٠٤٢٠": [1],
  "77 / 2019": [2],
  "020 555 0147": [0],
  "0a1b2-c3d4e": [1],
  muhammad: [2],
  nsample: [2],
  "فاطمه اَحمد": [3],
  "ama nobody": [],
  " .* ": [],
})) {
  test(`searching for "${typed}" gives the best match first`, () => assert.deepEqual(search(entries, typed), expected));
}

test("a code is read however it is typed, and nothing else is", () => {
  for (const typed of ["0a1b2 c3d4e", "OAIB2-C3D4E", "٠A١B٢C٣D٤E"]) assert.equal(readCode(typed), codeOf(ID));
  for (const typed of ["", "0A1B2-C3D4", "0A1B2-C3D4G", "0A1B2-C3D4EE"]) assert.equal(readCode(typed), undefined);
});

test("the QR code of a slip gives its person's code, and another QR code gives none", () => {
  assert.equal(scannedCode(slipAddress("https://okulo.example", ID)), "0A1B2-C3D4E");
  assert.equal(scannedCode(`https://okulo.example/visits/${ID}/`), undefined);
});
