/** A visit while it is photographed: each eye, what is still needed, and the ways to put it right. */
import { action } from "../components/actions.ts";
import { BackLink, Button, Choice, Lines, Status } from "../components/controls.tsx";
import { EyeHeading } from "../components/eye-heading.tsx";
import { Particulars, PhoneLinks } from "../components/person.tsx";
import { Notices } from "../components/warnings.tsx";
import { t } from "../language.ts";
import { personOf } from "../people/directory.ts";
import { moveOn } from "../route.ts";
import type { EyeToRetake } from "../schema.ts";
import { saveVisits, visitById } from "../storage/records.ts";
import { EYES, type Eye, type Session, type Skip, type Visit } from "../types.ts";
import { excuse, finishVisit } from "../visits/actions.ts";
import { cancelVisit } from "../visits/corrections.ts";
import { eyesToRetake, standingFor, takesPhotographs } from "../visits/outlook.ts";
import * as progress from "../visits/progress.ts";
import { isGradedVisit } from "../visits/standing.ts";
import { adviceFor, eyeName, type Line, photographLine } from "../visits/words.ts";
import { openCamera } from "./camera.tsx";
import { beginVisit } from "./draft.ts";
import { Thumbnail } from "./photograph.tsx";
import { Alarm, QuietResult } from "./result.tsx";
import { photographFromFile, type Target } from "./review.tsx";

function linesOfEye(visit: Visit, eye: Eye, asked: EyeToRetake | undefined): Line[] {
  const latest = visit.photographs.findLast((each) => each.eye === eye);
  const line = latest && photographLine(latest);
  if (asked) {
    // The model's "good" no longer counts, once a reader has asked for another.
    const fault = latest?.verdict?.fault ?? asked.fault;
    return [{ tone: "retake", text: `${t("Retake.")} ${fault ? adviceFor(fault) : ""}` }];
  }
  if (progress.failures(visit, eye) >= progress.MOST_TRIES) {
    const text = t("That is enough tries. The best of them is sent with the others, and an eye doctor will look.");
    return [{ tone: "retake", text }];
  }
  const [part, ...others] = progress.missingParts(visit, eye);
  const needed = { macula: t("The macula still needs a photograph."), disc: t("The disc still needs a photograph.") };
  if (line && part && !others.length) return [line, { tone: "retake", text: needed[part] }];
  // A poor extra photograph takes nothing away from an eye that has enough.
  const good = visit.photographs.findLast((each) => each.eye === eye && !each.verdict?.fault && !each.error);
  if (!part && good) return [photographLine(good)];
  return line ? [line] : [];
}

function Excuse({ visit, eye }: Omit<Target, "session">) {
  const reasons = {
    "": "–",
    ...(!visit.absent.includes(progress.otherEye(eye)) && { absent: t("The eye is absent") }),
    no_view: t("The retina could not be seen"),
    declined: t("The person declined"),
    unable: t("The person could not keep still or open the eye"),
    equipment: t("The camera failed"),
  };
  const given = visit.absent.includes(eye) ? "absent" : (visit.skipped[eye] ?? "");
  const give = (reason: string) => action(() => excuse(visit, eye, (reason || null) as Skip | null))();
  return <Choice label={t("No photograph, because")} options={reasons} value={given} onValue={give} />;
}

function EyeCard({ asked, ...target }: Target & { asked?: EyeToRetake }) {
  const { session, visit, eye } = target;
  const isAbsent = visit.absent.includes(eye);
  const isOpen = takesPhotographs(visit);
  const isRetake = asked || progress.needsRetake(visit, eye);
  const isWanted = isRetake || progress.isUnaccountedFor(visit, eye);
  return (
    <section class={`card eye ${eye}`} aria-label={eyeName(eye)}>
      <EyeHeading eye={eye} />
      <div class="thumbnails">
        {visit.photographs
          .filter((each) => each.eye === eye)
          .map((photograph) => (
            <Thumbnail key={photograph.id} session={session} visit={visit} photograph={photograph} />
          ))}
      </div>
      <Lines lines={linesOfEye(visit, eye, asked)} />
      {isOpen && !isAbsent && (
        <div class="pair">
          <button type="button" class={isWanted ? "side" : ""} onClick={() => openCamera(target)}>
            {isRetake ? t("Retake") : t("Camera")}
          </button>
          <button type="button" onClick={() => photographFromFile(target)}>
            {t("Choose a file")}
          </button>
        </div>
      )}
      {isOpen && (isAbsent || progress.isUnphotographed(visit, eye)) && <Excuse visit={visit} eye={eye} />}
    </section>
  );
}

async function finish(session: Session, id: string): Promise<void> {
  // A tap can come before the screen has caught up with the last change.
  const visit = visitById(id) as Visit;
  const missing = EYES.find((eye) => progress.isUnaccountedFor(visit, eye));
  if (missing) throw new Error(t("%(eye)s: add a photograph, or say why there is none.", { eye: eyeName(missing) }));
  const poor = EYES.find((eye) => progress.needsRetake(visit, eye));
  if (poor && !confirm(t("%(eye)s: no photograph has passed. Finish anyway?", { eye: eyeName(poor) }))) return;
  await finishVisit(session, visit);
  location.hash = `result/${id}`;
}

async function cancel(session: Session, visit: Visit): Promise<void> {
  const count = visit.photographs.length;
  if (!confirm(t("Cancel this visit? Photographs that will be deleted: %(count)s.", { count }))) return;
  await cancelVisit(session, visit, Boolean(visit.registeredThem));
  moveOn("");
}

function WhatIsNeeded({ visit, asked }: { visit: Visit; asked: Eye[] }) {
  const eye = progress.nextEye(visit, asked);
  if (eye) return <Status tone="" text={t("Still needed: %(eye)s", { eye: eyeName(eye) })} />;
  return visit.finished ? null : <Status tone="sent" text={t("That is enough. No more photographs are needed.")} />;
}

export function VisitScreen({ session, visit }: { session: Session; visit: Visit }) {
  const person = personOf(visit.participant);
  const isOpen = takesPhotographs(visit);
  const asked = isOpen ? eyesToRetake(person) : [];
  const isUnderWay = !visit.finished && !isGradedVisit(visit) && !visit.gone;
  const { lines } = standingFor(session, person, visit);
  return (
    <>
      <Alarm session={session} visit={visit} />
      <BackLink />
      <div class="row wrapping">
        {person.details?.name && <bdi class="name">{person.details.name}</bdi>}
        <h1 class="code">{person.code}</h1>
      </div>
      <Particulars person={person} />
      {!isUnderWay && <PhoneLinks person={person} />}
      {isUnderWay && visit.registeredThem && !visit.typedCode && (
        <p class="hint">{t("Give this code to the participant.")}</p>
      )}
      {isUnderWay && visit.typedCode && visit.typedCode !== person.code && (
        <p class="hint">{t("The server will join this to their code, %(code)s.", { code: visit.typedCode })}</p>
      )}
      <Lines lines={lines.filter((line) => !line.isAlarm && !line.isPlainOnVisit)} />
      <Notices about={visit.id} />
      {EYES.map((eye) => (
        <EyeCard key={eye} session={session} visit={visit} eye={eye} asked={asked.find((each) => each.eye === eye)} />
      ))}
      {isOpen && <WhatIsNeeded visit={visit} asked={asked.map(({ eye }) => eye)} />}
      <QuietResult session={session} visit={visit} />
      {!isOpen && <Button onTap={() => beginVisit({ person: person.id })}>{t("New visit")}</Button>}
      {!visit.gone && (
        <>
          <div class="row">
            <a href={`#edit/${visit.id}`} class="quiet">
              {t("Edit details")}
            </a>
            <Button class="quiet danger" onTap={() => cancel(session, visit)}>
              {t("Cancel visit")}
            </Button>
          </div>
          {visit.finished || !isOpen ? (
            <a href={`#result/${visit.id}`} class="primary last thumb">
              {t("Result and slip")}
            </a>
          ) : (
            <Button class="primary last thumb" onTap={() => finish(session, visit.id)}>
              {t("Finish visit")}
            </Button>
          )}
        </>
      )}
      {visit.gone && (
        <Button onTap={() => saveVisits({ [visit.id]: () => undefined })}>{t("Remove from this phone")}</Button>
      )}
    </>
  );
}
