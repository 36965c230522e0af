/** Made from the OpenAPI document by `python scripts/api_types.py`. Don't edit it. */

export interface Calls {
  "GET device/": { body: undefined; answer: DeviceState };
  "DELETE device/": { body: undefined; answer: undefined };
  "POST devices/": { body: SignIn; answer: Enrolment };
  "GET participants/expected/": { body: undefined; answer: ExpectedIds };
  "POST participants/search/": { body: Sought; answer: Found[] };
  "POST visit-states/": { body: Ids; answer: VisitState[] };
}

export type CameraState = {
  id: string;
  name: string;
  lens_adapter: boolean;
  /** How it names its files, if that has been saved. */
  file_pattern: string;
  /** The chance from which the model refers a visit with this camera. */
  threshold: number;
};

export type CaptureState = {
  id: string;
  eye: EyeEnum;
  error: string | null;
  /** As `okulo analyse` prints it. Null until analysed. */
  result: Record<string, unknown> | null;
  /** Only from `capture-states/`, as is `tray`. */
  site?: string | null;
  /** Why it waits to be matched with a person. */
  tray?: string | null;
};

export type CodeEnum =
  | "invalid"
  | "unopenable"
  | "unauthorised"
  | "bad_credentials"
  | "second_factor"
  | "forbidden"
  | "not_found"
  | "conflict"
  | "choose_campaign"
  | "stale"
  | "too_large"
  | "throttled"
  | "busy"
  | "unavailable";

export type DeviceState = {
  username: string;
  campaign: string;
  campaign_name: string;
  key_id: string;
  /** The uncompressed P-256 point to seal to, in hexadecimal. */
  public_key: string;
  sites: Named[];
  cameras: CameraState[];
  /** The manifests of the `gate` and the `grader`, and the verdict's `limits`. */
  models: Record<string, unknown>;
};

export type Enrolment = {
  username: string;
  campaign: string;
  campaign_name: string;
  key_id: string;
  /** The uncompressed P-256 point to seal to, in hexadecimal. */
  public_key: string;
  sites: Named[];
  cameras: CameraState[];
  /** The manifests of the `gate` and the `grader`, and the verdict's `limits`. */
  models: Record<string, unknown>;
  token: string;
};

export type ExpectedIds = {
  ids: string[];
};

export type EyeEnum = "right" | "left" | "unknown";

export type FollowUpState = {
  kind: KindEnum;
  reason: string;
  due_on: string;
  facility: string | null;
};

export type Found = {
  id: string;
  code: string;
  last_visit_at: string | null;
};

export type Ids = {
  ids: string[];
};

export type KindEnum = "urgent" | "refer" | "retake" | "recall";

export type Named = {
  id: string;
  name: string;
};

export type Problem = {
  code: CodeEnum;
  message: string;
};

export type Receipt = {
  id: string;
  /** Of the envelope received. Delete your copy only if it matches. */
  sha256: string;
  duplicate: boolean;
  /** For a visit: each detail that can't be right, and why. */
  set_aside?: Record<string, string>;
};

export type SignIn = {
  /** In place of username and password. */
  enrolment_code?: string;
  username?: string;
  password?: string;
  second_factor?: string;
  device_name?: string;
  /** Needed by a field worker in several campaigns. */
  campaign?: string;
};

export type Sought = {
  code?: string;
  name?: string;
  phone?: string;
  date_of_birth?: string;
  reference?: string;
};

export type VisitState = {
  id: string;
  code: string;
  erased: boolean;
  captures: CaptureState[];
  /** The model's, as `okulo analyse --by-visit` prints it. Null until all is analysed. */
  result: Record<string, unknown> | null;
  /** Null until there is a final grade, or a referral. */
  follow_up: FollowUpState | null;
};
