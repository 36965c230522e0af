import { action, backLink, h } from "../dom";
import { type Photograph, preparePhotograph } from "../photograph";
import { sync } from "../sync";
import { EYES, type Eye, type Session, type Visit } from "../types";
import { addPhotograph, finishVisit, markAbsent } from "../visits";
import { needsRetake, status, visitStatus } from "./status";

const NAMES = { right: "Right eye", left: "Left eye" };

export async function visitScreen(session: Session, visit: Visit): Promise<Node[]> {
  const missing = EYES.filter(
    (eye) => !visit.absent.includes(eye) && !visit.photographs.some((each) => each.eye === eye),
  );
  const finish = action(async () => {
    if (missing.length && !confirm(`No photograph of the ${missing.join(" or ")} eye. Finish as incomplete?`)) return;
    await finishVisit(session, visit);
    location.hash = "";
  });
  return [
    backLink(),
    h("h1", { className: "code" }, visit.code),
    visit.finished || visit.refusal || visit.followUp
      ? await visitStatus(visit)
      : h("p", { className: "hint" }, "Give this code to the participant. Their name is now sealed."),
    ...EYES.map((eye) => eyeCard(session, visit, eye)),
    ...(visit.finished ? [] : [h("button", { className: "primary last", onclick: finish }, "Finish visit")]),
  ];
}

function eyeCard(session: Session, visit: Visit, eye: Eye): HTMLElement {
  const photographs = visit.photographs.filter((each) => each.eye === eye);
  const absent = visit.absent.includes(eye);
  const toggleAbsent = action(async () => {
    await markAbsent(visit, absent ? [] : [eye]);
    sync.dispatchEvent(new Event("change"));
  });
  const label = needsRetake(visit, eye) ? "Retake" : photographs.length ? "Add another" : "Add photograph";
  return h(
    "section",
    { className: `card eye ${eye}`, ariaLabel: NAMES[eye] },
    h("h2", {}, NAMES[eye], h("small", {}, `the participant's own ${eye}`)),
    ...photographs.map(({ id }) => verdict(visit, id)),
    absent
      ? status("", "Recorded as absent")
      : h("button", { onclick: () => choosePhotograph(session, visit, eye) }, label),
    photographs.length === 0 &&
      h("button", { className: "quiet", onclick: toggleAbsent }, absent ? "It is not absent" : "This eye is absent"),
  );
}

function verdict(visit: Visit, id: string): HTMLElement {
  const advice = visit.verdicts[id];
  if (advice === undefined) return status("", "Saved. It is checked when it reaches the server.");
  return advice ? status("retake", advice) : status("sent", "Good photograph");
}

function choosePhotograph(session: Session, visit: Visit, eye: Eye): void {
  // Outside the screen, which may be redrawn while the camera is open.
  const input = h("input", { type: "file", accept: "image/*,.heic,.heif,.dcm", hidden: true, id: "chooser" });
  input.onchange = action(async () => {
    const file = input.files?.[0];
    input.remove();
    if (file) confirmPhotograph(session, visit, eye, await preparePhotograph(file));
  });
  document.getElementById("chooser")?.remove();
  document.body.append(input);
  input.click();
}

function confirmPhotograph(session: Session, visit: Visit, eye: Eye, { file, stripped }: Photograph): void {
  const preview = URL.createObjectURL(file);
  const problem = status("urgent", "");
  const keep = action(async () => {
    try {
      await addPhotograph(session, visit, eye, file);
      dialog.close();
      sync.dispatchEvent(new Event("change"));
    } catch (error) {
      problem.textContent = (error as Error).message;
    }
  });
  const dialog = h(
    "dialog",
    { className: `eye ${eye}`, ariaLabel: `${NAMES[eye]} photograph` },
    h("h2", {}, NAMES[eye]),
    stripped
      ? h("img", { src: preview, alt: "The photograph to be sent" })
      : status(
          "",
          "This phone can't show this kind of file. It will be sealed as it is, and the server will strip it.",
        ),
    problem,
    h("button", { className: "primary", onclick: keep }, "Use this photograph"),
    h("button", { onclick: () => dialog.close() }, "Discard"),
  );
  dialog.onclose = () => {
    URL.revokeObjectURL(preview);
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
}
