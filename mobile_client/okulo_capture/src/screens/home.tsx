/** The worker's visits and the people whom they must contact, with the most pressing first. */
import { OutboxLine } from "../components/outbox-line.tsx";
import { PersonRow, type Row } from "../components/person.tsx";
import { Notices, StorageWarning } from "../components/warnings.tsx";
import { t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import { modelsAreReady } from "../sending/sync.ts";
import { kept, visits, waitingFor } from "../storage/records.ts";
import type { Session } from "../types.ts";
import { standingFor } from "../visits/outlook.ts";
import { isGradedVisit, TO_CONTACT, URGENT } from "../visits/standing.ts";
import { NamesOffer } from "./names.tsx";

const MOST_SHOWN = 250;

/** Gives each person's latest visit, and any earlier one that is still on its way to a result. */
function rowsOf(session: Session): Row[] {
  const shown = new Set<string>();
  const rows: Row[] = [];
  for (const visit of visits.value) {
    const person = personOf(visit.participant);
    const isSettled = (isGradedVisit(visit) || visit.gone) && !waitingFor(visit.id);
    if (!shown.has(person.id) || !isSettled)
      rows.push({ person, visit, standing: standingFor(session, person, visit) });
    shown.add(person.id);
  }
  for (const { id, must_contact } of kept.worklist.value?.people ?? []) {
    if (!must_contact || shown.has(id)) continue;
    const person = personOf(id);
    rows.push({ person, standing: standingFor(session, person, undefined) });
  }
  rows.sort((a, b) => a.standing.rank - b.standing.rank);
  return rows.filter(({ standing }, at) => at < MOST_SHOWN || standing.rank < TO_CONTACT);
}

export function HomeScreen({ session }: { session: Session }) {
  const site = session.sites.find(({ id }) => id === kept.setup.value?.site);
  const camera = session.cameras.find(({ id }) => id === kept.setup.value?.camera);
  const isUnchosen = (session.sites.length > 0 && !site) || (session.cameras.length > 0 && !camera);
  const rows = rowsOf(session);
  const urgent = rows.filter(({ standing }) => standing.rank === URGENT);
  const list = (some: Row[]) => some.map((row) => <PersonRow key={row.visit?.id ?? row.person.id} {...row} />);
  return (
    <>
      <div class="row">
        <h1>{session.campaign_name}</h1>
        <a href="#settings" class="quiet">
          {t("Settings")}
        </a>
      </div>
      <OutboxLine />
      <Notices />
      {list(urgent)}
      <p class="hint">{[site?.name, camera?.name].filter(Boolean).join(" · ")}</p>
      {isUnchosen && (
        <a href="#settings" class="card warning">
          {t("Choose today's site and camera.")}
        </a>
      )}
      <p class="status">
        {modelsAreReady.value
          ? t("Ready to check photographs with no signal")
          : t("Stay online until the photograph check has downloaded.")}
      </p>
      <StorageWarning />
      <NamesOffer />
      <a href="#people" class="quiet">
        {t("People on your list: %(count)s", { count: kept.worklist.value?.people.length ?? 0 })}
      </a>
      {list(rows.slice(urgent.length))}
      <a href="#new" class="primary last thumb">
        {t("New visit")}
      </a>
    </>
  );
}
