import assert from "node:assert/strict";
import { test } from "node:test";
import { adviceOn, BestFrame } from "../okulo_capture/src/vision/best-frame.ts";
import { MOST_FRAMES, PATIENCE, pausesIn } from "../okulo_capture/src/vision/video-file.ts";

test("the best frame is one that passed the gate, and every other is released", () => {
  const released: string[] = [];
  const frames = new BestFrame<string>((frame) => released.push(frame));
  frames.offer({ frame: "sharp glare", merit: 9, isGood: false, at: 0 });
  assert.equal(frames.isGood, false);
  frames.offer({ frame: "good", merit: 1, isGood: true, at: 1 });
  frames.offer({ frame: "better", merit: 2, isGood: true, at: 2 });
  frames.offer({ frame: "blink", merit: 5, isGood: false, at: 1e9 });
  assert.deepEqual([frames.isGood, frames.take(), released], [true, "better", ["sharp glare", "good", "blink"]]);
  assert.throws(() => frames.take());
});

test("a live frame is not kept for so long that it may be of the other eye", () => {
  const frames = new BestFrame<string>(() => {}, 100);
  frames.offer({ frame: "first eye", merit: 9, isGood: true, at: 0 });
  frames.offer({ frame: "the room", merit: 0, isGood: false, at: 101 });
  assert.deepEqual([frames.isGood, frames.take()], [false, "the room"]);
});

test("only a retina with no fault is called good", () => {
  const quality = { p_gradable: 0, looks_like: null };
  assert.equal(adviceOn({ ...quality, modality: "oct", fault: null }), "no_retina");
  assert.equal(adviceOn({ ...quality, modality: "fundus", fault: "glare" }), "glare");
  assert.equal(adviceOn({ ...quality, modality: "fundus", fault: null }), "good");
});

/** Loads only once it is played, as an iPhone does, and falls silent after some number of answers. */
class Video extends EventTarget {
  duration = 4;
  videoWidth = 640;
  answersLeft = Infinity;
  load() {}
  pause() {}
  async play() {
    this.answer("loadeddata");
  }
  set currentTime(_seconds: number) {
    this.answer("seeked");
  }
  answer(event: string) {
    if (this.answersLeft-- > 0) this.dispatchEvent(new Event(event));
  }
}

for (const [name, video, frames] of [
  ["that plays", {}, MOST_FRAMES],
  ["that never loads", { answersLeft: 0 }, 0],
  ["that stops answering", { answersLeft: 6 }, 5],
  ["with sound alone", { videoWidth: 0 }, 0],
  ["that never states its length", { duration: Infinity }, 0],
] as const) {
  test(`a video ${name} gives ${frames} frames, and does not hang`, async (context) => {
    context.mock.timers.enable({ apis: ["setTimeout"] });
    const pauses = Array.fromAsync(pausesIn(Object.assign(new Video(), video)));
    await new Promise(setImmediate);
    context.mock.timers.tick(PATIENCE);
    assert.equal((await pauses).length, frames);
  });
}
