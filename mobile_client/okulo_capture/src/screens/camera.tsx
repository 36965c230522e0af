/** The live camera, which says how to aim and keeps the best frame that it has seen. */
import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { showProblem } from "../components/actions.ts";
import { Button } from "../components/controls.tsx";
import { Dialog, DialogHeading, dialog, openDialog } from "../components/dialog.tsx";
import { EyeHeading } from "../components/eye-heading.tsx";
import { useCamera } from "../components/hooks.ts";
import { type Examined, examineFile, examineFrame } from "../examine.ts";
import { t } from "../language.ts";
import { loadModels } from "../models.ts";
import { kept, visitById } from "../storage/records.ts";
import { type Guidance, startAiming } from "../vision/aiming.ts";
import { likelyField } from "../visits/progress.ts";
import { eyeName } from "../visits/words.ts";
import { review, type Target } from "./review.tsx";

const RECORD_FOR = 3000;

type Range = { min: number; max: number; step: number };
/** What Chromium on Android adds to the standard. */
type Abilities = { torch?: boolean; focusDistance?: Range; zoom?: Range };

export const openCamera = (target: Target) => openDialog(() => <Camera {...target} />);

function guidanceText({ advice }: Guidance): string {
  return {
    no_retina: t("Find the red glow of the pupil"),
    small: t("Move closer"),
    dark: t("Too dark: centre the light on the pupil"),
    glare: t("Glare: change the angle a little"),
    blurred: t("Blurred: refocus and hold still"),
    off_centre: t("Ask them to look at the target"),
    good: t("Good. Hold still"),
  }[advice];
}

function Controls({ track }: { track: MediaStreamTrack }) {
  const abilities = (track.getCapabilities?.() ?? {}) as Abilities;
  const chosen = useRef({});
  // Each call replaces all earlier constraints.
  const apply = (more: object) =>
    track
      .applyConstraints({ ...track.getConstraints(), advanced: [Object.assign(chosen.current, more)] })
      .catch(() => {});
  const slider = (label: string, { min, max, step }: Range, change: (value: number) => object) => (
    <label class="field">
      <span>{label}</span>
      <input
        type="range"
        min={min}
        max={max}
        step={step || "any"}
        defaultValue={min}
        onInput={(event) => apply(change(event.currentTarget.valueAsNumber))}
      />
    </label>
  );
  return (
    <div class="pair">
      {abilities.torch && (
        <label class="check row">
          <input type="checkbox" onChange={(event) => apply({ torch: event.currentTarget.checked })} />
          {t("Torch")}
        </label>
      )}
      {abilities.focusDistance &&
        slider(t("Focus"), abilities.focusDistance, (focusDistance) => ({ focusMode: "manual", focusDistance }))}
      {abilities.zoom && slider(t("Zoom"), abilities.zoom, (zoom) => ({ zoom }))}
    </div>
  );
}

function Camera(target: Target) {
  const { session, eye } = target;
  const lensAdapter = Boolean(kept.setup.value?.lensAdapter);
  const { video, track } = useCamera(2560, 1920);
  const guidance = useSignal<Guidance>();
  const doing = useSignal("");
  const aim = useRef<ReturnType<typeof startAiming>>(null);
  useEffect(() => {
    let isOpen = true;
    const begin = () => {
      if (isOpen && track && video.current) {
        aim.current = startAiming(video.current, lensAdapter, (latest) => (guidance.value = latest));
      }
    };
    loadModels(session).then(begin).catch(showProblem);
    return () => {
      isOpen = false;
      aim.current?.stop();
    };
  }, [track]);

  const take = (text: string, examine: () => Promise<Examined | undefined>) => async () => {
    const opened = dialog.value;
    doing.value = text;
    await loadModels(session);
    const examined = await examine().finally(() => (doing.value = ""));
    if (examined && dialog.value === opened) review({ ...target, ...examined, camera: openCamera });
  };
  const still = async () => {
    aim.current?.stop();
    const photo = track && "ImageCapture" in window && (await new ImageCapture(track).takePhoto().catch(() => null));
    return photo ? examineFile(photo, lensAdapter) : examineFrame(video.current as HTMLVideoElement, lensAdapter);
  };
  const bestFrame = async () => aim.current?.finish();
  const shortVideo = () => new Promise((resolve) => setTimeout(resolve, RECORD_FOR)).then(bestFrame);

  const latest = guidance.value;
  const field = likelyField(visitById(target.visit.id) ?? target.visit, eye, null);
  return (
    <Dialog class={`eye ${eye}`} label={eyeName(eye)}>
      <DialogHeading>
        <EyeHeading eye={eye} />
      </DialogHeading>
      <p class="hint">{field === "disc" ? t("Centre on the disc.") : t("Centre on the macula.")}</p>
      <video ref={video} muted autoplay playsInline />
      <meter value={latest?.quality ?? 0} aria-label={t("Quality of the picture")} />
      <p role="status" class={`guidance status ${latest?.advice === "good" ? "sent" : "retake"}`}>
        {doing.value || (latest ? guidanceText(latest) : "…")}
      </p>
      {track && <Controls track={track} />}
      <div class="pair">
        <Button disabled={!track} class={lensAdapter ? "primary" : ""} onTap={take(t("Hold still…"), shortVideo)}>
          {t("Take a short video")}
        </Button>
        <Button disabled={!latest?.hasGoodFrame} class="side" onTap={take(t("Checking…"), bestFrame)}>
          {t("Use the best frame")}
        </Button>
      </div>
      <Button disabled={!track} class={lensAdapter ? "" : "primary"} onTap={take(t("Checking…"), still)}>
        {t("Take photograph")}
      </Button>
    </Dialog>
  );
}
