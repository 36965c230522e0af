/** Made from the OpenAPI document by `python scripts/api_types.py`. Don't edit it. */

export interface Calls {
  "GET device/": { body: undefined; answer: DeviceState };
  "PATCH device/": { body: PatchedDeviceName; answer: DeviceState };
  "DELETE device/": { body: undefined; answer: undefined };
  "GET device/wording/": { body: undefined; answer: Wording };
  "POST devices/": { body: SignIn; answer: Enrolment };
  "GET participants/expected/": { body: undefined; answer: ExpectedIds };
  "POST participants/search/": { body: Sought; answer: Found[] };
  "POST visit-states/": { body: Ids; answer: VisitState[] };
  "GET worklist/": { body: undefined; answer: Worklist };
}

export type Acuity = "6/6" | "6/9" | "6/12" | "6/18" | "6/24" | "6/36" | "6/60" | "3/60" | "CF" | "HM" | "PL" | "NPL";

export type CameraState = {
  id: string;
  name: string;
  lens_adapter: boolean;
  /** How it names its files, if that has been saved. */
  file_pattern: string;
  /** The chance from which the model refers a visit with this camera. */
  threshold: number;
};

export type CaptureChange = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  capture: string;
  /** The visit to move it to, once that has been sent. */
  visit?: string;
  eye?: EyeEnum;
  field?: FieldEnum;
  remove?: boolean;
};

export type CaptureHeader = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  visit: string;
  eye: EyeEnum;
  field?: FieldEnum;
  bulk?: boolean;
};

export type CaptureResult = {
  /** A failed analysis has nothing else. * `urgent` - urgent * `refer` - refer * `retake` - retake * `routine` - routine */
  triage: TriageEnum;
  modality?: ModalityEnum;
  gradable?: boolean;
  p_gradable?: number;
  fault?: FaultEnum | null;
  advice?: string | null;
  looks_like?: Side | null;
  shows?: Part[];
  grade?: number;
  p_any?: number;
  p_referable?: number;
  referable?: boolean;
  oedema?: ModelOedema | null;
  findings?: string[];
  doubtful?: boolean;
  oct_label?: string;
  oct_probability?: number;
  oct_slice?: number;
  bundle?: string;
  page?: number;
  pages?: number;
};

export type CaptureState = {
  id: string;
  eye: EyeEnum;
  field: FieldEnum | null;
  error: string | null;
  /** As `okulo analyse` prints it. Null until analysed. */
  result: CaptureResult | null;
  /** Only from `capture-states/`, as is `tray`. */
  site?: string | null;
  /** Why it waits to be matched with a person. */
  tray?: string | null;
};

export type Choice = {
  id: string;
  name: string;
};

export type ClinicalContext = {
  diabetes?: DiabetesEnum;
  diabetes_years?: number;
  pregnant?: boolean;
  pregnancy_weeks?: number;
  symptoms?: SymptomsEnum;
  /** Laser, injections or surgery for retinopathy. */
  treated_before?: boolean;
  dilated?: boolean;
  acuity_right?: Acuity;
  acuity_left?: Acuity;
  pinhole_right?: Acuity;
  pinhole_left?: Acuity;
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

export type ConsentEnum = "given" | "held_by_sender";

export type DeviceState = {
  name: string;
  username: string;
  /** Put it in each sealed document, so that the work stays this worker's. */
  made_by: string;
  campaign: string;
  campaign_name: string;
  /** The campaign's contact line, for slips. */
  contact: string;
  /** The usual language of its people. */
  language: string;
  key_id: string;
  /** The uncompressed P-256 point to seal to, in hexadecimal. */
  public_key: string;
  /** Where people are referred from a site that names no facility. */
  facility: Facility | null;
  sites: SiteState[];
  cameras: CameraState[];
  models: Models;
  protocol: Protocol;
};

export type DiabetesEnum = "type_1" | "type_2" | "gestational" | "other";

export type Enrolment = {
  name: string;
  username: string;
  /** Put it in each sealed document, so that the work stays this worker's. */
  made_by: string;
  campaign: string;
  campaign_name: string;
  /** The campaign's contact line, for slips. */
  contact: string;
  /** The usual language of its people. */
  language: string;
  key_id: string;
  /** The uncompressed P-256 point to seal to, in hexadecimal. */
  public_key: string;
  /** Where people are referred from a site that names no facility. */
  facility: Facility | null;
  sites: SiteState[];
  cameras: CameraState[];
  models: Models;
  protocol: Protocol;
  token: string;
};

export type ExpectedIds = {
  ids: string[];
};

export type ExplainedSight = {
  right?: Acuity;
  left?: Acuity;
};

export type EyeEnum = "right" | "left" | "unknown";

export type EyeResult = {
  triage: TriageEnum;
  p_referable: number | null;
  gradable: boolean;
  grade: number | null;
  oedema: ModelOedema | null;
  findings: string[];
};

export type EyeToRetake = {
  eye: Side;
  why: RetakeWhy;
  /** Why, in words. */
  label: string;
  /** What the model found wrong in its last picture. * `blurred` - blurred * `dark` - dark * `glare` - glare * `off_centre` - off_centre * `small` - small * `no_retina` - no_retina * `unfamiliar` - unfamiliar */
  fault: FaultEnum | null;
};

export type Facility = {
  name: string;
  address: string;
  phone: string;
};

export type FaultEnum = "blurred" | "dark" | "glare" | "off_centre" | "small" | "no_retina" | "unfamiliar";

export type FieldEnum = "macula" | "disc" | "other";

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
  sex: SexEnum | null;
  birth_year: number | null;
  /** Null unless you gave a name, and they have one. */
  name_agrees: boolean | null;
};

export type History = {
  /** Whether another unclear photograph would refer them. */
  is_retake: boolean;
  treated_before: boolean;
  /** Poor sight that a doctor has explained. */
  explained_sight: ExplainedSight;
};

export type Identity = {
  name?: string;
  phone?: string;
  other_phones?: string[];
  date_of_birth?: string;
  /** Where the date is not known. */
  year_of_birth?: number;
  sex?: SexEnum;
  reference?: string;
  email?: string;
  village?: string;
  /** A site's id. */
  home_clinic?: string;
  language?: string;
  /** Whether they agree to be sent messages. * `yes` - yes * `no` - no */
  messages?: MessagesEnum;
};

export type Ids = {
  ids: string[];
};

export type KindEnum = "urgent" | "refer" | "retake" | "recall";

export type LastResult = {
  kind: StepKind;
  /** The stable name of the protocol's rule, or of the way they left. */
  reason: string;
  /** The same in words. */
  label: string;
  /** The day of the photographs. */
  on: string;
};

export type Limits = {
  smallest_field: number;
  seen_despite_poor_image: number;
  sure_of_side: number;
  shown_in_good_image: number;
  shown_in_poor_image: number;
  sure_of_oct: number;
};

export type ListedDay = {
  id: string;
  date: string;
  site: string;
  site_name: string;
  opens_at: string | null;
  closes_at: string | null;
};

export type ListedPerson = {
  id: string;
  code: string;
  /** The ids of records that were joined to this one. */
  aliases: string[];
  details: PersonDetails | null;
  /** The screening day on which they have a place. */
  day: string | null;
  must_contact: boolean;
  step: PresentStep;
  last_result: LastResult | null;
  retake: Retake | null;
  history: History;
  /** This worker's own, newest first. */
  visits: string[];
};

export type Manifest = {
  format: number;
  name: string;
  role: string;
  backbone: string;
  size: number;
  enhancement: string[];
  outputs: string[];
  thresholds: Record<string, number>;
  sha256: string;
  terms: string;
};

export type MessagesEnum = "yes" | "no";

export type ModalityEnum = "fundus" | "oct" | "other";

export type ModelOedema = "none" | "non_centre" | "centre";

export type Models = {
  gate: Manifest;
  grader: Manifest;
  limits: Limits;
};

export type Part = "macula" | "disc";

export type PatchedDeviceName = {
  name?: string;
};

export type PersonDetails = {
  name: string;
  /** Their record number. */
  reference: string;
  /** The main one first. */
  phones: string[];
  village: string;
  age: number | null;
  /** Null if only the year is known. */
  date_of_birth?: string | null;
  sex: SexEnum | null;
  language: string | null;
  diabetes: DiabetesEnum | null;
  diabetes_since: number | null;
};

export type PresentStep = {
  kind: StepKind;
  /** The stable name of the protocol's rule, or of the way they left. */
  reason: string;
  /** The same in words. */
  label: string;
  /** Null only for someone who has left the programme. */
  due_on: string | null;
  /** Whether it rests on a read that is not yet final. */
  provisional: boolean;
  status: StepStatus;
  appointment_on: string | null;
  facility: Facility | null;
};

export type Problem = {
  code: CodeEnum;
  message: string;
  /** With `choose_campaign`. */
  campaigns?: Choice[];
  /** With `unauthorised`: the token will work again once its worker is enabled. */
  suspended?: boolean;
};

export type Protocol = {
  version: number;
  /** By the name of each reason. */
  rules: Record<string, Rule>;
  /** The reason for each stage, from 0 to 4. */
  retinopathy: string[];
  /** The reason for `non_centre` and `centre` oedema. */
  macula: Record<string, string>;
};

export type Receipt = {
  id: string;
  /** Of the envelope received. Delete your copy only if it matches. */
  sha256: string;
  duplicate: boolean;
  /** For a visit: each detail that can't be right, and why. */
  set_aside?: Record<string, string>;
  /** For a correction: what was not done, for the worker. */
  not_applied?: string;
};

export type Retake = {
  /** The visit to add to. With none, start one for both eyes. */
  visit: string | null;
  due_on: string;
  /** Each stays until it has a usable picture, or a reader has decided. */
  eyes: EyeToRetake[];
};

export type RetakeWhy = "not_photographed" | "no_view" | "ungradable" | "unreadable_scan" | "asked_for";

export type Rule = {
  kind: StepKind;
  days: number;
  months: number;
  /** From 0, for none, to 5, for a threat to sight. */
  concern: number;
  /** Of two reasons that call for the same step, the lower is named. */
  precedence: number;
};

export type SexEnum = "female" | "male" | "other";

export type Side = "right" | "left";

export type SignIn = {
  /** In place of username and password. */
  enrolment_code?: string;
  /** Random. The same code and attempt give a new token, until one has been used. */
  attempt?: string;
  username?: string;
  password?: string;
  second_factor?: string;
  /** A name that is in use is given a number. */
  device_name?: string;
  /** Needed by a field worker in several campaigns. */
  campaign?: string;
};

export type SiteState = {
  id: string;
  name: string;
  /** Where its people are referred. */
  facility: Facility | null;
};

export type Skip = "no_view" | "declined" | "unable" | "equipment";

export type SkippedEyes = {
  right?: Skip;
  left?: Skip;
};

export type SlipLabels = {
  name: string;
  code: string;
  photographed: string;
  where: string;
  address: string;
  phone: string;
  appointment: string;
  right: string;
  left: string;
};

export type SlipLanguage = {
  code: string;
  name: string;
  from_right: boolean;
  /** By reason, what to tell the person. */
  found: Record<string, string>;
  /** By reason, what was seen in one eye. */
  in_an_eye: Record<string, string>;
  /** By kind of step, with a `{date}` to fill in. */
  what_to_do: Record<string, string>;
  advice: string[];
  labels: SlipLabels;
  months: string[];
  title: string;
  provisional: string;
  await_result: string;
  overdue: string;
  ask_where: string;
  no_changes: string;
  unclear: string;
  not_photographed: string;
  poor_sight: string;
  footnote: string;
  date: string;
};

export type Sought = {
  code?: string;
  name?: string;
  phone?: string;
  date_of_birth?: string;
  reference?: string;
};

export type StepKind =
  "urgent" | "refer" | "awaiting_grade" | "hospital_care" | "retake" | "recall" | "invite" | "none";

export type StepStatus = "created" | "sent" | "booked" | "missed" | "attended" | "set_aside";

export type SymptomsEnum = "none" | "new" | "sudden_loss";

export type TriageEnum = "urgent" | "refer" | "retake" | "routine";

export type VisitCancellation = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  visit: string;
  /** Erases them too, if only this visit knows of them. */
  forget_person?: boolean;
};

export type VisitEdit = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  visit: string;
  /** Only the details that change. A blank clears one. */
  identity?: Identity;
  /** The whole of it. */
  context?: ClinicalContext;
  site?: string;
  camera?: string;
};

export type VisitFinish = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  absent_eyes?: Side[];
  skipped_eyes?: SkippedEyes;
};

export type VisitResult = {
  triage: TriageEnum;
  p_referable: number | null;
  threshold: number;
  gradable: boolean;
  /** By side. */
  needs: Record<string, ("macula" | "disc")[]>;
  /** By side. */
  eyes: Record<string, EyeResult>;
};

export type VisitStart = {
  /** From the state of the device that did the work, whichever sends it. */
  made_by?: string;
  participant: string;
  /** For a new `participant`: the code that they gave. They are joined with its owner. */
  code?: string;
  /** For a new `participant`. */
  identity?: Identity;
  consent: ConsentEnum;
  captured_at: string;
  context?: ClinicalContext;
  site?: string;
  camera?: string;
};

export type VisitState = {
  id: string;
  code: string;
  participant: string;
  captured_at: string;
  site: string | null;
  camera: string | null;
  context: ClinicalContext;
  finished: boolean;
  absent_eyes: Side[];
  skipped_eyes: SkippedEyes;
  /** Whether it has a final grade, as it now is. */
  graded: boolean;
  erased: boolean;
  captures: CaptureState[];
  /** The model's, as `okulo analyse --by-visit` prints it. Null until all is analysed. */
  result: VisitResult | null;
  /** What this visit led to. The worklist has the present step. */
  follow_up: FollowUpState | null;
};

export type Wording = {
  languages: SlipLanguage[];
};

export type Worklist = {
  /** When a device must forget the people's details. */
  expires_at: string;
  days: ListedDay[];
  people: ListedPerson[];
  /** Whether more people belong on the list than its 5,000. */
  more: boolean;
};
