/** What the worker must know of the phone's storage, and of what the server could not do. */
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import { isShortOfRoom, measureRoom } from "../room.ts";
import { visitsConcerned } from "../sending/order.ts";
import { refusalOf } from "../sending/outbox.ts";
import { trouble } from "../sending/sync.ts";
import { kept, save, visitById, waiting } from "../storage/records.ts";
import { refusalLine } from "../visits/standing.ts";
import { Button, Status } from "./controls.tsx";
import { now } from "./outbox-line.tsx";
import { NameAndCode } from "./person.tsx";

// WebKit on Linux, and Safari before 15.2, can promise nothing.
const isPersistent = signal("storage" in navigator);

export function StorageWarning() {
  useEffect(() => {
    void measureRoom();
    void navigator.storage?.persisted().then((promised) => (isPersistent.value = promised));
  }, [now.value]);
  if (isShortOfRoom.value) {
    return <p class="card warning">{t("This phone is nearly full. Send what is waiting, or free some space.")}</p>;
  }
  if (isPersistent.value || !waiting.value.length || !trouble.value) return null;
  return <p class="card warning">{t("Add Okulo to the home screen, so that the browser never clears unsent work.")}</p>;
}

/** What the server could not do, and what it refuses of visits that have no row to say so. */
export function Notices({ about }: { about?: string }) {
  const notices = kept.notices.value ?? [];
  // On a visit's own screens, a notice about another would be taken for this person's.
  const shown = notices.filter(({ visit }) => !about || visitsConcerned(visit).includes(about));
  const unlisted = waiting.value.filter((group) => !group.visits.some(visitById));
  const refusals = new Set(unlisted.flatMap((group) => refusalOf(group)?.message ?? []));
  const dismiss = (id: string) =>
    save(
      "notices",
      notices.filter((each) => each.id !== id),
    );
  return (
    <>
      {[...refusals].map((refusal) => (
        <Status key={refusal} {...refusalLine(refusal)} />
      ))}
      {shown.map(({ id, visit, text }) => (
        <div key={id} class="card warning">
          {visitsConcerned(visit)
            .flatMap((each) => visitById(each) ?? [])
            .map((each) => (
              <NameAndCode key={each.id} person={personOf(each.participant)} />
            ))}
          <p>{text}</p>
          <Button onTap={() => dismiss(id)}>{t("I have read this")}</Button>
        </div>
      ))}
    </>
  );
}
