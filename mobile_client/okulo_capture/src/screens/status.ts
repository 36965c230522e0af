/** What the field worker is told of a photograph, an eye and a visit. */
import { status } from "../dom";
import { formatDay, formatWait, t } from "../language";
import { EYES, type Eye, type Fault, type Photograph, type Triage, type Visit } from "../types";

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

/** How many times this eye has been photographed, if none of them has passed. */
export function failures(visit: Visit, eye: Eye): number {
  const photographs = photographsOf(visit, eye);
  return photographs.every((each) => each.error || each.verdict?.fault) ? photographs.length : 0;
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

/** Never routine unless every eye that is there has a photograph that the model passed. */
export function provisional(visit: Visit): Triage | undefined {
  const said = visit.photographs.map((each) => each.verdict?.triage);
  const alarm = (["urgent", "refer"] as const).find((triage) => said.includes(triage));
  if (alarm || !said.length || said.some((triage) => !triage)) return alarm;
  const looksWell = (eye: Eye) => photographsOf(visit, eye).some((each) => each.verdict?.triage === "routine");
  return EYES.every((eye) => visit.absent.includes(eye) || looksWell(eye)) ? "routine" : "retake";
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
