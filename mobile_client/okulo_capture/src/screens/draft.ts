/** The visit form that is being filled in. It is held in memory alone, outside the screen, so that a lock keeps it. */
import { effect, signal } from "@preact/signals";
import { route } from "../route.ts";
import type { Found } from "../schema.ts";
import { hasPin } from "../storage/pin.ts";
import type { Answers } from "../visits/answers.ts";

export interface Draft {
  /** The screen that it belongs to. */
  route: string;
  /** Only the boxes that the worker has touched. */
  answers: Answers;
  person?: string;
  /** What the server said of that person, if it was asked. */
  found?: Found;
  consents?: boolean;
  /** Photographs that were kept under someone else, and are to move to the new visit. */
  carried?: { from: string; photographs: string[]; thenCancel: boolean };
}

export const draft = signal<Draft>({ route: "", answers: {} });

export function amend(change: Partial<Draft>): void {
  draft.value = { ...draft.value, ...change };
}

/** Opens the form for a new visit, with something known already. */
export function beginVisit(known: Partial<Draft>): void {
  draft.value = { route: "new", answers: {}, ...known };
  location.hash = "new";
}

/** Ties a box to the draft. `shown` has what is to be in it until it is touched. */
export const bind = (name: string, shown: Answers) => ({
  value: shown[name] ?? "",
  onValue: (value: string) => amend({ answers: { ...draft.value.answers, [name]: value } }),
});

// The next person must not inherit anything, nor the next worker.
effect(() => {
  if (draft.peek().route !== route.value || !hasPin.value) draft.value = { route: route.value, answers: {} };
});
