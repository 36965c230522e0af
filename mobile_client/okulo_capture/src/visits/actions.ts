/** What a field worker does at a visit. Each step is sealed and queued at once, so nothing waits for the network. */
import { noteTyped } from "../people/names.ts";
import type { ClinicalContext, Identity } from "../schema.ts";
import { kept, saveVisits } from "../storage/records.ts";
import type { Eye, Photograph, Session, Skip, Visit } from "../types.ts";
import { withExcuse, withPhotograph } from "./changes.ts";
import { queue, revise, wrap } from "./parcels.ts";
import { makeThumbnail } from "./thumbnails.ts";

export interface Arrival {
  /** Given for someone who is known already. Their `identity` is then only what has changed. */
  person?: string;
  identity: Identity;
  typedCode?: string;
  context: ClinicalContext;
  language?: string;
}

export async function startVisit(session: Session, { person, identity, typedCode, context, language }: Arrival) {
  const id = crypto.randomUUID();
  const participant = person ?? crypto.randomUUID();
  const { site, camera } = kept.setup.value ?? {};
  const common = { participant, site, camera, context };
  const document = {
    ...common,
    identity: person ? undefined : identity,
    code: typedCode,
    consent: "given" as const,
    captured_at: new Date().toISOString(),
  };
  const parcels = [await wrap(session, "visit", { id, visit: id, document })];
  const hasNews = Object.keys(identity).length > 0;
  if (person && hasNews) parcels.push(await wrap(session, "edit", { visit: id, document: { visit: id, identity } }));
  const visit: Visit = {
    ...common,
    id,
    startedAt: Date.now(),
    language,
    registeredThem: !person,
    typedCode,
    photographs: [],
    absent: [],
    skipped: {},
    finished: false,
    isAheadOfList: true,
    followUp: null,
  };
  await queue({ [id]: () => visit }, ...parcels);
  if (hasNews) await noteTyped(participant, identity);
  return visit;
}

export async function addPhotograph(session: Session, visit: Visit, taken: Omit<Photograph, "id">, image: Blob) {
  const id = crypto.randomUUID();
  const document = { visit: visit.id, eye: taken.eye, field: taken.field };
  const [parcel] = await Promise.all([
    wrap(session, "capture", { id, visit: visit.id, document, image }),
    // A format that the browser can't show has no thumbnail until the server makes one.
    makeThumbnail(id, image).catch(() => {}),
  ]);
  await queue(
    revise(visit, (stored) => withPhotograph(stored, { id, ...taken })),
    parcel,
  );
}

export async function finishVisit(session: Session, visit: Visit): Promise<void> {
  const document = { absent_eyes: visit.absent, skipped_eyes: visit.skipped };
  const parcel = await wrap(session, "finish", { id: visit.id, visit: visit.id, document });
  await queue({ [visit.id]: (stored = visit) => ({ ...stored, finished: true, isAheadOfList: true }) }, parcel);
}

export const excuse = (visit: Visit, eye: Eye, reason: Skip | "absent" | null) =>
  saveVisits({ [visit.id]: (stored = visit) => withExcuse(stored, eye, reason) });
