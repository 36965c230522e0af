/** Putting mistakes right. A correction is queued behind what it corrects, sent or not, so the server audits them all. */
import { dropTyped, noteTyped } from "../people/names.ts";
import type { VisitEdit } from "../schema.ts";
import { concerning } from "../sending/order.ts";
import { abandonRefused } from "../sending/outbox.ts";
import { visits } from "../storage/records.ts";
import type { Photograph, Session, Visit } from "../types.ts";
import { withoutPhotograph, withPhotograph } from "./changes.ts";
import { queue, revise, wrap } from "./parcels.ts";
import { dropThumbnail } from "./thumbnails.ts";

export async function relabelPhotograph(
  session: Session,
  visit: Visit,
  photograph: Photograph,
  label: Partial<Pick<Photograph, "eye" | "field">>,
): Promise<void> {
  const document = { capture: photograph.id, ...label };
  const relabel = (stored: Visit) =>
    withPhotograph(label.eye ? withoutPhotograph(stored, photograph) : stored, { ...photograph, ...label });
  await queue(revise(visit, relabel), await wrap(session, "capture-change", { visit: visit.id, document }));
}

export async function movePhotograph(session: Session, from: Visit, photograph: Photograph, to: Visit): Promise<void> {
  const document = { capture: photograph.id, visit: to.id };
  const changes = {
    ...revise(from, (stored) => withoutPhotograph(stored, photograph)),
    ...revise(to, (stored) => withPhotograph(stored, photograph)),
  };
  await queue(changes, await wrap(session, "capture-change", { visit: concerning(from.id, to.id), document }));
}

export async function removePhotograph(session: Session, visit: Visit, photograph: Photograph): Promise<void> {
  const document = { capture: photograph.id, remove: true };
  const parcel = await wrap(session, "capture-change", { visit: visit.id, document });
  await abandonRefused(visit.id, (each) => each.id === photograph.id);
  await queue(
    revise(visit, (stored) => withoutPhotograph(stored, photograph)),
    parcel,
  );
  await dropThumbnail(photograph.id);
}

export async function editVisit(session: Session, visit: Visit, edit: Omit<VisitEdit, "visit">): Promise<void> {
  const { identity, ...ofVisit } = edit;
  const parcel = await wrap(session, "edit", { visit: visit.id, document: { visit: visit.id, ...edit } });
  const change = (stored: Visit) => ({ ...stored, ...ofVisit, language: identity?.language ?? stored.language });
  await queue(edit.context ? revise(visit, change) : { [visit.id]: (stored = visit) => change(stored) }, parcel);
  if (identity) await noteTyped(visit.participant, identity);
}

/** With `forgetPerson`, the server also erases someone whom this visit registered. */
export async function cancelVisit(session: Session, visit: Visit, forgetPerson: boolean): Promise<void> {
  const document = { visit: visit.id, forget_person: forgetPerson };
  const parcel = await wrap(session, "cancellation", { visit: visit.id, document });
  await abandonRefused(visit.id, () => true);
  await queue({ [visit.id]: () => undefined }, parcel);
  for (const { id } of visit.photographs) await dropThumbnail(id);
  const hasOtherVisits = visits.value.some((each) => each.participant === visit.participant);
  if (forgetPerson && !hasOtherVisits) await dropTyped((person) => person === visit.participant);
}
