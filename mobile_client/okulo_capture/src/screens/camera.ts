import { button, field, h, openDialog, status } from "../dom";
import { type Examined, examineFile, examineFrame, examineLiveVideo } from "../examine";
import { t } from "../language";
import { loadModels } from "../models";
import { load } from "../storage";
import { eyeHeading } from "./eye-heading";
import { review, type Target } from "./review";
import { eyeName } from "./status";

type Range = { min: number; max: number; step: number };
/** What Chromium on Android adds to the standard. */
type Abilities = { torch?: boolean; focusDistance?: Range; zoom?: Range };

export async function openCamera(target: Target): Promise<void> {
  const lensAdapter = Boolean((await load("setup"))?.lensAdapter);
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { facingMode: "environment", width: { ideal: 2560 }, height: { ideal: 1920 } } })
    .catch((cause) =>
      Promise.reject(new Error(t("The camera can't be opened. Allow it in the browser, or choose a file."), { cause })),
    );
  const track = stream.getVideoTracks()[0] as MediaStreamTrack;
  const video = h("video", { srcObject: stream, muted: true, autoplay: true, playsInline: true });
  const progress = status("", "");

  const take = (examine: () => Promise<Examined>, doing: string) => async () => {
    progress.textContent = doing;
    await Promise.all([video.play(), loadModels(target.session)]);
    const examined = await examine().finally(() => (progress.textContent = ""));
    dialog.close();
    await review(target, examined, () => openCamera(target));
  };
  const still = async () => {
    const photo = "ImageCapture" in window ? await new ImageCapture(track).takePhoto().catch(() => null) : null;
    return photo ? examineFile(photo, lensAdapter) : examineFrame(video, lensAdapter);
  };
  const photograph = button(t("Take photograph"), take(still, t("Checking…")), lensAdapter ? "" : "primary");
  const record = button(
    t("Take a short video"),
    take(() => examineLiveVideo(video, lensAdapter), t("Hold still…")),
    lensAdapter ? "primary" : "",
  );

  const dialog = openDialog(
    `eye full ${target.eye}`,
    eyeName(target.eye),
    h(
      "div",
      { className: "row" },
      eyeHeading(target.eye),
      h("button", { className: "quiet", onclick: () => dialog.close() }, t("Close")),
    ),
    video,
    Object.assign(progress, { role: "status" }),
    h("div", { className: "pair" }, ...controlsFor(track)),
    ...(lensAdapter ? [photograph, record] : [record, photograph]),
  );
  dialog.addEventListener("close", () => track.stop());
}

function controlsFor(track: MediaStreamTrack): HTMLElement[] {
  const abilities = (track.getCapabilities?.() ?? {}) as Abilities;
  const chosen: Record<string, unknown> = {};
  // Each call replaces all earlier constraints.
  const apply = (more: object) =>
    track.applyConstraints({ ...track.getConstraints(), advanced: [Object.assign(chosen, more)] }).catch(() => {});
  const slider = (label: string, { min, max, step }: Range, change: (value: number) => object) => {
    const input = h("input", {
      type: "range",
      min: `${min}`,
      max: `${max}`,
      step: `${step || "any"}`,
      value: `${min}`,
    });
    input.oninput = () => apply(change(input.valueAsNumber));
    return field(label, input);
  };
  const torch = h("input", { type: "checkbox", onchange: () => apply({ torch: torch.checked }) });
  return [
    abilities.torch && h("label", { className: "check row" }, torch, t("Torch")),
    abilities.focusDistance &&
      slider(t("Focus"), abilities.focusDistance, (focusDistance) => ({ focusMode: "manual", focusDistance })),
    abilities.zoom && slider(t("Zoom"), abilities.zoom, (zoom) => ({ zoom })),
  ].filter((each) => each instanceof HTMLElement);
}
