import { useSignal } from "@preact/signals";
import { call } from "../api.ts";
import { BackLink, Button, Choice, Form, LanguageChoice, optionsOf, Text, Tick } from "../components/controls.tsx";
import { signOut } from "../enrolment.ts";
import { t } from "../language.ts";
import { lockNow } from "../locking.ts";
import { moveOn } from "../route.ts";
import { kept, save, visits, waiting } from "../storage/records.ts";
import type { Session, Setup } from "../types.ts";

function mayEnd(): boolean {
  if (waiting.value.length) throw new Error(t("Send what is waiting before you sign out."));
  const question = t("Sign out? You will need a signal, and a new code or your password, to use this phone again.");
  const unfinished = visits.value.filter((visit) => !visit.finished && !visit.graded && !visit.gone).length;
  return confirm(unfinished ? `${question} ${t("Visits not finished: %(count)s.", { count: unfinished })}` : question);
}

export function SettingsScreen({ session }: { session: Session }) {
  const setup = useSignal<Setup>(kept.setup.value ?? {});
  const name = useSignal(session.name ?? "");
  const change = (news: Setup) => (setup.value = { ...setup.value, ...news });
  const chooseCamera = (camera: string) =>
    change({ camera: camera || undefined, lensAdapter: session.cameras.find(({ id }) => id === camera)?.lens_adapter });
  const submit = async () => {
    await save("setup", setup.value);
    if (name.value.trim() && name.value !== session.name) {
      await save("session", {
        ...session,
        ...(await call("PATCH device/", session.token, { body: { name: name.value } })),
      });
    }
    moveOn("");
  };
  const lock = () => {
    lockNow();
    moveOn("");
  };
  const leave = async () => {
    if (!mayEnd()) return;
    await signOut(session);
    moveOn("");
  };
  const { site = "", camera = "", lensAdapter = false } = setup.value;
  return (
    <>
      <BackLink />
      <h1>{t("Settings")}</h1>
      <Form onSubmit={submit}>
        <LanguageChoice />
        {session.sites.length > 0 && (
          <Choice
            label={t("Site")}
            options={optionsOf(session.sites)}
            value={site}
            onValue={(id) => change({ site: id || undefined })}
          />
        )}
        {session.cameras.length > 0 && (
          <Choice label={t("Camera")} options={optionsOf(session.cameras)} value={camera} onValue={chooseCamera} />
        )}
        <Tick
          label={t("A 20 D lens adapter, which gives a small, upside-down image")}
          value={lensAdapter}
          onValue={(has) => change({ lensAdapter: has })}
        />
        <Text
          label={t("Name for this phone")}
          value={name.value}
          onValue={(text) => (name.value = text)}
          maxLength={80}
        />
        <button type="submit" class="primary">
          {t("Save")}
        </button>
      </Form>
      <a href="#names" class="quiet">
        {t("Names with no signal")}
      </a>
      <Button class="last" onTap={lock}>
        {t("Lock now")}
      </Button>
      <Button class="quiet" onTap={leave}>
        {t("Sign out")} · {session.username}
      </Button>
    </>
  );
}
