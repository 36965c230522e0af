import { action, backLink, button, type Child, choice, field, h, status } from "../dom";
import { formatDay, LANGUAGES, t } from "../language";
import { askServer, type Found, knownByCode } from "../participants";
import type { Session } from "../types";
import { codeOf, startVisit } from "../visits";

const ACUITIES = ["6/6", "6/9", "6/12", "6/18", "6/24", "6/36", "6/60", "3/60"];

type Inputs = Record<string, HTMLInputElement | HTMLSelectElement>;

/** Only what was filled in, and nothing that the server could refuse after the person has left. */
function valuesOf(inputs: Inputs): Record<string, string> {
  const clean = (text: string) =>
    text
      .toWellFormed()
      .replace(/\p{Cc}/gu, " ")
      .trim();
  return Object.fromEntries(
    Object.entries(inputs).flatMap(([name, { value }]) => (clean(value) ? [[name, clean(value)]] : [])),
  );
}

// Six to fifteen digits. The server checks the number against the campaign's country.
const PHONE_NUMBER = "[^\\p{L}\\p{Nd}]*(\\p{Nd}[^\\p{L}\\p{Nd}]*){6,15}";

/** Gives today, unless the phone's clock has been reset to a day that would refuse real birthdays. */
function latestBirthDate(): string {
  const today = new Date().toISOString().slice(0, 10);
  return today > "2027-01-01" ? today : "2027-01-01";
}

export function registrationScreen(session: Session): Child[] {
  const identity = {
    name: h("input", { required: true, maxLength: 200, pattern: ".*[\\p{L}\\p{N}].*", dir: "auto" }),
    phone: h("input", { type: "tel", maxLength: 40, pattern: PHONE_NUMBER, dir: "ltr" }),
    date_of_birth: h("input", { type: "date", min: "1900-01-01", max: latestBirthDate() }),
    reference: h("input", { maxLength: 60, dir: "auto" }),
    language: choice({ "": t("Not stated"), ...LANGUAGES }),
  };
  const code = h("input", { maxLength: 20, autocapitalize: "characters", className: "code" });
  const details = h(
    "fieldset",
    {},
    field(t("Full name"), identity.name),
    field(t("Phone number, for a referral"), identity.phone),
    h(
      "div",
      { className: "pair" },
      field(t("Date of birth"), identity.date_of_birth),
      field(t("Record number"), identity.reference),
    ),
    field(t("Language of the letter"), identity.language),
  );
  const matches = h("div", { className: "stack", role: "status" });
  let returning: string | undefined;

  const choose = (id: string | undefined) => {
    returning = id;
    details.hidden = details.disabled = Boolean(id);
    const undo = button(t("This is someone else"), async () => choose(undefined), "quiet");
    matches.replaceChildren(...(id ? [status("sent", `${t("Returning participant")} · ${codeOf(id)}`), undo] : []));
  };
  const offer = ({ id, last_visit_at }: Found) => {
    const seen = last_visit_at ? `${t("Last visit")}: ${formatDay(new Date(last_visit_at))}` : t("Invited");
    return button(`${codeOf(id)} · ${seen}`, async () => choose(id));
  };
  const find = async () => {
    const known = await knownByCode(code.value);
    const found = known.length ? known : await askServer(session, valuesOf({ ...identity, code })).catch(() => []);
    choose(
      found.length === 1 && code.value.trim() && (known.length || !identity.name.value) ? found[0]?.id : undefined,
    );
    if (returning) return;
    const none = status(
      "retake",
      t("Nobody was found. Register them: if they are known already, the server will notice."),
    );
    matches.replaceChildren(
      ...(found.length ? [status("", t("Choose the person, if this is them:")), ...found.map(offer)] : [none]),
    );
  };
  code.oninput = async () => choose((await knownByCode(code.value)).find((_, __, all) => all.length === 1)?.id);

  const [context, contextFields] = clinicalContext();
  const submit = action(async () => {
    const known = valuesOf(context);
    const years = known.diabetes_years && { diabetes_years: Number(known.diabetes_years) };
    location.replace(`#${(await startVisit(session, returning ?? valuesOf(identity), { ...known, ...years })).id}`);
  });
  return [
    backLink(),
    h("h1", {}, t("New visit")),
    h(
      "form",
      // No autocomplete: the browser would keep participants' details in clear.
      { onsubmit: submit, autocomplete: "off" },
      field(t("Their code, if they have one"), code),
      details,
      button(t("Find them"), find),
      matches,
      ...contextFields,
      h(
        "label",
        { className: "check card" },
        h("input", { type: "checkbox", required: true }),
        t("This person consents to their eyes being photographed, stored and graded, and to being contacted."),
      ),
      h("button", { className: "primary thumb" }, t("Start visit")),
    ),
  ];
}

function clinicalContext(): [Inputs, HTMLElement[]] {
  const unknown = { "": "–" };
  const yesOrNo = () => choice({ ...unknown, false: t("No"), true: t("Yes") });
  const worse = { CF: t("Counts fingers"), HM: t("Sees hand movements"), PL: t("Sees light"), NPL: t("Sees no light") };
  const acuity = () => choice({ ...unknown, ...Object.fromEntries(ACUITIES.map((each) => [each, each])), ...worse });
  const inputs = {
    diabetes: choice({
      ...unknown,
      type_1: t("Type 1"),
      type_2: t("Type 2"),
      gestational: t("Gestational"),
      other: t("Other"),
    }),
    diabetes_years: h("input", { type: "number", inputMode: "numeric", min: "0", max: "100" }),
    acuity_right: acuity(),
    acuity_left: acuity(),
    pregnant: yesOrNo(),
    dilated: yesOrNo(),
  };
  const labels = [
    t("Diabetes"),
    t("Years with diabetes"),
    t("Acuity, right"),
    t("Acuity, left"),
    t("Pregnant"),
    t("Dilated"),
  ];
  return [
    inputs,
    [h("div", { className: "pair" }, ...Object.values(inputs).map((input, at) => field(labels[at] ?? "", input)))],
  ];
}
