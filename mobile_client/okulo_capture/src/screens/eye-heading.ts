import { h } from "../dom";
import { t } from "../language";
import type { Eye } from "../types";
import { eyeName } from "./status";

/** With a face as the field worker sees it, on which this eye is lit. */
export function eyeHeading(eye: Eye): HTMLElement {
  const side = eye === "right" ? t("On your left as you face them") : t("On your right as you face them");
  const face = h("span", { className: "face", ariaHidden: "true" }, h("i"), h("i"));
  return h("div", { className: "eye-heading" }, face, h("div", {}, h("h2", {}, eyeName(eye)), h("small", {}, side)));
}
