import { t } from "../language.ts";
import type { Eye } from "../types.ts";
import { eyeName } from "../visits/words.ts";

/** With a face as the field worker sees it, on which this eye is lit. */
export const EyeHeading = ({ eye }: { eye: Eye }) => (
  <div class="eye-heading">
    <span class="face" aria-hidden="true">
      <i />
      <i />
    </span>
    <div>
      <h2>{eyeName(eye)}</h2>
      <small>{eye === "right" ? t("On your left as you face them") : t("On your right as you face them")}</small>
    </div>
  </div>
);
