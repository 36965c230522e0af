/** What the field worker is told of a photograph, an eye and a person's next step. */
import { formatDay, t } from "../language.ts";
import type { EyeToRetake, SexEnum, StepKind } from "../schema.ts";
import type { Eye, Fault, Photograph, Step, Triage } from "../types.ts";

/** A sentence, with the name of the colour that it is shown in. */
export interface Line {
  tone: StepKind | Triage | "sent" | "";
  text: string;
  /** A visit's screens say this in their banner. */
  isAlarm?: boolean;
  /** The visit's own screen shows this without saying it. */
  isPlainOnVisit?: boolean;
}

export const eyeName = (eye: Eye) => (eye === "right" ? t("Right eye") : t("Left eye"));
export const fieldNames = () => ({ macula: t("Macula"), disc: t("Disc"), other: t("Other") });
export const sexNames = (): Record<SexEnum, string> => ({ female: t("Female"), male: t("Male"), other: t("Other") });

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

export function photographLine({ verdict, error }: Pick<Photograph, "verdict" | "error">): Line {
  if (error) return { tone: "retake", text: error };
  if (!verdict) return { tone: "", text: t("The server will check this image.") };
  if (verdict.modality === "oct") return { tone: "", text: t("OCT scan") };
  if (verdict.fault) return { tone: "retake", text: `${t("Retake.")} ${adviceFor(verdict.fault)}` };
  return { tone: "sent", text: t("Good photograph") };
}

export function provisionalLine(triage: Triage): Line {
  const text = {
    urgent: t("Provisional: signs that may threaten sight. Tell your supervisor today."),
    refer: t("Provisional: possible signs of disease. An eye doctor will decide."),
    retake: t("Provisional: no result, since an eye is missing or unclear."),
    routine: t("Provisional: nothing that needs a referral was seen. An eye doctor will decide."),
  }[triage];
  return { tone: triage, text };
}

export function dueLine(kind: StepKind, dueOn: string | null, facility?: string | null): Line {
  const date = dueOn ? formatDay(dueOn) : "";
  const text = {
    urgent: t("Urgent referral by %(date)s", { date }),
    refer: t("Referral by %(date)s", { date }),
    awaiting_grade: t("Sent, waiting for the eye doctor"),
    hospital_care: t("Under hospital care"),
    retake: t("Photograph again by %(date)s", { date }),
    recall: t("Next screening by %(date)s", { date }),
    invite: t("First screening by %(date)s", { date }),
    none: t("No longer in the programme"),
  }[kind];
  return { tone: kind, text: facility ? `${text} · ${facility}` : text };
}

export function stepLine({ kind, due_on, facility, label, status, appointment_on }: Step): Line {
  if (status === "attended") return { tone: "hospital_care", text: t("Seen at the hospital") };
  const { tone, text } = dueLine(kind, due_on, facility?.name);
  const booked = status === "booked" && appointment_on && `${t("Appointment")}: ${formatDay(appointment_on)}`;
  const why = ["urgent", "refer", "none"].includes(kind) && label;
  return { tone, text: [text, why, booked].filter(Boolean).join(" · ") };
}

export const retakeLine = ({ eye, label }: EyeToRetake): Line => ({
  tone: "retake",
  text: `${eyeName(eye)}: ${label}`,
});
