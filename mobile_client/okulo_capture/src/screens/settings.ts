import { call } from "../api";
import { action, backLink, button, type Child, choice, field, h } from "../dom";
import { applyLanguage, LANGUAGES, language, t } from "../language";
import { forgetPin, lockNow } from "../pin";
import { campaignOwed, load, save } from "../storage";
import { announceChange } from "../sync";
import type { Session } from "../types";

export function languageChooser(): HTMLElement {
  const chooser = choice(LANGUAGES, language());
  chooser.onchange = () => {
    applyLanguage(chooser.value);
    announceChange();
  };
  return field(t("Language"), chooser);
}

export async function settingsScreen(session: Session): Promise<Child[]> {
  const setup = (await load("setup")) ?? {};
  const named = (items: { id: string; name: string }[], chosen?: string) =>
    choice({ "": t("Not stated"), ...Object.fromEntries(items.map(({ id, name }) => [id, name])) }, chosen);
  const [site, camera] = [named(session.sites, setup.site), named(session.cameras, setup.camera)];
  const lensAdapter = h("input", { type: "checkbox", checked: Boolean(setup.lensAdapter) });
  camera.onchange = () => {
    lensAdapter.checked = Boolean(session.cameras.find(({ id }) => id === camera.value)?.lens_adapter);
  };
  const submit = action(async () => {
    await save("setup", {
      site: site.value || undefined,
      camera: camera.value || undefined,
      lensAdapter: lensAdapter.checked,
    });
    location.hash = "";
  });
  const lock = async () => {
    lockNow();
    location.hash = "";
  };
  const signOut = async () => {
    if (await campaignOwed()) throw new Error(t("Send what is waiting before you sign out."));
    await call("DELETE", "device/", session.token);
    await forgetPin();
    location.hash = "";
  };
  return [
    backLink(),
    h("h1", {}, t("Settings")),
    h(
      "form",
      { onsubmit: submit },
      languageChooser(),
      session.sites.length > 0 && field(t("Site"), site),
      session.cameras.length > 0 && field(t("Camera"), camera),
      h(
        "label",
        { className: "check card" },
        lensAdapter,
        t("A 20 D lens adapter, which gives a small, upside-down image"),
      ),
      h("button", { className: "primary" }, t("Save")),
    ),
    button(t("Lock now"), lock, "last"),
    button(`${t("Sign out")} · ${session.username}`, signOut, "quiet"),
  ];
}
