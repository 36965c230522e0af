import type { ClinicalContext, Enrolment, ListedPerson, Worklist } from "./schema.ts";

export const EYES = ["right", "left"] as const;
export type Eye = (typeof EYES)[number];
export type RetinalField = "macula" | "disc" | "other";
export type Part = "macula" | "disc";
export type Skip = "no_view" | "declined" | "unable" | "equipment";
export type Triage = "urgent" | "refer" | "retake" | "routine";
export type Fault = "blurred" | "dark" | "glare" | "off_centre" | "small" | "no_retina" | "unfamiliar";

export interface Manifest {
  sha256: string;
  size: number;
  enhancement: string[];
  outputs: string[];
  thresholds: Record<string, number>;
}

export interface Models {
  gate: Manifest;
  grader: Manifest;
  limits: Record<
    | "smallest_field"
    | "seen_despite_poor_image"
    | "sure_of_side"
    | "shown_in_good_image"
    | "shown_in_poor_image"
    | "sure_of_oct",
    number
  >;
}

export type Session = Enrolment & {
  revoked?: boolean;
  /** The worker's account is disabled. The token will work again if it is enabled. */
  suspended?: boolean;
};

export type Details = NonNullable<ListedPerson["details"]>;
export type Step = ListedPerson["step"];
export type Day = Worklist["days"][number];

/** Where and with what this phone is working today. */
export interface Setup {
  site?: string;
  camera?: string;
  lensAdapter?: boolean;
}

/** Under the names that the server's results use. */
export interface Verdict {
  modality: "fundus" | "oct" | "other";
  fault: Fault | null;
  p_gradable: number;
  looks_like: Eye | null;
  /** Null where this phone has no model for the picture. */
  triage: Triage | null;
  shows?: Part[];
  grade?: number;
  p_referable?: number;
  oedema?: "none" | "non_centre" | "centre" | null;
  findings?: string[];
}

export interface Photograph {
  id: string;
  eye: Eye;
  field: RetinalField;
  /** The phone's own, until the server's replaces it. */
  verdict: Verdict | null;
  /** Of the file that was chosen, to notice if it is chosen again. */
  fingerprint?: string;
  checkedByServer?: boolean;
  error?: string | null;
  /** The phone's copy of the person's next step doesn't allow for it yet. */
  isNew?: boolean;
}

/** All that the PIN opens of a visit. It holds no name and no image. */
export interface Visit {
  id: string;
  participant: string;
  startedAt: number;
  site?: string;
  camera?: string;
  /** Absent in a visit that Okulo 0.1 began, until the server has told it. */
  context?: ClinicalContext;
  /** The person's, for their slip. */
  language?: string;
  registeredThem?: boolean;
  /** A code that the phone didn't know, for the server to look up. */
  typedCode?: string;
  photographs: Photograph[];
  absent: Eye[];
  skipped: Partial<Record<Eye, Skip>>;
  finished: boolean;
  graded?: boolean;
  /** It has changed since the phone last fetched the person's next step. */
  isAheadOfList?: boolean;
  /** The server no longer has it, or no longer counts it as this worker's. */
  gone?: boolean;
  /** What the readers decided. The person's present step, where the phone has it, outranks this. */
  followUp: { kind: "urgent" | "refer" | "retake" | "recall"; due_on: string; facility: string | null } | null;
}

/** Something that the server could not do as it was asked, kept until the worker has read it. */
export interface Notice {
  id: string;
  /** As a parcel gives it. A cancelled visit that the server keeps is back on the phone only after its notice. */
  visit: string;
  text: string;
}

/** One sealed request, waiting for its receipt. */
export interface Parcel {
  order?: number;
  id: string;
  visit: string;
  queuedAt: number;
  path: string;
  envelope: Uint8Array<ArrayBuffer>;
}
