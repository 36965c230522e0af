/** Enrolling a phone: by a link, a code that is typed or scanned, or a password. */
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { Refused } from "../api.ts";
import { BackLink, Choice, Form, LanguageChoice, Status, Text } from "../components/controls.tsx";
import { ScanButton } from "../components/scanner.tsx";
import { enrol, enrolByCode } from "../enrolment.ts";
import { t } from "../language.ts";
import { moveOn, route } from "../route.ts";
import type { Choice as Campaign } from "../schema.ts";
import { syncNow } from "../sending/sync.ts";
import { campaignOwed, kept } from "../storage/records.ts";

const codeInLink = (link: string) => /(?:^|#)enrol=([\w-]+)/.exec(link)?.[1];

/** Only an iPhone or iPad has `standalone`. There, the app on the home screen shares no storage with Safari. */
const mustInstallFirst = () =>
  "standalone" in navigator ? !navigator.standalone : /iPhone|iPad/.test(navigator.userAgent);

function InstallFirst({ code }: { code: string | undefined }) {
  return (
    <div class="card warning">
      <p>{t("Install first: tap Share, then Add to Home Screen. Open Okulo from there, and type or scan the code.")}</p>
      {code && <p class="code passphrase">{code}</p>}
    </div>
  );
}

function CodeForm({ enrolWith }: { enrolWith: (code: string) => Promise<void> }) {
  const typed = useSignal("");
  const read = (text: string) => {
    const code = codeInLink(text);
    if (!code) throw new Error(t("That QR code is not for enrolling a phone."));
    typed.value = code;
  };
  return (
    <Form onSubmit={() => enrolWith(codeInLink(typed.value) ?? typed.value.trim())}>
      <Text
        label={t("Enrolment code")}
        value={typed.value}
        onValue={(text) => (typed.value = text)}
        required
        class="code"
        autocapitalize="characters"
        spellcheck={false}
      />
      <div class="pair">
        <ScanButton read={read} />
        <button type="submit" class="primary">
          {t("Enrol")}
        </button>
      </div>
    </Form>
  );
}

function PasswordForm({ deviceName }: { deviceName: string | undefined }) {
  const given = useSignal({ username: "", password: "", second_factor: "", campaign: "" });
  const campaigns = useSignal<Campaign[]>([]);
  const needsSecondFactor = useSignal(false);
  const box = (name: keyof typeof given.value) => ({
    value: given.value[name],
    onValue: (text: string) => (given.value = { ...given.value, [name]: text }),
  });
  const signIn = async () => {
    try {
      await enrol({
        ...given.value,
        campaign: given.value.campaign || campaigns.value[0]?.id,
        device_name: deviceName,
      });
      moveOn("");
    } catch (error) {
      const { code, campaigns: offered } = error instanceof Refused ? error.problem : {};
      if (offered) campaigns.value = offered;
      if (code === "second_factor") needsSecondFactor.value = true;
      throw error;
    }
  };
  const options = Object.fromEntries(campaigns.value.map(({ id, name }) => [id, name]));
  const campaign = given.value.campaign || campaigns.value[0]?.id;
  return (
    <Form onSubmit={signIn}>
      <Text label={t("Username")} {...box("username")} required autocomplete="username" autocapitalize="none" />
      <Text label={t("Password")} {...box("password")} required type="password" autocomplete="current-password" />
      {needsSecondFactor.value && (
        <Text label={t("Second factor")} {...box("second_factor")} autocomplete="one-time-code" />
      )}
      {campaign && <Choice label={t("Campaign")} {...box("campaign")} value={campaign} options={options} />}
      <button type="submit">{t("Sign in")}</button>
    </Form>
  );
}

export function EnrolScreen() {
  const code = codeInLink(route.value);
  const session = kept.session.value;
  const name = useSignal("");
  const isOwed = useSignal(false);
  useEffect(() => void campaignOwed().then((owed) => (isOwed.value = Boolean(owed))), [isOwed]);
  const deviceName = name.value.trim() || undefined;
  const isWorking = session && !session.revoked && !session.suspended;

  const enrolWith = async (given: string) => {
    try {
      await enrolByCode(given, deviceName);
    } catch (error) {
      // A spent link leads on to the visits, or to the other ways of enrolling.
      if (error instanceof Refused && error.status === 401) moveOn("");
      throw error;
    }
    moveOn("");
  };
  const nameBox = (
    <Text
      label={t("Name for this phone")}
      value={name.value}
      onValue={(text) => (name.value = text)}
      maxLength={80}
      placeholder={t("Optional")}
    />
  );
  return (
    <>
      {isWorking && <BackLink />}
      <h1>{t("Enrol this phone")}</h1>
      {isWorking && <p class="card">{t("This phone already works for %(name)s.", { name: session.username })}</p>}
      {session?.suspended && (
        <div class="card warning">
          {t("Your account is disabled. This phone will go on by itself once your administrator enables it.")}
          <button type="button" onClick={syncNow}>
            {t("Sync now")}
          </button>
        </div>
      )}
      {isOwed.value && !isWorking && (
        <Status tone="retake" text={t("Unsent work is safe here. Enrol the phone again to send it.")} />
      )}
      {mustInstallFirst() && !isWorking && <InstallFirst code={code} />}
      {code ? (
        <Form onSubmit={() => enrolWith(code)}>
          {nameBox}
          <button type="submit" class={mustInstallFirst() || isWorking ? "" : "primary"}>
            {t("Enrol")}
          </button>
        </Form>
      ) : (
        <>
          <p class="hint">{t("Scan or type the code that your administrator gives you, or sign in.")}</p>
          <CodeForm enrolWith={enrolWith} />
          <PasswordForm deviceName={deviceName} />
          {nameBox}
        </>
      )}
      <LanguageChoice />
    </>
  );
}
