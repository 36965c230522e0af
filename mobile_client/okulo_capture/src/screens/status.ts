/** What the field worker is told of a photograph, an eye and a visit. */
import { status } from "../dom";
import { formatDay, formatWait, t } from "../language";
import {
  EYES,
  type Eye,
  type Fault,
  type Part,
  type Photograph,
  type Session,
  type Triage,
  type Verdict,
  type Visit,
} from "../types";
import { isGraded, judgeVisit, missingFrom } from "../vision/visit";

/** The first try and two retakes. */
export const MOST_TRIES = 3;

export const eyeName = (eye: Eye) => (eye === "right" ? t("Right eye") : t("Left eye"));

export function adviceFor(fault: Fault): string {
  return {
    blurred: t("The image is blurred or hazy. Clean the lens, refocus and hold still."),
    dark: t("The image is too dark. Dim the room, let the pupil widen and centre the light on it."),
    glare: t("Glare hides the retina. Lower the light, or change the distance or angle a little."),
    off_centre: t("The disc and macula are not both in view. Ask the person to look at the target."),
    small: t("The retina is too small in the image. Move closer, or send the full-size file."),
    no_retina: t("No retina shows in this picture. Check that it is the right file and that the light was on."),
    unfamiliar: t("The model is unsure of this scan, or knows none like it. A person must read it."),
  }[fault];
}

export function photographStatus({ verdict, error }: Pick<Photograph, "verdict" | "error">): HTMLElement {
  if (error) return status("retake", error);
  if (!verdict) return status("", t("The server will check this image."));
  if (verdict.modality === "oct") return status("", t("OCT scan"));
  return verdict.fault
    ? status("retake", `${t("Retake.")} ${adviceFor(verdict.fault)}`)
    : status("sent", t("Good photograph"));
}

const photographsOf = (visit: Visit, eye: Eye) =>
  visit.photographs.filter((each) => each.eye === eye && each.verdict?.modality !== "oct");

/** The parts of an eye that no photograph shows. One that nothing has checked yet is taken on trust. */
function missingParts(visit: Visit, eye: Eye): Part[] {
  const verdicts = photographsOf(visit, eye)
    .filter((each) => !each.error)
    .map((each) => each.verdict);
  return verdicts.every((each) => each !== null) ? missingFrom(verdicts) : [];
}

/** How many times this eye has been photographed, if it is still not gradable. */
export const failures = (visit: Visit, eye: Eye) =>
  missingParts(visit, eye).length ? photographsOf(visit, eye).length : 0;

/** Says what to photograph next, for an eye of which only one part has been seen. */
export function partNeeded(visit: Visit, eye: Eye): HTMLElement | null {
  const [part, ...others] = missingParts(visit, eye);
  if (!part || others.length) return null;
  const text = { macula: t("The macula still needs a photograph."), disc: t("The disc still needs a photograph.") };
  return status("retake", text[part]);
}

export const needsRetake = (visit: Visit, eye: Eye) => failures(visit, eye) > 0 && failures(visit, eye) < MOST_TRIES;
export const isUnphotographed = (visit: Visit, eye: Eye) =>
  !photographsOf(visit, eye).length && !visit.absent.includes(eye);

export function provisionalText(triage: Triage): string {
  return {
    urgent: t("Provisional: signs that may threaten sight. Tell your supervisor today."),
    refer: t("Provisional: possible signs of disease. An eye doctor will decide."),
    retake: t("Provisional: no result, since an eye is missing or unclear."),
    routine: t("Provisional: nothing that needs a referral was seen. An eye doctor will decide."),
  }[triage];
}

/** Whether the visit's rules can use a verdict. A scan, or a photograph that only the gate has seen, waits for the server. */
const isJudged = (verdict: Verdict | null): verdict is Verdict =>
  Boolean(verdict?.triage && (verdict.modality !== "fundus" || isGraded(verdict)));

/** Judges some of a visit's pictures, at the threshold of the camera that took them. */
export function triageOf(
  session: Session,
  visit: Visit,
  pictures: Pick<Photograph, "eye" | "verdict">[],
  expected: Eye[] = [],
): Triage | undefined {
  const verdicts = pictures.map((each) => each.verdict);
  const verdictsOf = (eye: Eye) => verdicts.filter((_, at) => pictures[at]?.eye === eye).filter(isJudged);
  const eyes = Object.fromEntries(pictures.map(({ eye }) => [eye, verdictsOf(eye)]));
  const threshold = session.cameras.find((each) => each.id === visit.camera)?.threshold;
  const { triage } = judgeVisit(eyes, expected, session.models, threshold);
  const unjudged = verdicts.filter((each): boolean => !isJudged(each));
  if (verdicts.length && !unjudged.length) return triage;
  const said = [triage, ...unjudged.map((each) => each?.triage)];
  return (["urgent", "refer"] as const).find((alarm) => said.includes(alarm));
}

/** The person's result. It is never routine unless every eye that is there is gradable. */
export function provisional(session: Session, visit: Visit): Triage | undefined {
  const expected = EYES.filter((eye) => !visit.absent.includes(eye));
  return triageOf(session, visit, visit.photographs, expected);
}

export function visitStatus(visit: Visit, waitingSince: number | undefined): HTMLElement {
  if (visit.refusal) return status("urgent", `${t("Kept on this phone. The server said:")} ${visit.refusal}`);
  if (visit.followUp) {
    const { kind, due_on, facility } = visit.followUp;
    const date = formatDay(new Date(`${due_on}T00:00`));
    const text = {
      urgent: t("Urgent referral by %(date)s", { date }),
      refer: t("Referral by %(date)s", { date }),
      retake: t("Photograph again by %(date)s", { date }),
      recall: t("Next screening by %(date)s", { date }),
    }[kind];
    return status(kind, facility ? `${text} · ${facility}` : text);
  }
  if (EYES.some((eye) => needsRetake(visit, eye))) return status("retake", t("A retake is needed"));
  if (!visit.finished) return status("", t("Not finished"));
  if (waitingSince)
    return status("", t("Saved on this phone, waiting for %(time)s", { time: formatWait(waitingSince) }));
  return status("sent", t("Sent, waiting for the eye doctor"));
}
