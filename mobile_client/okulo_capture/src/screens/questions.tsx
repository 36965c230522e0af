/** The boxes of a visit's form: who the person is, and what the clinical rules need to know. */
import { Choice, Text } from "../components/controls.tsx";
import { dayOf, LANGUAGES, t } from "../language.ts";
import type { Acuity, DiabetesEnum, SymptomsEnum } from "../schema.ts";
import type { Answers } from "../visits/answers.ts";
import { sexNames } from "../visits/words.ts";
import { bind } from "./draft.ts";

export const ALL_DETAILS = ["name", "phone", "date_of_birth", "age", "sex", "reference", "village", "language"];

const FRACTIONS: Acuity[] = ["6/6", "6/9", "6/12", "6/18", "6/24", "6/36", "6/60", "3/60"];
const UNKNOWN = { "": "–" };
// Six to fifteen digits. The server checks the number against the campaign's country.
const PHONE_NUMBER = "[^\\p{L}\\p{Nd}]*(\\p{Nd}[^\\p{L}\\p{Nd}]*){6,15}";
// Not a number box, which would drop Arabic digits without a word.
const NUMBER = { inputMode: "numeric", maxLength: 3 };

/** Gives today, unless the phone's clock has been reset to a day that would refuse real birthdays. */
const latestBirthDate = () => [dayOf(Date.now()), "2027-01-01"].sort().at(-1);

export function DetailBoxes({ shown, asked, needsName }: { shown: Answers; asked: string[]; needsName?: boolean }) {
  const box = (name: string) => bind(name, shown);
  const has = (name: string) => asked.includes(name);
  const languages = { "": t("Not stated"), ...LANGUAGES };
  return (
    <>
      {has("name") && (
        <Text
          label={t("Full name")}
          {...box("name")}
          required={needsName}
          maxLength={200}
          pattern=".*[\p{L}\p{N}].*"
          dir="auto"
          spellcheck={false}
        />
      )}
      <Text
        label={t("Phone number, for a referral")}
        {...box("phone")}
        type="tel"
        maxLength={40}
        pattern={PHONE_NUMBER}
        dir="ltr"
      />
      {has("date_of_birth") && (
        <Text
          label={t("Date of birth")}
          {...box("date_of_birth")}
          type="date"
          min="1900-01-01"
          max={latestBirthDate()}
        />
      )}
      <div class="pair">
        {has("age") && !shown.date_of_birth && <Text label={t("Age")} {...box("age")} {...NUMBER} />}
        {has("sex") && <Choice label={t("Sex")} {...box("sex")} options={{ ...UNKNOWN, ...sexNames() }} />}
      </div>
      {has("reference") && <Text label={t("Record number")} {...box("reference")} maxLength={60} dir="auto" />}
      {has("village") && <Text label={t("Village or address")} {...box("village")} maxLength={200} dir="auto" />}
      {has("language") && <Choice label={t("Language of the letter")} {...box("language")} options={languages} />}
    </>
  );
}

export function ClinicalBoxes({ shown }: { shown: Answers }) {
  const box = (name: string) => bind(name, shown);
  const yesOrNo = { ...UNKNOWN, false: t("No"), true: t("Yes") };
  const acuities = {
    ...UNKNOWN,
    ...Object.fromEntries(FRACTIONS.map((each) => [each, each])),
    CF: t("Counts fingers"),
    HM: t("Sees hand movements"),
    PL: t("Sees light"),
    NPL: t("Sees no light"),
  };
  const diabetes: Record<DiabetesEnum, string> = {
    type_1: t("Type 1"),
    type_2: t("Type 2"),
    gestational: t("Gestational"),
    other: t("Other"),
  };
  const symptoms: Record<SymptomsEnum, string> = {
    none: t("None"),
    new: t("New trouble with sight"),
    sudden_loss: t("Sudden loss of sight"),
  };
  const mayBePregnant = shown.sex !== "male";
  return (
    <>
      <div class="pair">
        <Choice label={t("Diabetes")} {...box("diabetes")} options={{ ...UNKNOWN, ...diabetes }} />
        <Text label={t("Years with diabetes")} {...box("diabetes_years")} {...NUMBER} />
      </div>
      <Choice label={t("Symptoms")} {...box("symptoms")} options={{ ...UNKNOWN, ...symptoms }} />
      {/* Each takes the whole width, which its longest answer needs. */}
      <Choice label={t("Acuity, right")} {...box("acuity_right")} options={acuities} />
      <Choice label={t("Pinhole, right")} {...box("pinhole_right")} options={acuities} />
      <Choice label={t("Acuity, left")} {...box("acuity_left")} options={acuities} />
      <Choice label={t("Pinhole, left")} {...box("pinhole_left")} options={acuities} />
      <Choice
        label={t("Earlier treatment: laser, injections or surgery of the retina")}
        {...box("treated_before")}
        options={yesOrNo}
      />
      <div class="pair">
        {mayBePregnant && <Choice label={t("Pregnant")} {...box("pregnant")} options={yesOrNo} />}
        {mayBePregnant && shown.pregnant === "true" && (
          <Text label={t("Weeks of pregnancy")} {...box("pregnancy_weeks")} {...NUMBER} />
        )}
        <Choice label={t("Dilated")} {...box("dilated")} options={yesOrNo} />
      </div>
    </>
  );
}
