/** A photograph that has been kept: seeing it, moving it and removing it. */
import { useSignal } from "@preact/signals";
import { Button, Choice, Status } from "../components/controls.tsx";
import { closeDialog, Dialog, DialogHeading, openDialog } from "../components/dialog.tsx";
import { EyeHeading } from "../components/eye-heading.tsx";
import { usePicture } from "../components/hooks.ts";
import { NameAndCode } from "../components/person.tsx";
import { formatMoment, t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import { trouble } from "../sending/sync.ts";
import { namesKey } from "../storage/names-key.ts";
import { visits } from "../storage/records.ts";
import type { Photograph, RetinalField, Session, Visit } from "../types.ts";
import { movePhotograph, relabelPhotograph, removePhotograph } from "../visits/corrections.ts";
import { takesPhotographs } from "../visits/outlook.ts";
import { otherEye } from "../visits/progress.ts";
import { thumbnailOf } from "../visits/thumbnails.ts";
import { eyeName, fieldNames, photographLine } from "../visits/words.ts";
import { beginVisit } from "./draft.ts";

const MOST_OFFERED = 20;

interface Kept {
  session: Session;
  visit: Visit;
  photograph: Photograph;
}

function Picture({ session, photograph }: Omit<Kept, "visit">) {
  const mayHaveCome = [photograph.id, photograph.checkedByServer, namesKey.value, Boolean(trouble.value)];
  const address = usePicture(() => thumbnailOf(session, photograph), mayHaveCome);
  return address ? <img src={address} alt={eyeName(photograph.eye)} /> : <span class="unseen">{t("No preview")}</span>;
}

async function thenClose(work: Promise<void>): Promise<void> {
  await work;
  closeDialog();
}

function OtherVisits({ session, visit, photograph }: Kept) {
  const others = visits.value.filter((each) => each.id !== visit.id && takesPhotographs(each));
  const startAnother = () =>
    beginVisit({ carried: { from: visit.id, photographs: [photograph.id], thenCancel: false } });
  return (
    <>
      <p>{t("Whose eye is this?")}</p>
      {others.slice(0, MOST_OFFERED).map((other) => (
        <Button
          key={other.id}
          class="card tight match"
          onTap={() => thenClose(movePhotograph(session, visit, photograph, other))}
        >
          <NameAndCode person={personOf(other.participant)} />
          <small>{formatMoment(other.startedAt)}</small>
        </Button>
      ))}
      <Button onTap={startAnother}>{t("Someone who has no visit yet")}</Button>
    </>
  );
}

function PhotographDialog(kept: Kept) {
  const { session, visit, photograph } = kept;
  const { eye } = photograph;
  const isMoving = useSignal(false);
  const field = useSignal<string>(photograph.field);
  const relabel = (label: Partial<Photograph>) => thenClose(relabelPhotograph(session, visit, photograph, label));
  const remove = async () => {
    if (!confirm(t("Remove this photograph for good? No reader will see it."))) return;
    await thenClose(removePhotograph(session, visit, photograph));
  };
  return (
    <Dialog class={`eye ${eye}`} label={eyeName(eye)}>
      <DialogHeading>
        <EyeHeading eye={eye} />
      </DialogHeading>
      <Picture {...kept} />
      {isMoving.value ? (
        <OtherVisits {...kept} />
      ) : (
        <>
          <Status {...photographLine(photograph)} />
          <div class="pair">
            <Choice
              label={t("Centred on")}
              options={fieldNames()}
              value={field.value}
              onValue={(name) => (field.value = name)}
            />
            {field.value !== photograph.field && (
              <Button class="primary" onTap={() => relabel({ field: field.value as RetinalField })}>
                {t("Save")}
              </Button>
            )}
          </div>
          <Button onTap={() => relabel({ eye: otherEye(eye) })}>{`${t("Move to")}: ${eyeName(otherEye(eye))}`}</Button>
          <Button onTap={() => (isMoving.value = true)}>{t("Move to another person")}</Button>
          <Button class="danger" onTap={remove}>
            {t("Remove")}
          </Button>
        </>
      )}
    </Dialog>
  );
}

export const Thumbnail = (kept: Kept) => (
  <button
    type="button"
    class={`thumbnail ${photographLine(kept.photograph).tone}`}
    onClick={() => openDialog(() => <PhotographDialog {...kept} />)}
  >
    <Picture {...kept} />
    <small>{fieldNames()[kept.photograph.field]}</small>
    <small class="accent">{t("Move or remove")}</small>
  </button>
);
