import { h } from "../dom";
import { countWaiting } from "../storage";
import type { Eye, Visit } from "../types";

const FOLLOW_UPS = {
  urgent: "Urgent referral",
  refer: "Referral",
  retake: "Photograph again",
  recall: "Next screening",
};

export const status = (tone: string, text: string) => h("p", { className: `status ${tone}` }, text);

export function needsRetake(visit: Visit, eye: Eye): boolean {
  const photographs = visit.photographs.filter((each) => each.eye === eye);
  return photographs.length > 0 && photographs.every(({ id }) => visit.verdicts[id]);
}

export async function visitStatus(visit: Visit): Promise<HTMLElement> {
  if (visit.refusal) return status("urgent", `Kept on this phone. The server said: ${visit.refusal}`);
  if (visit.followUp) {
    const due = new Date(`${visit.followUp.due_on}T00:00`).toLocaleDateString("en-GB", { dateStyle: "long" });
    return status(visit.followUp.kind, `${FOLLOW_UPS[visit.followUp.kind]} by ${due}`);
  }
  if (needsRetake(visit, "right") || needsRetake(visit, "left")) return status("retake", "A retake is needed");
  if (!visit.finished) return status("", "Not finished");
  if (await countWaiting(visit.id)) return status("", "Saved on this phone, waiting to send");
  return status("sent", "Sent, waiting for the eye doctor");
}
