import assert from "node:assert/strict";
import { test } from "node:test";
import { hasExpired } from "../okulo_capture/src/storage/expiry.ts";
import { lettersOf, makePassphrase } from "../okulo_capture/src/storage/passphrase.ts";
import { isHardToGuess } from "../okulo_capture/src/storage/pin.ts";

test("a passphrase has 80 random bits, and is read however it is spaced", () => {
  const made = Array.from({ length: 2000 }, () => lettersOf(makePassphrase()));
  const choices = Array.from(made[0] ?? "", (_, at) => new Set(made.map((each) => each[at])).size);
  assert.equal(Math.log2(choices.reduce((product, each) => product * each)), 80);
  assert.equal(new Set(made).size, made.length);
  assert.equal(lettersOf(" Babad-Gutih  tugad"), "babadgutihtugad");
});

test("an easy PIN is refused", () => {
  assert.deepEqual(["731904", "73190", "123456", "987654", "121212", "7319o4"].filter(isHardToGuess), ["731904"]);
});

test("names expire on time, and when the clock is put back", () => {
  const hour = 3_600_000;
  const expired = [-2, -0.5, 0, 71, 72].map((hours) => hasExpired(0, 72 * hour, hours * hour));
  assert.deepEqual(expired, [true, false, false, false, true]);
});
