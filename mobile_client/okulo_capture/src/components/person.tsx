/** The ways in which a person is shown: in a list, and in full. */
import { formatDay, formatMoment, t } from "../language.ts";
import type { Person } from "../people/directory.ts";
import type { Visit } from "../types.ts";
import type { Standing } from "../visits/standing.ts";
import { sexNames } from "../visits/words.ts";
import { Lines } from "./controls.tsx";

/** What tells one person from another of the same name. */
export function Particulars({ person: { details }, withPhone }: { person: Person; withPhone?: boolean }) {
  if (!details) return null;
  const { age, sex, village, reference, phones } = details;
  const years = typeof age === "number" && t("Age %(age)s", { age });
  return (
    <small class="particulars">
      {[years, sex && sexNames()[sex], village, reference].map((part) => part && <bdi key={part}>{part} </bdi>)}
      {withPhone && phones?.[0] && <bdi dir="ltr">{phones[0]}</bdi>}
    </small>
  );
}

export const NameAndCode = ({ person }: { person: Person }) => (
  <span class="row wrapping">
    {person.details?.name && (
      <strong>
        <bdi>{person.details.name}</bdi>{" "}
      </strong>
    )}
    <span class={person.details?.name ? "code hint" : "code strong"}>{person.code} </span>
  </span>
);

export interface Row {
  person: Person;
  visit?: Visit;
  standing: Standing;
}

/** Leads to the visit, or else to the person. */
export function PersonRow({ person, visit, standing }: Row) {
  const isUrgent = standing.lines.some(({ tone }) => tone === "urgent");
  return (
    <a href={visit ? `#${visit.id}` : `#person/${person.id}`} class={`card tight ${isUrgent ? "pressing" : ""}`}>
      <NameAndCode person={person} />
      <Particulars person={person} withPhone />
      {visit && <small>{formatMoment(visit.startedAt)}</small>}
      <Lines lines={standing.lines} />
    </a>
  );
}

export const PhoneLinks = ({ person }: { person: Person }) =>
  person.details?.phones?.map((number) => (
    <a key={number} class="quiet" href={`tel:${number.replace(/[^\d+]/g, "")}`}>
      {t("Ring")} <bdi dir="ltr">{number}</bdi>
    </a>
  ));

export function LastResult({ person }: { person: Person }) {
  const last = person.listed?.last_result;
  return last ? (
    <p>{t("Last result, %(date)s: %(result)s", { date: formatDay(last.on), result: last.label })}</p>
  ) : null;
}
