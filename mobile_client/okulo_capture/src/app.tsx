/** Chooses the screen. */
import { computed } from "@preact/signals";
import { Problem } from "./components/controls.tsx";
import { dialog } from "./components/dialog.tsx";
import { awaitingPin } from "./enrolment.ts";
import { t } from "./language.ts";
import { isLocked } from "./locking.ts";
import { route } from "./route.ts";
import { EditScreen } from "./screens/edit.tsx";
import { EnrolScreen } from "./screens/enrol.tsx";
import { HomeScreen } from "./screens/home.tsx";
import { ChoosePinScreen, LockScreen } from "./screens/lock.tsx";
import { NamesScreen } from "./screens/names.tsx";
import { PeopleScreen, PersonScreen } from "./screens/people.tsx";
import { RegisterScreen } from "./screens/register.tsx";
import { ResultScreen } from "./screens/result.tsx";
import { SettingsScreen } from "./screens/settings.tsx";
import { SlipScreen } from "./screens/slip.tsx";
import { VisitScreen } from "./screens/visit.tsx";
import { hasPin } from "./storage/pin.ts";
import { kept, visitById } from "./storage/records.ts";

const OF_THE_APP = { new: RegisterScreen, settings: SettingsScreen, people: PeopleScreen, names: NamesScreen };
const OF_A_VISIT = { edit: EditScreen, result: ResultScreen, slip: SlipScreen };

const isBehindPin = () => hasPin.value && isLocked.value;
const isShutOut = () => Boolean(!kept.session.value || kept.session.value.revoked || kept.session.value.suspended);

function Screen() {
  const session = kept.session.value;
  if (awaitingPin.value) return <ChoosePinScreen session={awaitingPin.value} />;
  if (isBehindPin()) return <LockScreen />;
  if (!session || isShutOut() || route.value.startsWith("enrol=")) return <EnrolScreen />;
  const [name = "", id = name] = route.value.split("/");
  if (name === "person") return <PersonScreen session={session} id={id} />;
  const visit = visitById(id);
  if (visit) {
    const Chosen = OF_A_VISIT[name as keyof typeof OF_A_VISIT] ?? VisitScreen;
    return <Chosen key={id} session={session} visit={visit} />;
  }
  const Chosen = Object.hasOwn(OF_THE_APP, name) ? OF_THE_APP[name as keyof typeof OF_THE_APP] : HomeScreen;
  return <Chosen session={session} />;
}

export function App() {
  const Covering = isBehindPin() ? undefined : dialog.value;
  return (
    <>
      <main>
        <Screen />
      </main>
      {Covering ? <Covering /> : <Problem />}
      <footer>{t("Decision support, not an approved medical device.")}</footer>
    </>
  );
}

export const InsecureAddress = () => (
  <main>
    <h1>{t("This address is not secure")}</h1>
    <p>{t("Browsers allow encryption only on https:// pages, and Okulo never sends a photograph unsealed.")}</p>
    <p>{t("Ask your administrator for the https:// address of this server, and open that.")}</p>
  </main>
);

// A dialog belongs to the screen that opened it, and to the worker who did.
const owner = computed(() => `${route.value} ${isShutOut()} ${hasPin.value}`);
owner.subscribe(() => {
  dialog.value = undefined;
  scrollTo(0, 0);
});
