import assert from "node:assert/strict";
import { test } from "node:test";
import { wrapped } from "../okulo_capture/src/slip-picture.ts";
import * as changes from "../okulo_capture/src/visits/changes.ts";
import { likelyField, nextEye } from "../okulo_capture/src/visits/progress.ts";
import { BLURRED, GOOD, photograph, state, visit } from "./samples.ts";

test("a photograph takes the place of the reason for having none", () => {
  const excused = visit({ photographs: [], skipped: { left: "declined" }, absent: ["right"] });
  const after = changes.withPhotograph(excused, photograph("left"));
  assert.deepEqual([after.skipped, after.absent, after.finished], [{}, ["right"], false]);
  assert.deepEqual(changes.withPhotograph(after, photograph("right")).absent, []);
});

test("a visit must be finished again once an eye has lost its only photograph", () => {
  const extra = photograph("left", GOOD, "extra");
  assert.equal(changes.withoutPhotograph(changes.withPhotograph(visit(), extra), extra).finished, true);
  assert.equal(changes.withoutPhotograph(visit(), photograph("left")).finished, false);
});

test("the server's news keeps the phone's verdict until it has its own, and a reason that isn't sent yet", () => {
  const own = visit({ finished: false, photographs: [photograph("left")], skipped: { right: "unable" } });
  const capture = { id: "left photograph", eye: "right", field: "disc", error: null, result: null } as const;
  const after = changes.withState(own, state({ captures: [capture], participant: "joined" }));
  assert.deepEqual(after.photographs, [{ ...photograph("left"), eye: "right", field: "disc", error: null }]);
  assert.deepEqual([after.skipped, after.participant], [{ right: "unable" }, "joined"]);
});

test("a forgotten visit is rebuilt as it was left", () => {
  const rebuilt = changes.withState(undefined, state({ absent_eyes: ["left"], context: { pregnant: true } }));
  assert.deepEqual([rebuilt.finished, rebuilt.absent, rebuilt.context], [false, ["left"], { pregnant: true }]);
});

test("the worker is led from eye to eye, and stopped when there is enough", () => {
  const after = (...photographs: ReturnType<typeof photograph>[]) => nextEye(visit({ photographs }), []);
  const blurred = photograph("right", BLURRED);
  assert.equal(after(), "right");
  assert.equal(after(blurred, blurred), "right");
  assert.equal(after(blurred, blurred, blurred), "left");
  assert.equal(after(photograph("right"), photograph("left")), undefined);
  assert.equal(nextEye(visit(), ["left"]), "left");
});

test("a retake is of the macula, unless only the disc is missing", () => {
  assert.equal(likelyField(visit(), "left", GOOD), "macula");
  const only = (part: "macula" | "disc") => visit({ photographs: [photograph("left", { ...GOOD, shows: [part] })] });
  assert.equal(likelyField(only("disc"), "left", GOOD), "macula");
  assert.equal(likelyField(only("macula"), "left", GOOD), "disc");
});

test("a slip's text is broken between words, and none is lost", () => {
  assert.deepEqual(
    wrapped("see an ophthalmologist by May", (line) => line.length <= 8),
    ["see an", "ophthalmologist", "by May"],
  );
});
