/** A photograph and its verdict, before it is sealed. */
import { action, button, choice, field, h, openDialog, status } from "../dom";
import { type Examined, examineFile } from "../examine";
import { t } from "../language";
import { loadModels } from "../models";
import { load, loadVisit } from "../storage";
import type { Eye, RetinalField, Session, Visit } from "../types";
import { addPhotograph } from "../visits";
import { eyeHeading } from "./eye-heading";
import { eyeName, failures, MOST_TRIES, photographStatus, provisionalText, triageOf } from "./status";

export interface Target {
  session: Session;
  visit: Visit;
  eye: Eye;
}

export function chooseFile(target: Target): void {
  // Outside the screen, which may be redrawn while the gallery is open. Any type, since camera files often have none.
  const input = h("input", { type: "file", hidden: true, id: "chooser" });
  input.onchange = action(async () => {
    const file = input.files?.[0];
    input.remove();
    if (!file) return;
    performance.mark("okulo:chosen");
    const [setup] = await Promise.all([load("setup"), loadModels(target.session)]);
    await review(target, await examineFile(file, Boolean(setup?.lensAdapter)));
  });
  document.getElementById("chooser")?.remove();
  document.body.append(input);
  input.click();
}

export async function review(target: Target, { verdict, image, stripped }: Examined, again?: () => Promise<void>) {
  const { session, eye } = target;
  const visit = (await loadVisit(target.visit.id)) ?? target.visit;
  const passed = visit.photographs.filter((each) => each.eye === eye && !each.verdict?.fault).map((each) => each.field);
  const fields = { macula: t("Macula"), disc: t("Disc"), other: t("Other") };
  const retinalField = choice(
    fields,
    Object.keys(fields).find((name) => !passed.includes(name as RetinalField)) ?? "other",
  );
  const keep = (side: Eye, next?: () => Promise<void>) => async () => {
    await addPhotograph(session, visit, { eye: side, field: retinalField.value as RetinalField, verdict }, await image);
    dialog.close();
    await next?.();
  };
  const discard = (className: string) => h("button", { className, onclick: () => dialog.close() }, t("Discard"));
  const otherSide = verdict?.looks_like && verdict.looks_like !== eye ? verdict.looks_like : undefined;
  const retake = verdict?.fault && failures(visit, eye) + 1 < MOST_TRIES;
  // A poor photograph is kept too, since disease may be what spoilt it. A picture of no retina may be a face.
  const buttons =
    verdict?.modality === "other"
      ? [button(t("It is a retina. Send it"), keep(eye)), discard("primary")]
      : [
          discard("quiet"),
          button(
            retake ? t("Keep it and retake") : t("Use this photograph"),
            keep(eye, retake ? again : undefined),
            "primary",
          ),
        ];
  const preview = h("img", { alt: t("The photograph to be sent") });
  const said = triageOf(session, visit, [{ eye, verdict }]);
  const triage = said !== "retake" && said;
  const dialog = openDialog(
    `eye full ${eye}`,
    eyeName(eye),
    eyeHeading(eye),
    stripped
      ? preview
      : status(
          "",
          t("This phone can't show this kind of file. It will be sealed as it is, and the server will strip it."),
        ),
    Object.assign(photographStatus({ verdict }), { role: "status" }),
    triage &&
      (triage === "routine"
        ? h("p", { className: "hint" }, t("Provisional: nothing to refer in this photograph."))
        : status(triage, provisionalText(triage))),
    otherSide &&
      h(
        "div",
        { className: "card warning" },
        t("This looks like the other eye."),
        button(`${t("Move to")}: ${eyeName(otherSide)}`, keep(otherSide)),
      ),
    field(t("Centred on"), retinalField),
    ...buttons,
  );
  performance.mark("okulo:verdict", { detail: verdict });
  // Not awaited: taps are ignored until this function returns. A failure shows when the photograph is kept.
  if (stripped) void image.then((file) => (preview.src = URL.createObjectURL(file))).catch(() => {});
  dialog.addEventListener("close", () => URL.revokeObjectURL(preview.src));
}
