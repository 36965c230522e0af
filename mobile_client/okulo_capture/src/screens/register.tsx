/** Starting a visit, for someone new or someone who has come back. */
import { BackLink, Form, Tick } from "../components/controls.tsx";
import { t } from "../language.ts";
import { readCode } from "../people/codes.ts";
import { type Person, personOf, visitsOf } from "../people/directory.ts";
import { moveOn } from "../route.ts";
import { visitById } from "../storage/records.ts";
import type { Session, Visit } from "../types.ts";
import { startVisit } from "../visits/actions.ts";
import { type Answers, answersOfContext, answersOfDetails, contextFrom, identityFrom } from "../visits/answers.ts";
import { cancelVisit, movePhotograph } from "../visits/corrections.ts";
import { amend, type Draft, draft } from "./draft.ts";
import { Confirmation, Finder, ServerSearch } from "./finding.tsx";
import { NamesOffer } from "./names.tsx";
import { ALL_DETAILS, ClinicalBoxes, DetailBoxes } from "./questions.tsx";

/** A returning person is asked for a new phone number, and for what their record is known to lack. */
function detailsToAsk(person: Person | undefined): string[] {
  if (!person) return ALL_DETAILS;
  if (!person.details?.name) return ["phone", "language"];
  const known = answersOfDetails(person.details);
  return ["phone", ...["age", "sex", "village", "language"].filter((name) => !known[name])];
}

/** The answers that last from one visit to the next. */
function answersKnownOf({ details, listed }: Person): Answers {
  const since = details?.diabetes_since;
  const lasting = answersOfContext({
    diabetes: details?.diabetes ?? undefined,
    diabetes_years: since ? Math.max(0, new Date().getFullYear() - since) : undefined,
    treated_before: listed?.history.treated_before || undefined,
  });
  return { ...lasting, sex: details?.sex ?? "" };
}

async function carryOver(
  session: Session,
  { from, photographs, thenCancel }: NonNullable<Draft["carried"]>,
  to: Visit,
) {
  const source = visitById(from);
  if (!source) return;
  for (const photograph of source.photographs.filter(({ id }) => photographs.includes(id))) {
    await movePhotograph(session, source, photograph, to);
  }
  if (thenCancel) await cancelVisit(session, visitById(from) ?? source, Boolean(source.registeredThem));
}

export function RegisterScreen({ session }: { session: Session }) {
  const { answers, carried, consents } = draft.value;
  const person = draft.value.person ? personOf(draft.value.person) : undefined;
  const asked = detailsToAsk(person);
  // What was typed about someone new says nothing of the person who was then chosen, unless it is still on the screen.
  const given = Object.entries(answers).filter(([name]) => asked.includes(name) || !ALL_DETAILS.includes(name));
  const typed = Object.fromEntries(given);
  const shown = { ...(person && answersKnownOf(person)), ...typed };

  const start = async () => {
    const code = person ? "" : (answers.code?.trim() ?? "");
    if (code && !readCode(code)) throw new Error(t("A code has ten letters and digits. Correct it, or leave it out."));
    const identity = identityFrom(typed, new Date());
    const visit = await startVisit(session, {
      person: person?.id,
      identity,
      typedCode: readCode(code),
      context: contextFrom(shown),
      language: identity.language ?? person?.details?.language ?? (person && visitsOf(person)[0]?.language),
    });
    // The form is left first, so that a failure to move can't lead to a second visit.
    moveOn(visit.id);
    if (carried) await carryOver(session, carried, visit);
  };
  return (
    <>
      <BackLink />
      <h1>{t("New visit")}</h1>
      {carried && <p class="card warning">{t("Say who this really is. The photographs will move to their visit.")}</p>}
      <NamesOffer />
      <Form onSubmit={start}>
        <Finder />
        {person && <Confirmation session={session} person={person} />}
        <DetailBoxes shown={shown} asked={asked} needsName />
        {!person && <ServerSearch session={session} />}
        <ClinicalBoxes shown={shown} />
        <Tick
          label={t("This person consents to their eyes being photographed, stored and graded, and to being contacted.")}
          value={Boolean(consents)}
          onValue={(consents) => amend({ consents })}
          required
        />
        <button type="submit" class="primary thumb">
          {t("Start visit")}
        </button>
      </Form>
    </>
  );
}
