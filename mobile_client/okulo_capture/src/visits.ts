/** What a field worker does. Each step is sealed and queued at once, so nothing waits for the network. */
import { seal } from "./seal";
import { saveVisit } from "./storage";
import { syncSoon } from "./sync";
import type { Eye, Session, Visit } from "./types";

export interface Identity {
  name: string;
  phone: string;
  date_of_birth?: string;
}

export async function startVisit(session: Session, identity: Identity): Promise<Visit> {
  const participant = crypto.randomUUID();
  const digits = participant.replaceAll("-", "").toUpperCase();
  const visit: Visit = {
    id: crypto.randomUUID(),
    campaign: session.campaign,
    code: `${digits.slice(0, 5)}-${digits.slice(5, 10)}`,
    startedAt: Date.now(),
    photographs: [],
    absent: [],
    finished: false,
    verdicts: {},
    followUp: null,
  };
  const document = { participant, identity, consent: "given", captured_at: new Date().toISOString() };
  await queue(visit, visit.id, `visits/${visit.id}/`, await seal(session, `visit/${visit.id}`, document), () => {});
  return visit;
}

export async function addPhotograph(session: Session, visit: Visit, eye: Eye, image: Blob): Promise<void> {
  const id = crypto.randomUUID();
  const envelope = await seal(session, `capture/${id}`, { visit: visit.id, eye }, image);
  await queue(visit, id, `captures/${id}/`, envelope, (stored) => {
    stored.photographs.push({ id, eye });
    stored.followUp = null;
  });
}

export async function finishVisit(session: Session, visit: Visit): Promise<void> {
  const envelope = await seal(session, `finish/${visit.id}`, { absent_eyes: visit.absent });
  await queue(visit, visit.id, `visits/${visit.id}/finish/`, envelope, (stored) => {
    stored.finished = true;
  });
}

export function markAbsent(visit: Visit, absent: Eye[]): Promise<void> {
  return saveVisit(visit, (stored) => Object.assign(stored, { absent, finished: false }));
}

async function queue(
  visit: Visit,
  id: string,
  path: string,
  envelope: Uint8Array<ArrayBuffer>,
  change: (stored: Visit) => void,
): Promise<void> {
  await saveVisit(visit, change, { id, visit: visit.id, campaign: visit.campaign, path, envelope });
  syncSoon();
}
