/** The worker's list, by screening day, and one person's page. */
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { BackLink, Button, Choice, Lines, Text } from "../components/controls.tsx";
import { OutboxLine } from "../components/outbox-line.tsx";
import { LastResult, NameAndCode, Particulars, PersonRow, PhoneLinks } from "../components/person.tsx";
import { formatDay, formatMoment, t } from "../language.ts";
import { findPeople, personOf, prepareSearch, visitsOf } from "../people/directory.ts";
import { namesExpireAt } from "../people/names.ts";
import type { ListedPerson } from "../schema.ts";
import { namesKey, namesLock } from "../storage/names-key.ts";
import { kept } from "../storage/records.ts";
import type { Session } from "../types.ts";
import { standingFor } from "../visits/outlook.ts";
import { beginVisit } from "./draft.ts";
import { NamesOffer } from "./names.tsx";

const A_PAGE = 20;

function WhereNamesAre() {
  if (!namesLock.value) {
    return (
      <a href="#names" class="card warning">
        {t("Names are not stored on this phone. Protect them, to have them with no signal.")}
      </a>
    );
  }
  if (!namesKey.value) return <NamesOffer />;
  const until = namesExpireAt.value;
  if (!until) return <p class="card warning">{t("The list's names have expired. They come back with a signal.")}</p>;
  return <p class="hint">{t("The list is on this phone until %(time)s.", { time: formatMoment(until) })}</p>;
}

export function PeopleScreen({ session }: { session: Session }) {
  const { days = [], people = [], more = false } = kept.worklist.value ?? {};
  const sought = useSignal("");
  const group = useSignal("");
  const pages = useSignal(1);
  useEffect(prepareSearch, [people]);
  const groups = {
    "": t("Everyone"),
    contact: t("To contact"),
    ...Object.fromEntries(days.map(({ id, date, site_name }) => [id, `${formatDay(date)} · ${site_name}`])),
  };
  const belongs = (each: ListedPerson) => (group.value === "contact" ? each.must_contact : each.day === group.value);
  const ids = sought.value.trim()
    ? findPeople(sought.value)
    : (group.value ? people.filter(belongs) : people).map(({ id }) => id);
  const shown = ids.slice(0, pages.value * A_PAGE).map(personOf);
  return (
    <>
      <BackLink />
      <h1>{t("People")}</h1>
      <WhereNamesAre />
      <OutboxLine />
      {more && <p class="card warning">{t("The list is too long for a phone, and some people are left out.")}</p>}
      <Text
        label={t("Search the list")}
        value={sought.value}
        onValue={(text) => (sought.value = text)}
        type="search"
        placeholder={t("Name, number or village")}
        dir="auto"
        autocomplete="off"
        spellcheck={false}
      />
      {!sought.value.trim() && (
        <Choice label={t("Show")} options={groups} value={group.value} onValue={(id) => (group.value = id)} />
      )}
      <p class="hint">{t("People: %(count)s", { count: ids.length })}</p>
      {shown.map((person) => {
        const standing = standingFor(session, person, visitsOf(person)[0]);
        return <PersonRow key={person.id} person={person} standing={standing} />;
      })}
      {ids.length > shown.length && <Button onTap={() => pages.value++}>{t("Show more")}</Button>}
    </>
  );
}

export function PersonScreen({ session, id }: { session: Session; id: string }) {
  const person = personOf(id);
  const own = visitsOf(person);
  return (
    <>
      <BackLink />
      <h1>
        <NameAndCode person={person} />
      </h1>
      <NamesOffer />
      <Particulars person={person} />
      <PhoneLinks person={person} />
      <LastResult person={person} />
      <Lines lines={standingFor(session, person, own[0]).lines} />
      {own.map((visit) => (
        <a key={visit.id} href={`#${visit.id}`} class="card">
          {t("Visit of %(date)s", { date: formatMoment(visit.startedAt) })}
        </a>
      ))}
      <Button class="primary last thumb" onTap={() => beginVisit({ person: person.id })}>
        {t("New visit")}
      </Button>
    </>
  );
}
