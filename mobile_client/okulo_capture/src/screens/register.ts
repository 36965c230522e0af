import { action, backLink, field, h, show } from "../dom";
import type { Session } from "../types";
import { startVisit } from "../visits";

export function showRegistration(session: Session): void {
  // No autocomplete: the browser would keep participants' details in clear.
  const name = h("input", { required: true, maxLength: 200, pattern: ".*[^\\s\\x1c-\\x1f\\x85].*", dir: "auto" });
  const phone = h("input", { type: "tel", maxLength: 40 });
  const born = h("input", { type: "date", min: "1900-01-01", max: "2999-12-31" });
  const consent = h("input", { type: "checkbox", required: true });
  const submit = action(async () => {
    const text = (input: HTMLInputElement) => input.value.toWellFormed().replaceAll("\0", "");
    const identity = { name: text(name), phone: text(phone), ...(born.value && { date_of_birth: born.value }) };
    location.replace(`#${(await startVisit(session, identity)).id}`);
  });
  show(
    backLink(),
    h("h1", {}, "New visit"),
    h(
      "form",
      { onsubmit: submit, autocomplete: "off" },
      field("Full name", name),
      field("Phone number, for a referral", phone),
      field("Date of birth, if known", born),
      h(
        "label",
        { className: "check card" },
        consent,
        "This person consents to their eyes being photographed, stored and graded, and to being contacted.",
      ),
      h("button", { className: "primary" }, "Register"),
    ),
  );
}
