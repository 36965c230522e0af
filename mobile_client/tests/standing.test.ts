import assert from "node:assert/strict";
import { test } from "node:test";
import { type Facts, NOTHING_TO_DO, standingOf, URGENT } from "../okulo_capture/src/visits/standing.ts";
import { BLURRED, listed, photograph, visit } from "./samples.ts";

function standing(facts: Partial<Facts>) {
  const { lines, rank } = standingOf({ hasList: true, eyesToRetake: [], ...facts });
  return { rank, text: lines.map((line) => line.text).join(" | ") };
}

const referred = visit({ graded: true, followUp: { kind: "urgent", due_on: "2027-02-07", facility: null } });

test("a threat to sight comes first, even when the other eye needs a retake", () => {
  const photographs = [photograph("right"), photograph("left", BLURRED)];
  assert.deepEqual(standing({ visit: visit({ photographs }), alarm: "urgent" }), {
    rank: URGENT,
    text: "URGENT: sight may be at risk | A retake is needed",
  });
});

test("the person's present step outranks what their visit once led to", () => {
  for (const [person, text] of [
    [listed({ kind: "recall" }), "Next screening by 8 January 2028"],
    [listed({ kind: "none", due_on: null, label: "Died" }), "No longer in the programme · Died"],
    [listed({ kind: "urgent", status: "attended" }), "Seen at the hospital"],
    [undefined, "Graded. There is nothing more for you to do."],
  ] as const) {
    assert.deepEqual(standing({ visit: referred, listed: person }), { rank: NOTHING_TO_DO, text });
  }
});

test("a referral shows at once, before the list has caught up or on a phone that has none", () => {
  const expected = { rank: URGENT, text: "Urgent referral by 7 February 2027" };
  const stale = listed({ kind: "awaiting_grade" });
  assert.deepEqual(standing({ visit: { ...referred, isAheadOfList: true }, listed: stale }), expected);
  assert.deepEqual(standing({ visit: { ...referred, graded: undefined }, hasList: false }), expected);
});

test("a later visit doesn't hide an open referral", () => {
  const { rank, text } = standing({ visit: visit({ isAheadOfList: true }), listed: listed({ kind: "urgent" }) });
  assert.equal(rank, URGENT);
  assert.match(text, /^Urgent referral by .* \| Sent, waiting/);
});

test("a retake names its eye, and stays while a photograph of the other waits for a reader", () => {
  const eyes = [{ eye: "left", why: "ungradable", label: "Not clear.", fault: null } as const];
  const person = listed({ kind: "awaiting_grade" }, { retake: { visit: "visit", due_on: "2027-02-07", eyes } });
  assert.equal(
    standing({ visit: visit({ graded: false }), listed: person, eyesToRetake: eyes }).text,
    "Photograph again by 7 February 2027 | Left eye: Not clear.",
  );
});

test("an ungraded visit's alarm shows beside a graded visit, or with none, unless the person has left", () => {
  for (const shown of [visit({ graded: true }), undefined]) {
    assert.equal(standing({ visit: shown, listed: listed({ kind: "recall" }), alarm: "urgent" }).rank, URGENT);
    assert.equal(standing({ visit: shown, listed: listed({ kind: "none" }), alarm: "urgent" }).rank, NOTHING_TO_DO);
  }
});

test("a threat to sight always comes first, and is called urgent only if its step is", () => {
  assert.deepEqual(standing({ alarm: "urgent", toldStep: "refer" }), { rank: URGENT, text: "Sight may be at risk" });
  assert.match(standing({ alarm: "urgent", toldStep: "urgent" }).text, /^URGENT/);
});
