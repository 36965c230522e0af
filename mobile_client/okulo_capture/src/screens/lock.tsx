/** Choosing the PIN, and entering it. */
import { type Signal, useSignal } from "@preact/signals";
import { Button, Form, Text } from "../components/controls.tsx";
import { finishEnrolment } from "../enrolment.ts";
import { t, westernDigits } from "../language.ts";
import { unlock, wipe } from "../locking.ts";
import { isHardToGuess } from "../storage/pin.ts";
import type { Session } from "../types.ts";

// Not a password box, which the browser would offer to save on the very phone that it locks.
const PinBox = ({ label, typed, autofocus }: { label: string; typed: Signal<string>; autofocus?: boolean }) => (
  <Text
    label={label}
    value={typed.value}
    onValue={(text) => (typed.value = text)}
    class="pin"
    inputMode="numeric"
    dir="ltr"
    required
    autofocus={autofocus}
  />
);

export function ChoosePinScreen({ session }: { session: Session }) {
  const pin = useSignal("");
  const again = useSignal("");
  const save = async () => {
    const digits = westernDigits(pin.value);
    if (!isHardToGuess(digits)) throw new Error(t("Use six or more digits that are hard to guess."));
    if (digits !== westernDigits(again.value)) throw new Error(t("The two PINs differ."));
    await finishEnrolment(session, digits);
  };
  return (
    <>
      <h1>{t("Choose a PIN")}</h1>
      <p class="hint">{t("It opens this app with no signal. Use six or more digits.")}</p>
      <Form onSubmit={save}>
        <PinBox label={t("PIN")} typed={pin} />
        <PinBox label={t("Again")} typed={again} />
        <button type="submit" class="primary">
          {t("Save")}
        </button>
      </Form>
    </>
  );
}

export function LockScreen() {
  const pin = useSignal("");
  const enter = () => unlock(pin.value).finally(() => (pin.value = ""));
  const forget = async () => {
    const question = t(
      "You will need a signal to enrol this phone again. Unsent work is kept, and your list will come back.",
    );
    if (confirm(question)) await wipe();
  };
  return (
    <>
      <h1 class="last">{t("Enter your PIN")}</h1>
      <Form onSubmit={enter}>
        <PinBox label={t("PIN")} typed={pin} autofocus />
        <button type="submit" class="primary">
          {t("Unlock")}
        </button>
      </Form>
      <Button class="quiet last" onTap={forget}>
        {t("I forgot my PIN")}
      </Button>
    </>
  );
}
