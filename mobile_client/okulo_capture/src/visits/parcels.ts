/** Sealing a worker's step, and queueing it with the change that it makes to the phone's own record. */
import type { CaptureChange, CaptureHeader, VisitCancellation, VisitEdit, VisitFinish, VisitStart } from "../schema.ts";
import { seal } from "../seal.ts";
import { syncSoon } from "../sending/sync.ts";
import { type Change, saveVisits } from "../storage/records.ts";
import type { Parcel, Session, Visit } from "../types.ts";

interface Documents {
  visit: VisitStart;
  capture: CaptureHeader;
  finish: VisitFinish;
  edit: VisitEdit;
  cancellation: VisitCancellation;
  "capture-change": CaptureChange;
}

interface Contents<Kind extends keyof Documents> {
  visit: string;
  document: Documents[Kind];
  id?: string;
  image?: Blob;
}

/** The worker's name goes inside, so that the credit is theirs whoever sends it. */
export async function wrap<Kind extends keyof Documents>(
  session: Session,
  kind: Kind,
  { visit, document, id = crypto.randomUUID(), image }: Contents<Kind>,
): Promise<Parcel> {
  const envelope = await seal(session, `${kind}/${id}`, { ...document, made_by: session.made_by }, image);
  const path = kind === "finish" ? `visits/${id}/finish/` : `${kind}s/${id}/`;
  return { id, visit, queuedAt: Date.now(), path, envelope };
}

export async function queue(changes: Record<string, Change>, ...parcels: Parcel[]): Promise<void> {
  await saveVisits(changes, parcels);
  syncSoon();
}

/** Changes a visit in a way that sends it back to a reader, so that what they said of it no longer stands. */
export const revise = (visit: Visit, change: (stored: Visit) => Visit): Record<string, Change> => ({
  [visit.id]: (stored = visit) => ({ ...change(stored), graded: false, followUp: null, isAheadOfList: true }),
});
