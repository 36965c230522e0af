import { action, backLink, button, type Child, choice, field, h, status } from "../dom";
import { t } from "../language";
import { loadVisit, loadWaiting } from "../storage";
import { EYES, type Eye, type Session, type Skip, type Visit } from "../types";
import { codeOf, excuse, finishVisit } from "../visits";
import { openCamera } from "./camera";
import { eyeHeading } from "./eye-heading";
import { chooseFile } from "./review";
import {
  eyeName,
  failures,
  isUnphotographed,
  MOST_TRIES,
  needsRetake,
  partNeeded,
  photographStatus,
  provisional,
  provisionalText,
  visitStatus,
} from "./status";

export async function visitScreen(session: Session, visit: Visit): Promise<Child[]> {
  const finish = async () => {
    // A tap can come before the screen has caught up with the last change.
    const latest = (await loadVisit(visit.id)) ?? visit;
    const missing = EYES.find((eye) => isUnphotographed(latest, eye) && !latest.skipped[eye]);
    if (missing) throw new Error(t("%(eye)s: add a photograph, or say why there is none.", { eye: eyeName(missing) }));
    const poor = EYES.find((eye) => needsRetake(latest, eye));
    if (poor && !confirm(t("%(eye)s: no photograph has passed. Finish anyway?", { eye: eyeName(poor) }))) return;
    await finishVisit(session, latest);
    location.hash = "";
  };
  const [waiting, triage] = [
    (await loadWaiting()).find((each) => each.visit === visit.id),
    provisional(session, visit),
  ];
  return [
    backLink(),
    h("h1", { className: "code" }, codeOf(visit.participant)),
    visit.finished || visit.refusal || visit.followUp
      ? visitStatus(visit, waiting?.since)
      : h("p", { className: "hint" }, t("Give this code to the participant. Their name is now sealed.")),
    ...EYES.map((eye) => eyeCard(session, visit, eye)),
    !visit.followUp &&
      triage &&
      (triage !== "retake" || visit.finished) &&
      h("div", { className: "card provisional" }, status(triage, provisionalText(triage))),
    !visit.finished && button(t("Finish visit"), finish, "primary last thumb"),
  ];
}

function eyeCard(session: Session, visit: Visit, eye: Eye): HTMLElement {
  const photographs = visit.photographs.filter((each) => each.eye === eye);
  const excused = visit.absent.includes(eye) ? "absent" : visit.skipped[eye];
  const reasons = {
    "": "–",
    ...(!visit.absent.some((each) => each !== eye) && { absent: t("The eye is absent") }),
    no_view: t("The retina could not be seen"),
    declined: t("The person declined"),
    unable: t("The person could not keep still or open the eye"),
    equipment: t("The camera failed"),
  };
  const reason = choice(reasons, excused);
  reason.onchange = action(() => excuse(visit, eye, (reason.value || null) as Skip | null));
  const target = { session, visit, eye };
  return h(
    "section",
    { className: `card eye ${eye}`, ariaLabel: eyeName(eye) },
    eyeHeading(eye),
    ...(failures(visit, eye) >= MOST_TRIES
      ? [
          status(
            "retake",
            t("That is enough tries. The best of them is sent with the others, and an eye doctor will look."),
          ),
        ]
      : photographs.filter((each, at) => !each.verdict?.fault || at === photographs.length - 1).map(photographStatus)),
    needsRetake(visit, eye) && partNeeded(visit, eye),
    excused !== "absent" &&
      h(
        "div",
        { className: "pair" },
        button(needsRetake(visit, eye) ? t("Retake") : t("Camera"), () => openCamera(target), "side"),
        h("button", { onclick: () => chooseFile(target) }, t("Choose a file")),
      ),
    isUnphotographed(visit, eye) || excused === "absent" ? field(t("No photograph, because"), reason) : null,
  );
}
