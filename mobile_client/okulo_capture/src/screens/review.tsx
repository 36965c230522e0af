/** A photograph and its verdict, before it is sealed. */
import { useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { chooseFile } from "../components/actions.ts";
import { Button, Choice, Status } from "../components/controls.tsx";
import { closeDialog, Dialog, openDialog } from "../components/dialog.tsx";
import { EyeHeading } from "../components/eye-heading.tsx";
import { usePicture } from "../components/hooks.ts";
import { NameAndCode } from "../components/person.tsx";
import { type Examined, examineFile } from "../examine.ts";
import { t } from "../language.ts";
import { loadModels } from "../models.ts";
import { personOf } from "../people/directory.ts";
import { kept, visitById, visits } from "../storage/records.ts";
import type { Eye, RetinalField, Session, Visit } from "../types.ts";
import { addPhotograph } from "../visits/actions.ts";
import { failures, isUnaccountedFor, likelyField, MOST_TRIES, otherEye, triageOf } from "../visits/progress.ts";
import { fingerprintOf, usesOf } from "../visits/repeats.ts";
import { eyeName, fieldNames, photographLine, provisionalLine } from "../visits/words.ts";

export interface Target {
  session: Session;
  visit: Visit;
  eye: Eye;
}

/** `camera` opens it again, and is absent for a file. */
type Reviewed = Target & Examined & { fingerprint?: string; camera?: (target: Target) => void };

export function photographFromFile(target: Target): void {
  chooseFile(async (file) => {
    performance.mark("okulo:chosen");
    await loadModels(target.session);
    const [examined, fingerprint] = await Promise.all([
      examineFile(file, Boolean(kept.setup.value?.lensAdapter)),
      fingerprintOf(file),
    ]);
    review({ ...target, ...examined, fingerprint });
  });
}

export function review(given: Reviewed): void {
  // As the visit is now, and no later, so that the buttons don't change under a thumb.
  const visit = visitById(given.visit.id) ?? given.visit;
  // A failure shows when the photograph is kept.
  given.image.catch(() => {});
  openDialog(() => <Review {...given} visit={visit} />);
}

function Review({ session, visit, eye, verdict, image, stripped, fingerprint, camera }: Reviewed) {
  const [repeat] = useMemo(() => usesOf(fingerprint, visits.peek()), [fingerprint]);
  const field = useSignal<string>(likelyField(visit, eye, verdict));
  const preview = usePicture(async () => (stripped ? image : undefined), [image]);
  useLayoutEffect(() => void performance.mark("okulo:verdict", { detail: verdict }), [verdict]);

  const keep = (side: Eye, next?: Eye) => async () => {
    const taken = { eye: side, field: field.value as RetinalField, verdict, fingerprint };
    await addPhotograph(session, visit, taken, await image);
    closeDialog();
    if (next) camera?.({ session, visit, eye: next });
  };
  const other = otherEye(eye);
  const retake = verdict?.fault && failures(visit, eye) + 1 < MOST_TRIES;
  const triage = triageOf(session, visit, [{ eye, verdict }]);
  const person = personOf(visit.participant);
  const isNoRetina = verdict?.modality === "other";
  const discard = (
    <button type="button" class={isNoRetina ? "primary" : "quiet"} onClick={closeDialog}>
      {t("Discard")}
    </button>
  );
  return (
    <Dialog class={`eye ${eye}`} label={eyeName(eye)}>
      <EyeHeading eye={eye} />
      <bdi class="hint">{person.details?.name || person.code}</bdi>
      {stripped && (preview ? <img src={preview} alt={t("The photograph to be sent")} /> : <span class="unseen" />)}
      {!stripped && (
        <p class="status">
          {t("This phone can't show this kind of file. It will be sealed as it is, and the server will strip it.")}
        </p>
      )}
      <div role="status">
        <Status {...photographLine({ verdict })} />
      </div>
      {triage === "routine" && <p class="hint">{t("Provisional: nothing to refer in this photograph.")}</p>}
      {(triage === "urgent" || triage === "refer") && <Status {...provisionalLine(triage)} />}
      {repeat && (
        <div class="card tight warning">
          {t("This file was chosen before, for:")}
          <NameAndCode person={personOf(repeat.visit.participant)} />
          {eyeName(repeat.photograph.eye)}
        </div>
      )}
      {verdict?.looks_like === other && (
        <div class="card warning">
          {t("This looks like the other eye.")}
          <Button onTap={keep(other)}>{`${t("Move to")}: ${eyeName(other)}`}</Button>
        </div>
      )}
      <div class="pair">
        <Choice
          label={t("Centred on")}
          options={fieldNames()}
          value={field.value}
          onValue={(name) => (field.value = name)}
        />
        {!isNoRetina && discard}
      </div>
      {/* A poor photograph is kept too, since disease may be what spoilt it. A picture of no retina may be a face. */}
      {isNoRetina ? (
        <>
          <Button onTap={keep(eye)}>{t("It is a retina. Send it")}</Button>
          {discard}
        </>
      ) : (
        <Button class="primary" onTap={keep(eye, retake ? eye : undefined)}>
          {retake ? t("Keep it and retake") : t("Use this photograph")}
        </Button>
      )}
      {camera && !verdict?.fault && isUnaccountedFor(visit, other) && (
        <Button onTap={keep(eye, other)}>{t("Keep it, and go on to the other eye")}</Button>
      )}
    </Dialog>
  );
}
