import assert from "node:assert/strict";
import { test } from "node:test";
import * as answers from "../okulo_capture/src/visits/answers.ts";

const TODAY = new Date(2027, 0, 8);

test("numbers are taken in any digits, and zero is an answer", () => {
  assert.deepEqual(answers.contextFrom({ diabetes_years: "١٢", pregnant: "true", pregnancy_weeks: " ۲۰ " }), {
    diabetes_years: 12,
    pregnant: true,
    pregnancy_weeks: 20,
  });
  assert.deepEqual(answers.contextFrom({ diabetes_years: "0", dilated: "false" }), {
    diabetes_years: 0,
    dilated: false,
  });
});

test("a number that the server would refuse is refused while the person is still there", () => {
  for (const diabetes_years of ["101", "-1", "2.5", "ten"]) {
    assert.throws(() => answers.contextFrom({ diabetes_years }), /Years with diabetes: type a whole number/);
  }
  assert.throws(() => answers.contextFrom({ pregnant: "true", pregnancy_weeks: "0" }), /from 1 to 45/);
});

test("an answer to a question that has left the screen is dropped", () => {
  assert.deepEqual(answers.contextFrom({ pregnant: "false", pregnancy_weeks: "20" }), { pregnant: false });
  assert.deepEqual(answers.contextFrom({ sex: "male", pregnant: "true", pregnancy_weeks: "20" }), {});
});

test("a context comes back from its form unchanged", () => {
  const context = { symptoms: "new", pinhole_left: "CF", treated_before: false, diabetes_years: 0 } as const;
  assert.deepEqual(answers.contextFrom(answers.answersOfContext(context)), context);
});

test("an age gives a year of birth, unless the date is known", () => {
  const typed = { name: " Sample\u0000One ", age: "٦٠", phone: "", sought: "sam" };
  assert.deepEqual(answers.identityFrom(typed, TODAY), { name: "Sample One", year_of_birth: 1967 });
  const dated = answers.identityFrom({ age: "60", date_of_birth: "1970-06-01" }, TODAY);
  assert.deepEqual(dated, { date_of_birth: "1970-06-01" });
  assert.deepEqual(answers.withIdentity({ age: 3 }, dated, TODAY), { age: 56 });
});

test("an edit sends only what changed, and clears only what was shown", () => {
  const before = answers.answersOfDetails({ name: "Sampel", village: "Hill", age: 60, phones: ["0200000001"] });
  const after = { ...before, name: "Sample", village: "", reference: "" };
  assert.deepEqual(answers.changedIdentity(before, after, TODAY), { name: "Sample", village: "" });
  assert.deepEqual(answers.changedIdentity(answers.answersOfDetails(), { name: "" }, TODAY), {});
});
