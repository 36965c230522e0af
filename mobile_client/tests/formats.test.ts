import assert from "node:assert/strict";
import { test } from "node:test";
import { isForServer } from "../okulo_capture/src/formats.ts";

test("a file that may hold several pictures is left for the server", () => {
  for (const header of ["II*\0", "\0\0\0\x18ftypheic", `${"\0".repeat(128)}DICM`, "\x89PNG....acTL....IDAT"]) {
    assert.ok(isForServer(header), header);
  }
  for (const header of ["\xff\xd8\xff\xe0", "\x89PNG....IDAT....acTL"]) assert.ok(!isForServer(header), header);
});
