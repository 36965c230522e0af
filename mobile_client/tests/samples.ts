/** Plainly synthetic records, for the unit tests. */
import type { ListedPerson, VisitState } from "../okulo_capture/src/schema.ts";
import type { Eye, Photograph, Step, Verdict, Visit } from "../okulo_capture/src/types.ts";

export const GOOD: Verdict = { modality: "fundus", fault: null, p_gradable: 1, looks_like: null, triage: "routine" };
export const BLURRED: Verdict = { ...GOOD, fault: "blurred", triage: "retake" };

export const photograph = (eye: Eye, verdict = GOOD, id = `${eye} photograph`): Photograph => ({
  id,
  eye,
  field: "macula",
  verdict,
});

export const visit = (more: Partial<Visit> = {}): Visit => ({
  id: "visit",
  participant: "person",
  startedAt: 0,
  photographs: [photograph("right"), photograph("left")],
  absent: [],
  skipped: {},
  finished: true,
  followUp: null,
  ...more,
});

export const state = (more: Partial<VisitState> = {}): VisitState => ({
  id: "visit",
  code: "00000-00000",
  participant: "person",
  captured_at: "2027-01-08T10:00:00Z",
  site: null,
  camera: null,
  context: {},
  finished: false,
  graded: false,
  absent_eyes: [],
  skipped_eyes: {},
  erased: false,
  captures: [],
  result: null,
  follow_up: null,
  ...more,
});

export const listed = (step: Partial<Step>, more: Partial<ListedPerson> = {}): ListedPerson => ({
  id: "person",
  code: "00000-00000",
  aliases: [],
  details: null,
  day: null,
  must_contact: false,
  step: {
    kind: "recall",
    reason: "",
    label: "",
    due_on: "2028-01-08",
    provisional: false,
    status: "created",
    appointment_on: null,
    facility: null,
    ...step,
  },
  last_result: null,
  retake: null,
  history: { is_retake: false, treated_before: false, explained_sight: {} },
  visits: [],
  ...more,
});
