import { call, Refused } from "../api";
import { withDatabase } from "../database";
import { action, type Child, field, h, status } from "../dom";
import { t } from "../language";
import { hasKey } from "../pin";
import { campaignOwed, load, save } from "../storage";
import { announceChange, syncNow } from "../sync";
import type { Session } from "../types";
import { languageChooser } from "./settings";

/** A new token waits here, in memory alone, until there is a PIN to keep it under. */
export const enrolment: { session?: Session | undefined } = {};

export async function keepSession(session: Session): Promise<void> {
  await withDatabase((database) => database.put("campaign", session.campaign, "campaign"));
  await save("session", session);
  void navigator.storage.persist();
  syncNow();
}

export async function enrolScreen(): Promise<Child[]> {
  const code = location.hash.startsWith("#enrol=") ? location.hash.slice("#enrol=".length) : undefined;
  const owed = await campaignOwed();
  const username = h("input", { required: true, autocomplete: "username", autocapitalize: "none" });
  const password = h("input", { required: true, type: "password", autocomplete: "current-password" });
  const secondFactor = h("input", { autocomplete: "one-time-code" });
  const deviceName = h("input", { required: true, maxLength: 80, value: t("Phone") });
  const campaign = h("select");
  const campaignField = Object.assign(field(t("Campaign"), campaign), { hidden: true });
  const secondFactorField = Object.assign(field(t("Second factor"), secondFactor), { hidden: true });

  const submit = action(async () => {
    const proof = code
      ? { enrolment_code: code }
      : { username: username.value, password: password.value, second_factor: secondFactor.value };
    const given = { ...proof, device_name: deviceName.value, campaign: owed ?? (campaign.value || undefined) };
    const session = await call<Session>("POST", "devices/", undefined, given).catch((error) => {
      if (error instanceof Refused && error.problem.campaigns) {
        campaign.replaceChildren(...error.problem.campaigns.map(({ id, name }) => new Option(name, id)));
        campaignField.hidden = false;
      }
      if (error instanceof Refused && error.problem.code === "second_factor") secondFactorField.hidden = false;
      throw error;
    });
    history.replaceState(null, "", location.pathname);
    const before = hasKey() ? await load("session") : undefined;
    if (before?.username === session.username && before.campaign === session.campaign) await keepSession(session);
    else enrolment.session = session;
    announceChange();
  });

  return [
    h("h1", {}, t("Enrol this phone")),
    owed && status("retake", t("Unsent work is safe here. Enrol the phone again to send it.")),
    !code && h("p", { className: "hint" }, t("Scan your administrator's QR code with the phone's camera, or sign in.")),
    h(
      "form",
      { onsubmit: submit },
      ...(code
        ? []
        : [field(t("Username"), username), field(t("Password"), password), secondFactorField, campaignField]),
      field(t("Name for this phone"), deviceName),
      h("button", { className: "primary" }, code ? t("Enrol") : t("Sign in")),
    ),
    languageChooser(),
  ];
}
