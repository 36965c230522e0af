/** Finding a returning person, and making sure that it is them. */
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { call, Refused } from "../api.ts";
import { Button, Lines, Status, Text } from "../components/controls.tsx";
import { LastResult, NameAndCode, Particulars } from "../components/person.tsx";
import { ScanButton } from "../components/scanner.tsx";
import { dayOf, formatDay, t } from "../language.ts";
import { codeOf, readCode, scannedCode } from "../people/codes.ts";
import { findPeople, type Person, personOf, personWithCode, prepareSearch, visitsOf } from "../people/directory.ts";
import type { Found } from "../schema.ts";
import { kept, visitById } from "../storage/records.ts";
import type { Session } from "../types.ts";
import { identityFrom } from "../visits/answers.ts";
import { standingFor } from "../visits/outlook.ts";
import { type Line, sexNames } from "../visits/words.ts";
import { amend, bind, draft } from "./draft.ts";

const MOST_MATCHES = 8;
const PATIENCE = 4000;

const choose = (person: string | undefined, found?: Found) => amend({ person, found });

function enterCode(code: string): void {
  const valid = readCode(code);
  amend({ answers: { ...draft.value.answers, code }, person: valid && personWithCode(valid), found: undefined });
}

function readSlip(text: string): void {
  const code = scannedCode(text);
  if (!code) throw new Error(t("That is not the QR code of a slip or a letter."));
  enterCode(code);
}

function describe({ sex, birth_year, last_visit_at, name_agrees }: Found): string {
  const parts = [
    last_visit_at ? `${t("Last visit")}: ${formatDay(dayOf(Date.parse(last_visit_at)))}` : t("Invited"),
    sex && sexNames()[sex],
    birth_year && t("Born in %(year)s", { year: birth_year }),
    name_agrees === false && t("Registered under another name"),
  ];
  return parts.filter(Boolean).join(" · ");
}

function Match({ id, found }: { id: string; found?: Found }) {
  const person = personOf(id);
  return (
    <Button class="card tight match" onTap={() => choose(person.id, found)}>
      <NameAndCode person={person} />
      <Particulars person={person} />
      {found && <small>{describe(found)}</small>}
    </Button>
  );
}

/** Searches the phone's own list at each letter, and takes a code that is typed or scanned. */
export function Finder() {
  const { answers, person } = draft.value;
  useEffect(prepareSearch, [kept.worklist.value]);
  const matches = person ? [] : findPeople(answers.sought ?? "");
  const isUnknownCode = !person && readCode(answers.code ?? "");
  return (
    <>
      {!person && (
        <>
          <Text
            label={t("Search the list")}
            {...bind("sought", answers)}
            type="search"
            autofocus={Boolean(kept.worklist.value?.days.length) && !answers.name}
            placeholder={t("Name, number or village")}
            dir="auto"
            spellcheck={false}
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
          />
          <div class="stack" aria-live="polite">
            {matches.slice(0, MOST_MATCHES).map((id) => (
              <Match key={id} id={id} />
            ))}
            {matches.length > MOST_MATCHES && <p class="hint">{t("More people match. Type more.")}</p>}
            {answers.sought?.trim() && !matches.length && (
              <p class="hint">{t("Nobody on this phone matches. Fill in their details, and ask the server.")}</p>
            )}
          </div>
        </>
      )}
      <div class="pair">
        <Text
          label={t("Their code, if they have one")}
          value={answers.code ?? ""}
          onValue={enterCode}
          maxLength={20}
          autocapitalize="characters"
          class="code"
        />
        <ScanButton read={readSlip} />
      </div>
      {isUnknownCode && (
        <p class="hint">
          {t("This phone doesn't know that code. Give their name too, and the server will join their records.")}
        </p>
      )}
    </>
  );
}

/** Asks the server about someone who isn't on the list. It answers with no name. */
export function ServerSearch({ session }: { session: Session }) {
  const offered = useSignal<{ id: string; found?: Found }[]>([]);
  const remark = useSignal<Line>();
  const find = async () => {
    const { name, phone, date_of_birth, reference } = identityFrom(draft.value.answers, new Date());
    const code = draft.value.answers.code?.trim() || undefined;
    const body = { code: readCode(code ?? "") ?? code, name, phone, date_of_birth, reference };
    const own = [reference, phone, name].flatMap((text) => findPeople(text ?? "")).map((id) => ({ id }));
    remark.value = undefined;
    const found = await call("POST participants/search/", session.token, { body, patience: PATIENCE }).catch(
      (error) => {
        const why = error instanceof Refused ? `${error.message} ` : "";
        const text = t(
          "The phone couldn't ask the server. Try again, or go on: if they are known already, the server will notice.",
        );
        remark.value = { tone: "retake", text: why + text };
        return [];
      },
    );
    const [first] = found;
    if (first && found.length === 1 && codeOf(first.id) === body.code && first.name_agrees !== false)
      return choose(first.id, first);
    const all = [...own, ...found.map((each) => ({ id: each.id, found: each }))];
    offered.value = [...new Map(all.map((each) => [each.id, each])).values()].slice(-MOST_MATCHES);
    const nobody = t("Nobody was found. Register them: if they are known already, the server will notice.");
    if (!all.length) remark.value ??= { tone: "retake", text: nobody };
  };
  return (
    <>
      <Button onTap={find}>{t("Find them")}</Button>
      <div class="stack" role="status">
        {remark.value && <Status {...remark.value} />}
        {offered.value.length > 0 && <p class="hint">{t("Choose the person, if this is them:")}</p>}
        {offered.value.map((each) => (
          <Match key={each.id} {...each} />
        ))}
      </div>
    </>
  );
}

/** A visit that is still open for this person, which a second one would only split. */
function openVisitOf(person: Person) {
  const [latest] = visitsOf(person).filter((visit) => !visit.gone);
  const isOpen = latest && dayOf(latest.startedAt) === dayOf(Date.now());
  return isOpen ? latest : visitById(person.listed?.retake?.visit ?? "");
}

export function Confirmation({ session, person }: { session: Session; person: Person }) {
  const { found, answers, carried } = draft.value;
  const open = !carried && openVisitOf(person);
  const undo = () => amend({ person: undefined, found: undefined, answers: { ...answers, code: "" } });
  return (
    <section class="card tight" aria-label={t("Returning participant")}>
      <Status tone="sent" text={t("Returning participant")} />
      <NameAndCode person={person} />
      <Particulars person={person} withPhone />
      {found && <small>{describe(found)}</small>}
      <LastResult person={person} />
      <Lines lines={standingFor(session, person, undefined).lines} />
      <p class="hint">
        {person.details?.name
          ? t("Ask their name and age, to be sure that this is them.")
          : t("Check this code against their slip.")}
      </p>
      {open && (
        <a class="quiet" href={`#${open.id}`}>
          {t("Add to the visit of %(date)s", { date: formatDay(dayOf(open.startedAt)) })}
        </a>
      )}
      <Button class="quiet" onTap={undo}>
        {t("This is someone else")}
      </Button>
    </section>
  );
}
