/** Running what a tap asks for, and saying what went wrong. */
import { signal } from "@preact/signals";

export const problem = signal("");
let busy = false;

export function showProblem(error: unknown): void {
  problem.value = error instanceof Error ? error.message : "";
}

/** Runs one action at a time, so a double tap can't save twice, and shows what went wrong. */
export function action(work: () => unknown): (event?: Event) => Promise<void> {
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    document.body.ariaBusy = "true";
    problem.value = "";
    try {
      await work();
    } catch (error) {
      showProblem(error);
    }
    busy = false;
    document.body.ariaBusy = "false";
  };
}

/** Opens the gallery. Any type may be chosen, since camera files often have none. */
export function chooseFile(use: (file: File) => Promise<void>): void {
  // Outside the screen, which may be redrawn or locked while the gallery is open.
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true, id: "chooser" });
  input.onchange = action(async () => {
    const file = input.files?.[0];
    input.remove();
    if (file) await use(file);
  });
  document.getElementById("chooser")?.remove();
  document.body.append(input);
  input.click();
}
