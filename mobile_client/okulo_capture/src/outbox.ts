/** Sending what waits. A parcel is deleted only for a receipt that matches it. */
import { call, Refused } from "./api";
import { withDatabase } from "./database";
import { t } from "./language";
import { sha256 } from "./seal";
import { loadVisit, loadWaiting, saveVisit, type Waiting } from "./storage";
import type { Session } from "./types";

const RETRY_REFUSED_AFTER = 5 * 60_000;
const refusedAt = new Map<string, number>();

export const retryRefused = () => refusedAt.clear();

/** Sends the visit that was last worked on, since that person may still be there. Returns whether there was one. */
export async function sendNextVisit(session: Session): Promise<boolean> {
  const isDue = ({ visit }: Waiting) => performance.now() - (refusedAt.get(visit) ?? -Infinity) > RETRY_REFUSED_AFTER;
  const waiting = (await loadWaiting()).find(isDue);
  if (!waiting) return false;
  try {
    for (const order of waiting.orders) await send(session, order);
    await noteRefusal(waiting.visit, undefined);
  } catch (error) {
    // What is wrong with one visit must not hold up the rest.
    if (!(error instanceof Refused) || [401, 429, 502, 503, 504].includes(error.status)) throw error;
    refusedAt.set(waiting.visit, performance.now());
    await noteRefusal(waiting.visit, error.message);
  }
  return true;
}

async function send(session: Session, order: number): Promise<void> {
  const parcel = await withDatabase((database) => database.get("outbox", order));
  if (!parcel) return;
  const receipt = await call<{ id: string; sha256: string }>("PUT", parcel.path, session.token, parcel.envelope);
  if (receipt.id !== parcel.id || receipt.sha256 !== (await sha256(parcel.envelope))) {
    throw new Error(t("The server can't be reached."));
  }
  await withDatabase((database) => database.delete("outbox", order));
}

async function noteRefusal(id: string, refusal: string | undefined): Promise<void> {
  const visit = await loadVisit(id);
  if (visit && visit.refusal !== refusal) await saveVisit(visit, (stored) => Object.assign(stored, { refusal }));
}
