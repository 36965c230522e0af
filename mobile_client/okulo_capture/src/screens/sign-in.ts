import { call, Refused } from "../api";
import { action, field, h, show } from "../dom";
import { countWaiting, saveSession } from "../storage";
import { syncSoon } from "../sync";
import type { Session } from "../types";

export async function showSignIn(previous: Session | undefined, onSignedIn: () => Promise<void>): Promise<void> {
  const username = h("input", { required: true, autocomplete: "username", autocapitalize: "none" });
  const password = h("input", { required: true, type: "password", autocomplete: "current-password" });
  const deviceName = h("input", { required: true, maxLength: 80, value: "Phone" });
  const campaign = h("select");
  const campaignField = Object.assign(field("Campaign", campaign), { hidden: true });
  const waiting = await countWaiting();

  const submit = action(async () => {
    // What waits in the outbox belongs to its campaign, so the phone stays there until it is sent.
    const chosen = waiting ? previous?.campaign : campaign.value || undefined;
    const given = { username: username.value, password: password.value, device_name: deviceName.value };
    try {
      await saveSession(await call<Session>("POST", "devices/", undefined, { ...given, campaign: chosen }));
    } catch (error) {
      if (error instanceof Refused && error.problem.campaigns) {
        campaign.replaceChildren(...error.problem.campaigns.map(({ id, name }) => new Option(name, id)));
        campaignField.hidden = false;
      }
      throw error;
    }
    void navigator.storage.persist();
    syncSoon();
    await onSignedIn();
  });

  show(
    h("h1", {}, "Sign this phone in"),
    waiting > 0 &&
      h(
        "p",
        { className: "status retake" },
        `Unsent work for ${previous?.campaign_name} is safe here. Sign in to send it.`,
      ),
    h(
      "form",
      { onsubmit: submit },
      field("Username", username),
      field("Password", password),
      field("Name for this phone", deviceName),
      campaignField,
      h("button", { className: "primary" }, "Sign in"),
    ),
  );
}
