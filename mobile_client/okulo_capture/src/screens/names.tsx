/** Choosing how names are protected on this phone, and opening them. */
import { signal, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { BackLink, Button, Form, Status, Text } from "../components/controls.tsx";
import { t } from "../language.ts";
import { readNames } from "../people/names.ts";
import { moveOn } from "../route.ts";
import type { Lock } from "../storage/database.ts";
import * as keys from "../storage/names-key.ts";
import { lettersOf, makePassphrase } from "../storage/passphrase.ts";
import { dropStored, storeWhatIsHeld } from "../storage/private.ts";
import { offersScreenLock } from "../storage/screen-lock.ts";
import type { Session } from "../types.ts";

/** Held outside the screen, so that one which was being written down is still the same after a lock. */
const proposed = signal("");

async function takeUpKey(): Promise<void> {
  await storeWhatIsHeld();
  await readNames();
}

function PassphraseForm({ button, onPassphrase }: { button: string; onPassphrase: (typed: string) => unknown }) {
  const typed = useSignal("");
  // Not a password box, which the browser would offer to save on the very phone that it protects.
  return (
    <Form onSubmit={() => onPassphrase(typed.value)}>
      <Text
        label={t("Passphrase")}
        value={typed.value}
        onValue={(text) => (typed.value = text)}
        required
        class="code"
        autocapitalize="none"
        spellcheck={false}
      />
      <button type="submit" class="primary">
        {button}
      </button>
    </Form>
  );
}

function Opener({ lock }: { lock: Lock }) {
  const open = async (passphrase?: string) => {
    await keys.unwrapNamesKey(lock, passphrase);
    await takeUpKey();
  };
  return lock.credential ? (
    <Button onTap={open}>{t("Show names")}</Button>
  ) : (
    <PassphraseForm button={t("Show names")} onPassphrase={open} />
  );
}

/** Offers to open the names, where they are kept on the phone and closed. */
export function NamesOffer() {
  const lock = keys.namesLock.value;
  if (!lock || keys.namesKey.value) return null;
  return (
    <div class="card">
      <p class="hint">{t("The names and photographs on this phone are locked.")}</p>
      <Opener lock={lock} />
    </div>
  );
}

function Choices({ session }: { session: Session }) {
  const hasScreenLock = useSignal(false);
  useEffect(() => void offersScreenLock().then((offered) => (hasScreenLock.value = offered)), [hasScreenLock]);
  const protect = async (making: Promise<void>) => {
    await making;
    proposed.value = "";
    await takeUpKey();
    moveOn("");
  };
  const confirmPassphrase = (typed: string) => {
    if (lettersOf(typed) !== lettersOf(proposed.value)) throw new Error(t("That is not the passphrase above."));
    return protect(keys.protectWithPassphrase(typed));
  };
  if (proposed.value) {
    return (
      <>
        <p>{t("Write this down, and keep it apart from the phone. Then type it.")}</p>
        <p class="card code passphrase">{proposed.value}</p>
        <PassphraseForm button={t("Save")} onPassphrase={confirmPassphrase} />
        <Button class="quiet" onTap={() => (proposed.value = "")}>
          {t("Cancel")}
        </Button>
      </>
    );
  }
  return (
    <>
      <p>
        {t(
          "A PIN can be guessed, so with only a PIN this phone stores no name or photograph. It fetches them when it has a signal.",
        )}
      </p>
      {hasScreenLock.value && (
        <Button class="primary" onTap={() => protect(keys.protectWithScreenLock(session.username))}>
          {t("Use the screen lock")}
        </Button>
      )}
      <Button onTap={() => (proposed.value = makePassphrase())}>{t("Use a passphrase")}</Button>
    </>
  );
}

export function NamesScreen({ session }: { session: Session }) {
  const lock = keys.namesLock.value;
  const stop = async () => {
    if (!confirm(t("Delete the names and thumbnails on this phone? Unsent work is kept."))) return;
    await dropStored();
    await keys.removeNamesLock();
    await readNames();
  };
  const how = lock?.credential ? t("Names are kept under the screen lock.") : t("Names are kept under a passphrase.");
  return (
    <>
      <BackLink />
      <h1>{t("Names with no signal")}</h1>
      {lock ? (
        <>
          <Status tone="sent" text={how} />
          <NamesOffer />
          <p class="hint">
            {t("If you can't open them, delete them and choose again. They come back from the server.")}
          </p>
          <Button onTap={stop}>{t("Delete the names on this phone")}</Button>
        </>
      ) : (
        <Choices session={session} />
      )}
    </>
  );
}
