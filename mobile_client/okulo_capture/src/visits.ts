/** What a field worker does. Each step is sealed and queued at once, so nothing waits for the network. */
import { seal } from "./seal";
import { load, saveVisit } from "./storage";
import { announceChange, syncSoon } from "./sync";
import type { Eye, Photograph, Session, Skip, Visit } from "./types";

export function codeOf(participant: string): string {
  const digits = participant.replaceAll("-", "").toUpperCase();
  return `${digits.slice(0, 5)}-${digits.slice(5, 10)}`;
}

/** A returning participant is given by id, and a new one by identity. */
export async function startVisit(session: Session, who: string | object, context: object): Promise<Visit> {
  const participant = typeof who === "string" ? who : crypto.randomUUID();
  const id = crypto.randomUUID();
  const { site, camera } = (await load("setup")) ?? {};
  const visit: Visit = {
    id,
    participant,
    startedAt: Date.now(),
    camera,
    photographs: [],
    absent: [],
    skipped: {},
    finished: false,
    followUp: null,
  };
  const identity = typeof who === "string" ? undefined : who;
  const document = {
    participant,
    identity,
    context,
    site,
    camera,
    consent: "given",
    captured_at: new Date().toISOString(),
  };
  await queue(visit, id, `visits/${id}/`, await seal(session, `visit/${id}`, document), () => {});
  return visit;
}

export async function addPhotograph(session: Session, visit: Visit, photograph: Omit<Photograph, "id">, image: Blob) {
  const [id, { eye, field }] = [crypto.randomUUID(), photograph];
  const envelope = await seal(session, `capture/${id}`, { visit: visit.id, eye, field }, image);
  await queue(visit, id, `captures/${id}/`, envelope, (stored) => {
    stored.photographs.push({ id, ...photograph });
    stored.followUp = null;
    if (stored.absent.includes(eye)) Object.assign(stored, { absent: [], finished: false });
  });
}

export async function finishVisit(session: Session, visit: Visit): Promise<void> {
  const envelope = await seal(session, `finish/${visit.id}`, {
    absent_eyes: visit.absent,
    skipped_eyes: visit.skipped,
  });
  await queue(visit, visit.id, `visits/${visit.id}/finish/`, envelope, (stored) => {
    stored.finished = true;
  });
}

/** Says why an eye has no photograph, or, with null, takes that back. */
export async function excuse(visit: Visit, eye: Eye, reason: Skip | "absent" | null): Promise<void> {
  await saveVisit(visit, (stored) => {
    stored.absent = reason === "absent" ? [eye] : stored.absent.filter((each) => each !== eye);
    stored.skipped[eye] = reason === "absent" ? undefined : (reason ?? undefined);
    stored.finished = false;
  });
  announceChange();
}

async function queue(
  visit: Visit,
  id: string,
  path: string,
  envelope: Uint8Array<ArrayBuffer>,
  change: (stored: Visit) => void,
) {
  await saveVisit(visit, change, { id, visit: visit.id, queuedAt: Date.now(), path, envelope });
  announceChange();
  syncSoon();
}
