import { signal } from "@preact/signals";
import { Refused } from "../api.ts";
import { formatWait, t } from "../language.ts";
import { syncNow, trouble } from "../sending/sync.ts";
import { waiting } from "../storage/records.ts";
import type { Line } from "../visits/words.ts";
import { Status } from "./controls.tsx";

/** Ticks, so that how long things have waited is drawn again. */
export const now = signal(Date.now());

function describe(): Line {
  const fault = trouble.value instanceof Refused && trouble.value.message;
  if (!waiting.value.length) return { tone: "sent", text: [t("Everything is sent"), fault].filter(Boolean).join(". ") };
  const unsent = t("Visits to send: %(count)s, waiting for up to %(time)s.", {
    count: waiting.value.flatMap((group) => group.visits).length,
    time: formatWait(Math.min(now.value, ...waiting.value.map((group) => group.since))),
  });
  return { tone: "retake", text: `${fault || (trouble.value ? t("No connection.") : t("Sending…"))} ${unsent}` };
}

/** Says how much waits to be sent, and why. */
export const OutboxLine = () => (
  <div class="row">
    <Status {...describe()} />
    <button type="button" class="quiet" onClick={syncNow}>
      {t("Sync now")}
    </button>
  </div>
);
