export type Eye = "right" | "left";
export const EYES: readonly Eye[] = ["right", "left"];

export interface Session {
  token: string;
  username: string;
  campaign: string;
  campaign_name: string;
  key_id: string;
  public_key: string;
  revoked?: boolean;
}

/** What the phone remembers of a visit. It holds no name and no image. */
export interface Visit {
  id: string;
  campaign: string;
  code: string;
  startedAt: number;
  photographs: { id: string; eye: Eye }[];
  absent: Eye[];
  finished: boolean;
  /** By photograph: null when it can be graded, or else what to do about it. */
  verdicts: Record<string, string | null>;
  refusal?: string;
  followUp: { kind: "urgent" | "refer" | "retake" | "recall"; due_on: string } | null;
}

/** One sealed request, waiting for its receipt. */
export interface Parcel {
  order?: number;
  id: string;
  visit: string;
  campaign: string;
  path: string;
  envelope: Uint8Array<ArrayBuffer>;
}
