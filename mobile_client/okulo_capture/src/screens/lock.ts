import { action, button, type Child, field, h } from "../dom";
import { t } from "../language";
import { choosePin, forgetPin, unlock, westernDigits } from "../pin";
import { announceChange, syncSoon } from "../sync";
import { enrolment, keepSession } from "./enrol";

// Not a password box, which the browser would offer to save on the very phone that it locks.
const pinBox = () =>
  h("input", { className: "pin", inputMode: "numeric", required: true, autocomplete: "off", dir: "ltr" });
const isEasy = (pin: string) => /^(\d+)\1+$/.test(pin) || "01234567890 9876543210".includes(pin);

export function choosePinScreen(): Child[] {
  const [pin, again] = [pinBox(), pinBox()];
  const submit = action(async () => {
    const digits = westernDigits(pin.value);
    if (!/^\d{6,}$/.test(digits) || isEasy(digits))
      throw new Error(t("Use six or more digits that are hard to guess."));
    if (pin.value !== again.value) throw new Error(t("The two PINs differ."));
    await choosePin(digits);
    if (enrolment.session) await keepSession(enrolment.session);
    enrolment.session = undefined;
    announceChange();
  });
  return [
    h("h1", {}, t("Choose a PIN")),
    h("p", { className: "hint" }, t("It opens this app with no signal. Use six or more digits.")),
    h(
      "form",
      { onsubmit: submit },
      field(t("PIN"), pin),
      field(t("Again"), again),
      h("button", { className: "primary" }, t("Save")),
    ),
  ];
}

export function lockScreen(): Child[] {
  const pin = Object.assign(pinBox(), { autofocus: true });
  const submit = action(async () => {
    await unlock(pin.value).finally(() => {
      pin.value = "";
      announceChange();
    });
    syncSoon();
  });
  const forget = async () => {
    if (
      !confirm(
        t("You will need a signal to enrol this phone again. Unsent work is kept, but the list of visits is not."),
      )
    )
      return;
    await forgetPin();
    announceChange();
  };
  return [
    h("h1", { className: "last" }, t("Enter your PIN")),
    h("form", { onsubmit: submit }, field(t("PIN"), pin), h("button", { className: "primary" }, t("Unlock"))),
    button(t("I forgot my PIN"), forget, "quiet last"),
  ];
}
