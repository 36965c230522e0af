"""Settling a roster's row that an import was unsure of: as a new person, as someone registered, or as nobody."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care import facts
from okulo.clinical.person_status import PersonStatus
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.roster.writing import FACTS_THAT_GIVE, note_on_status
from okulo.people import matching
from okulo.people.corrections import correct_identity
from okulo.people.filling_in import fill_in
from okulo.people.identity import Identity, lock_person, match_keys, readable_identity
from okulo.people.models import HeldRow, Person
from okulo.people.registering import register_person


def open_rows(user: User, rows: list[HeldRow]) -> list[Identity]:
    """Gives what some rows hold, and records that."""
    for campaign_id in {row.campaign_id for row in rows}:
        require(user, Ability.coordinate, campaign_id)
        log.record(Action.ROSTER_VIEWED, user, campaign_id, detail="rows to review")
    return [row.unseal_json("identity") for row in rows]


@transaction.atomic
def add_as_new(user: User, row: HeldRow, identity: Identity) -> Person:
    """Registers the row's person. They can't take another's record number, since camera files go by it."""
    _take(user, row)
    holders = matching.with_keys(match_keys(row.campaign_id, identity), "reference_key")
    if matching.people_matching(row.campaign_id, holders):
        raise RefusedError(Refusal.invalid, _("Someone else has this record number. Correct it, or leave it empty."))
    person = register_person(user, row.campaign, identity)
    _record_status(user, person, {}, identity)
    _settle(user, row, person, "new")
    return person


@transaction.atomic
def join(user: User, row: HeldRow, identity: Identity, person: Person, *, overwrite: bool) -> Person:
    """Fills in a registered person's details from the row."""
    _take(user, row)
    person = lock_person(person.id)
    if person.campaign_id != row.campaign_id:
        raise RefusedError(Refusal.not_found)
    before = readable_identity(person)
    correct_identity(user, person, fill_in(before, identity, overwrite=overwrite)[0])
    Person.objects.filter(id=person.id).update(invited=True)
    _record_status(user, person, before, identity)
    _settle(user, row, person, "same")
    return person


@transaction.atomic
def leave_out(user: User, row: HeldRow) -> None:
    """Drops a row. Nothing of it is remembered, so a slip is undone by importing the file again."""
    _take(user, row)
    log.record(Action.ROSTER_ROW_SETTLED, user, row.campaign_id, row.id, "left out")
    row.delete()


def _take(user: User, row: HeldRow) -> None:
    require(user, Ability.coordinate, row.campaign_id)
    if not HeldRow.objects.filter(id=row.id, settled_at=None).update(settled_at=timezone.now(), sealed_identity=None):
        raise RefusedError(Refusal.stale, _("This row has been settled already."))


def _record_status(user: User, person: Person, before: Identity, given: Identity) -> None:
    if given.get("listed_as") not in {None, before.get("listed_as"), person.status}:
        what = FACTS_THAT_GIVE[PersonStatus(given["listed_as"])]
        facts.record_fact(user, person, facts.Entry(what, note=note_on_status()))


def _settle(user: User, row: HeldRow, person: Person, how: str) -> None:
    HeldRow.objects.filter(id=row.id).update(person=person)
    log.record(Action.ROSTER_ROW_SETTLED, user, row.campaign_id, person.id, how)
