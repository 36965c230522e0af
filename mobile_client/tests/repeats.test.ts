import assert from "node:assert/strict";
import { test } from "node:test";
import { fingerprintOf, usesOf } from "../okulo_capture/src/visits/repeats.ts";
import { photograph, visit } from "./samples.ts";

test("files of one size with the same black border are told apart", async () => {
  const border = new Uint8Array(500_000);
  const print = (middle: string) => fingerprintOf(new Blob([border, middle, border]));
  assert.equal(await print("one eye"), await print("one eye"));
  assert.notEqual(await print("one eye"), await print("another"));
});

test("a file that was chosen before is found, and a frame from the camera never is", () => {
  const chosen = { ...photograph("left"), fingerprint: "file" };
  const earlier = visit({ photographs: [photograph("right"), chosen] });
  assert.deepEqual(usesOf("file", [visit(), earlier]), [{ visit: earlier, photograph: chosen }]);
  assert.deepEqual(usesOf(undefined, [earlier]), []);
});
