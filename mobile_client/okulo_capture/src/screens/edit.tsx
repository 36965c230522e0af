/** Correcting what was typed at the start of a visit, or whose visit it is. */
import { BackLink, Button, Choice, Form, optionsOf } from "../components/controls.tsx";
import { t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import { moveOn } from "../route.ts";
import type { Session, Visit } from "../types.ts";
import { answersOfContext, answersOfDetails, changedIdentity, contextFrom } from "../visits/answers.ts";
import { editVisit } from "../visits/corrections.ts";
import { beginVisit, bind, draft } from "./draft.ts";
import { ALL_DETAILS, ClinicalBoxes, DetailBoxes } from "./questions.tsx";

export function EditScreen({ session, visit }: { session: Session; visit: Visit }) {
  const person = personOf(visit.participant);
  const place = { site: visit.site ?? "", camera: visit.camera ?? "" };
  const before = { ...answersOfDetails(person.details), ...answersOfContext(visit.context), ...place };
  const shown = { ...before, ...draft.value.answers };

  const save = async () => {
    const identity = changedIdentity(before, shown, new Date());
    const context = contextFrom(shown);
    const edit = {
      ...(Object.keys(identity).length > 0 && { identity }),
      ...(visit.context && JSON.stringify(context) !== JSON.stringify(contextFrom(before)) && { context }),
      ...(shown.site && shown.site !== place.site && { site: shown.site }),
      ...(shown.camera && shown.camera !== place.camera && { camera: shown.camera }),
    };
    if (Object.keys(edit).length) await editVisit(session, visit, edit);
    moveOn(visit.id);
  };
  const giveToAnother = () => {
    const photographs = visit.photographs.map(({ id }) => id);
    beginVisit({
      answers: answersOfContext(visit.context),
      carried: { from: visit.id, photographs, thenCancel: true },
    });
  };
  return (
    <>
      <BackLink to={visit.id} text={t("Back to the visit")} />
      <h1>{t("Edit details")}</h1>
      <p class="code strong">{person.code}</p>
      <p class="hint">{t("Correct typing mistakes here. If these are someone else's eyes, don't change the name.")}</p>
      <Button onTap={giveToAnother}>{t("This is the wrong person")}</Button>
      {!person.details?.name && (
        <p class="hint">{t("Their details are not on this phone. An empty box changes nothing.")}</p>
      )}
      <Form onSubmit={save}>
        <DetailBoxes shown={shown} asked={ALL_DETAILS} needsName={Boolean(person.details?.name)} />
        {visit.context && <ClinicalBoxes shown={shown} />}
        {session.sites.length > 0 && (
          <Choice label={t("Site")} {...bind("site", shown)} options={optionsOf(session.sites)} />
        )}
        {session.cameras.length > 0 && (
          <Choice label={t("Camera")} {...bind("camera", shown)} options={optionsOf(session.cameras)} />
        )}
        <button type="submit" class="primary thumb">
          {t("Save")}
        </button>
      </Form>
    </>
  );
}
