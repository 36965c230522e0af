/** The order in which parcels are sent. */
import type { Parcel } from "../types.ts";

/** Parcels that must arrive in turn: those of one visit, and of any that a photograph moved to or from. */
export interface Waiting {
  visits: string[];
  since: number;
  orders: number[];
}

const JOINER = "+";

/** What a parcel's `visit` holds when it concerns several. */
export const concerning = (...visits: string[]) => visits.join(JOINER);
export const visitsConcerned = (visit: string) => visit.split(JOINER);

/** Gives the most recently active first, since that person may still be there. */
export function groupParcels(parcels: Required<Pick<Parcel, "visit" | "queuedAt" | "order">>[]): Waiting[] {
  const byVisit = new Map<string, Waiting>();
  for (const { visit, queuedAt, order } of parcels) {
    const concerned = visitsConcerned(visit);
    const earlier = [...new Set(concerned.flatMap((each) => byVisit.get(each) ?? []))];
    const group = {
      visits: [...new Set([...concerned, ...earlier.flatMap((each) => each.visits)])],
      since: Math.min(queuedAt, ...earlier.map((each) => each.since)),
      // A clock can be put back, so the order of sending comes from the counter.
      orders: [order, ...earlier.flatMap((each) => each.orders)].sort((a, b) => a - b),
    };
    for (const each of group.visits) byVisit.set(each, group);
  }
  return [...new Set(byVisit.values())].sort((a, b) => (b.orders.at(-1) ?? 0) - (a.orders.at(-1) ?? 0));
}
