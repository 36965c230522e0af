"""Writes a sorted roster to the register, in transactions short enough that phones and readers hardly wait.

Each leaves whole people with their next steps. So an import that is cut short is finished by running it again.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, starmap
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Campaign, Site
from okulo.care import planning
from okulo.care.models import Fact
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.record import Happening
from okulo.common.bulk import insert_whole_rows
from okulo.exchange.roster.outcomes import Outcome, Why
from okulo.exchange.roster.rows import Row
from okulo.exchange.roster.sorting import Entry, Sorter
from okulo.people.filling_in import fill_in
from okulo.people.identity import birth_year_of, columns_of, readable_identity, set_identity
from okulo.people.indexing import replace_terms, store_terms
from okulo.people.models import Duplicate, HeldRow, Person
from okulo.vault import envelope, keys
from okulo.vault.bulk_sealing import Batch, seal_ahead, seal_batch

ADDED_AT_ONCE = 5000
CHANGED_AT_ONCE = 500
WORTH_A_PROCESS = 10_000
# Status is read from a person's record, so a status in a roster becomes the fact that gives it.
FACTS_THAT_GIVE = {
    PersonStatus.HOSPITAL_CARE: Happening.MONITORED,
    PersonStatus.DECLINED: Happening.REFUSED,
    PersonStatus.MOVED: Happening.MOVED,
    PersonStatus.DIED: Happening.DIED,
}


def note_on_status() -> str:
    return _("From a roster, which gave no date.")


def _to_seal(entries: Sequence[Entry]) -> tuple[Batch, bytes]:
    batch = [(json.dumps(entry.identity).encode(), Person.sealing_context("identity", entry.id)) for entry in entries]
    return batch, envelope.public_bytes(keys.current_public_key())


# A change to one of these bears on the next step, or on where results are filed.
ANNOUNCED = ("home_clinic", "last_screened_on", "reference")


@dataclass
class _Change:
    """A registered person with their new details set, and what those were worked out from."""

    person: Person
    sealed_before: bytes
    needs_planning: bool
    new_status: str | None


@dataclass
class Writer:
    """Writes what one sorter decided."""

    user: User | None
    campaign: Campaign
    sorter: Sorter
    renew_turn: Callable[[], None]
    # What the audit log calls this import.
    subject: UUID

    def write(self, rows: Sequence[Row], new_clinics: Mapping[str, str]) -> Iterator[int]:
        """Writes everything, and yields how many people each transaction held."""
        self._add_clinics(new_clinics, rows)
        # In the order of their random ids, which keeps each transaction's rows together and hides the file's order.
        new = sorted((each for each in self.sorter.entries.values() if each.is_new), key=lambda each: each.id.int)
        batches = list(batched(new, ADDED_AT_ONCE, strict=False))
        # Sealing is the slow part, and is done outside the transactions so that it holds up nobody.
        jobs = map(_to_seal, batches)
        sealed = seal_ahead(jobs) if len(new) > WORTH_A_PROCESS else starmap(seal_batch, jobs)
        for entries, identities in zip(batches, sealed, strict=True):
            self._add(entries, identities)
            yield len(entries)
        added = {entry.id for entry in new}
        updates: dict[UUID, list[Row]] = defaultdict(list)
        for row in rows:
            if row.outcome == Outcome.UPDATED and row.person_id and row.person_id not in added:
                updates[row.person_id].append(row)
        for ids in batched(sorted(updates), CHANGED_AT_ONCE, strict=False):
            self._update({each: updates[each] for each in ids})
            yield len(ids)
        self._invite(sorted(self.sorter.first_rows.keys() - added))
        self._hold([row for row in rows if row.outcome == Outcome.NEEDS_REVIEW])
        with transaction.atomic():
            self.renew_turn()
            pairs = (Duplicate(campaign=self.campaign, earlier_id=one, later_id=two) for one, two in self.sorter.flags)
            Duplicate.objects.bulk_create(pairs, CHANGED_AT_ONCE)
            self._record(Action.ROSTER_IMPORTED, self.subject, f"finished: {len(new)} new, {len(updates)} updated")

    @transaction.atomic
    def _add_clinics(self, new_clinics: Mapping[str, str], rows: Sequence[Row]) -> None:
        self.renew_turn()
        for site_id in new_clinics.keys() & {row.identity.get("home_clinic") for row in rows}:
            name = new_clinics[site_id]
            if Site.objects.get_or_create(id=site_id, defaults={"campaign": self.campaign, "name": name})[1]:
                self._record(Action.SETTINGS_CHANGED, site_id, f"name = {name}")

    def _add(self, entries: Sequence[Entry], sealed: Sequence[bytes]) -> None:
        now = timezone.now()
        blank = vars(Person(campaign_id=self.campaign.id, invited=True, indexed=True, created_at=now, updated_at=now))
        people = [
            blank | columns_of(self.campaign.id, entry.identity) | {"id": entry.id, "sealed_identity": identity}
            for entry, identity in zip(entries, sealed, strict=True)
        ]
        statuses = {entry.id: entry.identity["listed_as"] for entry in entries if "listed_as" in entry.identity}
        with transaction.atomic():
            self.renew_turn()
            insert_whole_rows(Person, people)
            store_terms((entry.id, entry.terms, birth_year_of(entry.identity)) for entry in entries)
            planning.start(self.campaign, [person for person in people if person["id"] not in statuses])
            self._record_statuses(statuses)
            planning.refresh(list(statuses))
            self._record(Action.ROSTER_IMPORTED, self.subject, f"{len(people)} new")

    def _update(self, rows: Mapping[UUID, list[Row]]) -> None:
        with keys.one_key():
            changes = {each.id: self._change(each, rows[each.id]) for each in Person.objects.filter(id__in=rows)}
        with transaction.atomic():
            self.renew_turn()
            locked = Person.objects.filter(id__in=rows).order_by("id").select_for_update(no_key=True)
            for person in locked:
                if person.erased_at or person.merged_into_id:
                    # Since the rows were sorted. Importing again finds whoever the row is now.
                    del changes[person.id]
                    for row in rows[person.id]:
                        row.outcome = Outcome.UNCHANGED
                        row.why = Why.OVERTAKEN
                        row.changed = ()
                elif bytes(person.sealed_identity or b"") != changes[person.id].sealed_before:
                    changes[person.id] = self._change(person, rows[person.id])
            people = [change.person for change in changes.values()]
            columns = ["sealed_identity", "updated_at", *columns_of(self.campaign.id, {})]
            Person.objects.bulk_create(people, update_conflicts=True, unique_fields=["id"], update_fields=columns)
            replace_terms(people)
            self._record_statuses({key: each.new_status for key, each in changes.items() if each.new_status})
            planning.refresh([key for key, each in changes.items() if each.needs_planning or each.new_status])
            subjects = [(self.campaign.id, person.id) for person in people]
            log.record_each(Action.IDENTITY_CHANGED, self.user or log.SYSTEM, subjects, f"roster {self.subject}")

    def _change(self, person: Person, rows: Sequence[Row]) -> _Change:
        sealed_before = bytes(person.sealed_identity or b"")
        before = readable_identity(person)
        joint = before
        for row in rows:
            joint = fill_in(joint, row.identity, overwrite=self.sorter.overwrite)[0]
        set_identity(person, joint)
        needs_planning = any(joint.get(name) != before.get(name) for name in ANNOUNCED)
        has_new_status = joint.get("listed_as") not in {before.get("listed_as"), person.status}
        return _Change(person, sealed_before, needs_planning, joint["listed_as"] if has_new_status else None)

    def _record_statuses(self, statuses: Mapping[UUID, str]) -> None:
        now = timezone.now()
        facts = [
            Fact(person_id=person_id, what=FACTS_THAT_GIVE[PersonStatus(status)], at=now, by=self.user)
            for person_id, status in statuses.items()
        ]
        with keys.one_key():
            for fact in facts:
                fact.seal("note", note_on_status().encode())
        Fact.objects.bulk_create(facts, CHANGED_AT_ONCE)

    def _invite(self, ids: Sequence[UUID]) -> None:
        for batch in batched(ids, ADDED_AT_ONCE, strict=False):
            with transaction.atomic():
                self.renew_turn()
                uninvited = Person.objects.filter(id__in=batch, invited=False, erased_at=None)
                # In the order that a merge locks people in.
                locked = list(uninvited.select_for_update(no_key=True).order_by("id").values_list("id", flat=True))
                Person.objects.filter(id__in=locked).update(invited=True)

    def _hold(self, rows: Sequence[Row]) -> None:
        for batch in batched(rows, ADDED_AT_ONCE, strict=False):
            held = [
                HeldRow(campaign=self.campaign, digest=row.digest, line=row.line, why=str(row.why)) for row in batch
            ]
            with keys.one_key():
                for each, row in zip(held, batch, strict=True):
                    each.seal_json("identity", row.identity)
            with transaction.atomic():
                self.renew_turn()
                # One that is waiting from an earlier import stays as it is.
                HeldRow.objects.bulk_create(held, CHANGED_AT_ONCE, ignore_conflicts=True)

    def _record(self, action: Action, subject: object, detail: str) -> None:
        log.record(action, self.user or log.SYSTEM, self.campaign.id, subject, detail)
