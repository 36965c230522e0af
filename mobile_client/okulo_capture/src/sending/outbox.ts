/** Sending what waits. A parcel is deleted only for a receipt that matches it. */
import { signal } from "@preact/signals";
import { Refused, sendSealed } from "../api.ts";
import { t } from "../language.ts";
import type { Receipt } from "../schema.ts";
import { sha256 } from "../seal.ts";
import { withDatabase } from "../storage/database.ts";
import { kept, loadWaiting, save, waitingFor } from "../storage/records.ts";
import type { Parcel, Session } from "../types.ts";
import type { Waiting } from "./order.ts";

const RETRY_REFUSED_AFTER = 5 * 60_000;

/** By the order of the parcel that the server would not take. */
const refusals = signal<Record<number, { message: string; retryAt: number }>>({});

export const refusalOf = (group: Waiting | undefined) => group && refusals.value[group.orders[0] as number];

export function retryRefused(): void {
  for (const refusal of Object.values(refusals.value)) refusal.retryAt = 0;
}

/** Sends the visit that was last worked on. Returns whether there was one. */
export async function sendNextVisit(session: Session): Promise<boolean> {
  const group = (await loadWaiting()).find((each) => (refusalOf(each)?.retryAt ?? 0) <= performance.now());
  if (!group) return false;
  for (const order of group.orders) {
    try {
      await send(session, order);
    } catch (error) {
      // What is wrong with one visit must not hold up the rest.
      if (!(error instanceof Refused) || error.stopsEverything) throw error;
      const refusal = { message: error.message, retryAt: performance.now() + RETRY_REFUSED_AFTER };
      refusals.value = { ...refusals.value, [order]: refusal };
      break;
    }
  }
  return true;
}

async function send(session: Session, order: number): Promise<void> {
  const parcel = await withDatabase((database) => database.get("outbox", order));
  if (!parcel) return;
  const receipt = await sendSealed(parcel.path, session.token, parcel.envelope);
  if (receipt.id !== parcel.id || receipt.sha256 !== (await sha256(parcel.envelope))) {
    throw new Error(t("The server can't be reached."));
  }
  await withDatabase((database) => database.delete("outbox", order));
  await noteRemarks(parcel, receipt);
}

async function noteRemarks(parcel: Parcel, { set_aside = {}, not_applied }: Receipt): Promise<void> {
  const text = [not_applied, ...Object.values(set_aside)].filter(Boolean).join(" ");
  if (!text) return;
  const notice = { id: parcel.id, visit: parcel.visit, text };
  await save("notices", [...(kept.notices.value ?? []).filter(({ id }) => id !== parcel.id), notice]);
}

/** Deletes parcels that the worker no longer wants, where a refusal would keep their correction from ever being sent. */
export async function abandonRefused(visit: string, isUnwanted: (parcel: Parcel) => boolean): Promise<void> {
  const group = waitingFor(visit);
  // A photograph that was moved to another visit still travels with this one.
  if (!group || !refusalOf(group) || group.visits.length > 1) return;
  await withDatabase(async (database) => {
    for (const order of group.orders) {
      const parcel = await database.get("outbox", order);
      if (parcel && isUnwanted(parcel)) await database.delete("outbox", order);
    }
  });
}
