import assert from "node:assert/strict";
import { test } from "node:test";
import { type Result, withUnread } from "../okulo_capture/src/clinical/result.ts";
import type { Protocol } from "../okulo_capture/src/schema.ts";

const protocol = { rules: {} } as Protocol;
const facility = { name: "Sample hospital" } as Result["facility"];
const well: Result = {
  kind: "recall",
  reason: "no_retinopathy",
  dueOn: "2028-01-08",
  provisional: true,
  sightThreatening: false,
  fromEarlier: false,
  facility: null,
  appointmentOn: null,
  eyes: { left: { reasons: [], photographed: true, unclear: false, poorSight: false, well: true } },
};
const urgent: Result = { ...well, kind: "urgent", reason: "proliferative", dueOn: "2027-02-07", facility };

test("a normal second visit doesn't undo the referral of one that nobody has graded", () => {
  assert.deepEqual(withUnread(well, [well, urgent], protocol), {
    ...urgent,
    sightThreatening: true,
    fromEarlier: true,
    eyes: {},
  });
});

test("another visit that calls for no more than this one changes nothing", () => {
  assert.equal(withUnread(well, [{ ...well, kind: "retake", dueOn: "2027-02-07" }], protocol), well);
  assert.equal(withUnread(urgent, [{ ...urgent, kind: "refer", dueOn: "2027-04-08" }], protocol), urgent);
});
