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

export interface Session {
  token: string;
  username: string;
  campaign: string;
  campaign_name: string;
  key_id: string;
  public_key: string;
  sites: { id: string; name: string }[];
  cameras: { id: string; name: string; lens_adapter: boolean; threshold?: number }[];
  models: Models;
  revoked?: boolean;
}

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
  checkedByServer?: boolean;
  error?: string | null;
}

/** All that the phone keeps of a visit. It holds no name and no image. */
export interface Visit {
  id: string;
  participant: string;
  startedAt: number;
  camera?: string;
  photographs: Photograph[];
  absent: Eye[];
  skipped: Partial<Record<Eye, Skip>>;
  finished: boolean;
  refusal?: string | undefined;
  followUp: { kind: "urgent" | "refer" | "retake" | "recall"; due_on: string; facility: string | null } | null;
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
