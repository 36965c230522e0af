/** Joining a campaign, and leaving it. */
import { signal } from "@preact/signals";
import { call, Refused } from "./api.ts";
import { t } from "./language.ts";
import { startAfresh, wipe } from "./locking.ts";
import type { SignIn } from "./schema.ts";
import { syncNow } from "./sending/sync.ts";
import { withDatabase } from "./storage/database.ts";
import { campaignOwed, kept, save } from "./storage/records.ts";
import type { Session } from "./types.ts";

const UNFINISHED = "enrolment";

/** A new token waits here, in memory alone, until there is a PIN to keep it under. */
export const awaitingPin = signal<Session>();

/** A code that was traded, or may have been. It gives a token again until one has been used. */
export const unfinishedEnrolment = (): SignIn | null => JSON.parse(localStorage.getItem(UNFINISHED) ?? "null");

export async function enrolByCode(code: string, device_name?: string): Promise<void> {
  const attempt = unfinishedEnrolment()?.attempt ?? crypto.randomUUID();
  const proof = { enrolment_code: code, attempt, device_name };
  localStorage.setItem(UNFINISHED, JSON.stringify(proof));
  await enrol(proof).catch((error) => {
    if (error instanceof Refused && [400, 401, 409].includes(error.status)) localStorage.removeItem(UNFINISHED);
    throw error;
  });
}

export async function enrol(proof: SignIn): Promise<void> {
  const body = { ...proof, campaign: (await campaignOwed()) ?? proof.campaign };
  const session = await call("POST devices/", undefined, { body });
  const before = kept.session.value;
  if (before?.username !== session.username || before.campaign !== session.campaign) {
    awaitingPin.value = session;
    return;
  }
  await keepSession(session, before);
  syncNow();
}

export async function finishEnrolment(session: Session, pin: string): Promise<void> {
  const before = kept.session.value;
  await startAfresh(pin, () => keepSession(session, before));
  awaitingPin.value = undefined;
}

async function keepSession(session: Session, before: Session | undefined): Promise<void> {
  await withDatabase((database) => database.put("campaign", session.campaign, "campaign"));
  await save("session", session);
  localStorage.removeItem(UNFINISHED);
  void navigator.storage?.persist();
  // Nobody holds the old token now, so it shouldn't stay among the team's phones.
  if (before && !before.revoked) await call("DELETE device/", before.token, { patience: 4000 }).catch(() => {});
}

export async function signOut(session: Session): Promise<void> {
  if (await campaignOwed()) throw new Error(t("Send what is waiting before you sign out."));
  await call("DELETE device/", session.token);
  await wipe();
}
