/** The result for the person: what was seen, what to say, where to go and by when. */
import { Fragment } from "preact";
import { type Words, wordsFor } from "../clinical/words.ts";
import { BackLink, Status } from "../components/controls.tsx";
import { OutboxLine } from "../components/outbox-line.tsx";
import { PersonRow } from "../components/person.tsx";
import { Notices, StorageWarning } from "../components/warnings.tsx";
import { dayOf, language, t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import type { Session, Visit } from "../types.ts";
import { alarmOf, outcomeOf, slipLanguage, spokenBy, standingFor } from "../visits/outlook.ts";
import { provisionalLine } from "../visits/words.ts";

/** Stays at the top of the screen, however far that is scrolled. */
export function Alarm({ session, visit }: { session: Session; visit: Visit }) {
  const alarm = alarmOf(session, personOf(visit.participant), visit);
  return (
    <p class={`alarm ${alarm}`} aria-live="assertive">
      {alarm && provisionalLine(alarm).text}
    </p>
  );
}

/** Says a provisional result that raises no alarm. That there is none is said only once the visit is over. */
export function QuietResult({ session, visit }: { session: Session; visit: Visit }) {
  const outcome = outcomeOf(session, visit);
  if (!outcome?.provisional || alarmOf(session, personOf(visit.participant), visit)) return null;
  if (outcome.kind === "recall") return <Status {...provisionalLine("routine")} />;
  return outcome.kind === "retake" && visit.finished ? <Status {...provisionalLine("retake")} /> : null;
}

export const Facts = ({ rows }: { rows: Words["eyes"] }) => (
  <dl>
    {rows.map(([label, text]) => (
      <Fragment key={label}>
        <dt>{label}</dt>
        <dd>
          <bdi>{text}</bdi>
        </dd>
      </Fragment>
    ))}
  </dl>
);

function Outcome({ session, visit }: { session: Session; visit: Visit }) {
  const outcome = outcomeOf(session, visit);
  const own = slipLanguage(language());
  const theirs = slipLanguage(spokenBy(session, visit));
  if (!outcome && personOf(visit.participant).listed?.step.kind === "none") return null;
  if (!outcome || !own || !theirs) {
    return (
      <Status tone="" text={t("This phone has no result to give. It needs a signal, to fetch what is missing.")} />
    );
  }
  const read = wordsFor(outcome, own, dayOf(Date.now()));
  const said = wordsFor(outcome, theirs, dayOf(Date.now()));
  return (
    <>
      <QuietResult session={session} visit={visit} />
      <section class="card tight">
        <h2>{t("What to say")}</h2>
        <div class="stack" lang={theirs.code} dir={theirs.from_right ? "rtl" : "ltr"}>
          <p>{said.found}</p>
          <p class="headline">{said.whatToDo}</p>
          <p class="hint">{said.provisional}</p>
        </div>
        {theirs !== own && <p class="hint translation">{`${read.found} ${read.whatToDo}`}</p>}
        <Facts rows={read.where} />
      </section>
      {read.eyes.length > 0 && (
        <section class="card tight">
          <h2>{t("What was seen")}</h2>
          <Facts rows={read.eyes} />
        </section>
      )}
      <a href={`#slip/${visit.id}`} class="primary thumb">
        {t("Slip to print or share")}
      </a>
    </>
  );
}

export function ResultScreen({ session, visit }: { session: Session; visit: Visit }) {
  const person = personOf(visit.participant);
  const { lines, rank } = standingFor(session, person, visit);
  return (
    <>
      <Alarm session={session} visit={visit} />
      <div class="row">
        <h1>{t("Result")}</h1>
        <BackLink />
      </div>
      <PersonRow person={person} visit={visit} standing={{ rank, lines: lines.filter((line) => !line.isAlarm) }} />
      <Outcome session={session} visit={visit} />
      <Notices about={visit.id} />
      <OutboxLine />
      <StorageWarning />
      <a href="#new" class="primary plain last">
        {t("New visit")}
      </a>
    </>
  );
}
