/** Finding a returning participant. The phone knows only ids, and the server answers with no name. */
import { call } from "./api";
import { westernDigits } from "./pin";
import { load, loadVisits } from "./storage";
import type { Session } from "./types";
import { codeOf } from "./visits";

export interface Found {
  id: string;
  last_visit_at?: string | null;
}

const PATIENCE = 4000;

export async function knownByCode(typed: string): Promise<Found[]> {
  const digits = westernDigits(typed)
    .toUpperCase()
    .replace(/O/g, "0")
    .replace(/[IL]/g, "1")
    .replace(/[^0-9A-Z]/g, "");
  const known = new Set([
    ...(await loadVisits()).map((visit) => visit.participant),
    ...((await load("expected")) ?? []),
  ]);
  return [...known].filter((id) => codeOf(id).replace("-", "") === digits).map((id) => ({ id }));
}

export const askServer = (session: Session, details: object) =>
  call<Found[]>("POST", "participants/search/", session.token, details, PATIENCE);
