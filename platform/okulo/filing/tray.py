"""The tray, where photographs wait for someone to say whose they are. Meanwhile they are analysed and read."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.filing import corrections, visits
from okulo.filing.incoming import IncomingFile
from okulo.filing.models import Doubt, TrayEntry
from okulo.people import matching
from okulo.people.details import problems_in, refuse_problems
from okulo.people.identity import Identity, lock_people, refuse_if_erased, set_identity
from okulo.people.models import Merge, Person
from okulo.people.name_lists import open_for_screen
from okulo.people.search import Match, best_matches
from okulo.people.signals import announce_change
from okulo.privacy import merging
from okulo.screening.models import Booking, Capture, Consent, Visit
from okulo.vault.keys import keyed_digest

MOST_ALIKE = 4
MOST_EXPECTED = 40


def entry_of(person_id: uuid.UUID) -> TrayEntry | None:
    """Gives the entry under which a person's photographs wait, if they do."""
    return TrayEntry.objects.waiting().filter(person=person_id).first()


def is_unmatched(person: Person) -> bool:
    return person.sealed_identity is None and entry_of(person.id) is not None


def person_waiting_with(file: IncomingFile) -> uuid.UUID | None:
    """Finds where other files wait that give the same number, name and day."""
    if not file.reference:
        return None
    return TrayEntry.objects.waiting().filter(key=_key_of(file)).values_list("person", flat=True).first()


def _key_of(file: IncomingFile) -> str:
    said = [str(file.campaign_id), file.identity, file.occasion]
    return keyed_digest("tray", json.dumps(said, sort_keys=True).encode())


def add_file(person: Person, capture: Capture, file: IncomingFile, doubt: Doubt) -> None:
    """Keeps what a file says beside its photograph, for whoever will match it. Call with the person locked."""
    entry = person.tray_entries.first() or TrayEntry(campaign_id=person.campaign_id, person=person, doubt=doubt)
    details = entry.unseal_json("details")
    if file.identity and not details.get("identity"):
        details["identity"] = file.identity
        entry.key = _key_of(file)
        entry.doubt = doubt
    details["files"] = {str(capture.id): file.claim.name} | details.get("files", {})
    entry.seal_json("details", details)
    entry.save()


def take_back(file: IncomingFile, visit: Visit, capture: Capture) -> None:
    """Puts a placed picture in the tray, when another file of it shows that it has someone else's name."""
    unmatched = Person.objects.create(id=uuid.uuid4(), campaign_id=visit.campaign_id)
    add_file(unmatched, capture, file, Doubt.OTHER_NAME)
    visits.give_pictures_to_person(file.sender.user, [capture], visit, unmatched)


def open_details(user: User, entries: Sequence[TrayEntry]) -> list[dict[str, Any]]:
    """Gives what the files of some entries say, and records that it was shown, since it may name people."""
    for campaign_id in {entry.campaign_id for entry in entries}:
        require(user, Ability.follow_up, campaign_id)
    log.record_each(Action.NAME_LISTED, user, [(entry.campaign_id, entry.person_id) for entry in entries], "tray")
    return [entry.unseal_json("details") for entry in entries]


def file_names(user: User, person: Person) -> dict[str, str]:
    """Gives the names of a person's files by their captures' ids. Only those that came through the tray have one."""
    entries = TrayEntry.objects.visible_to(user).filter(Q(person=person) | Q(person__merged_into=person))
    return {
        key: name for each in open_details(user, list(entries)) for key, name in each.get("files", {}).items() if name
    }


def suggestions(user: User, entry: TrayEntry, claimed: Identity) -> list[Match]:
    """Gives people who are like what the files say, then those expected that day who have no photographs."""
    require(user, Ability.follow_up, entry.campaign_id)
    texts = filter(None, (claimed.get("reference"), claimed.get("name")))
    alike = [each.person for text in texts for each in best_matches([entry.campaign_id], text)[:MOST_ALIKE]]
    visit = entry.person.visits.earliest("captured_at")
    that_day = Booking.objects.holding_a_place().filter(day__date=timezone.localdate(visit.captured_at), visit=None)
    there = that_day.filter(Q(day__site=visit.site) if visit.site else Q(), day__campaign=entry.campaign_id)
    expected = [each.person for each in there.select_related("person").order_by("state")[:MOST_EXPECTED]]
    people = [each for each in dict.fromkeys([*alike, *expected]) if each.sealed_identity]
    identities = open_for_screen(user, people, "tray")
    return [Match(person, identities[person.id]) for person in people]


@transaction.atomic
def match(user: User, entries: Sequence[TrayEntry], person: Person) -> None:
    """Gives the photographs of some entries, with any grades and referral, to someone on the register."""
    person, *unmatched = _lock_waiting(user, entries, person)
    refuse_if_erased(person)
    if is_unmatched(person):
        raise RefusedError(Refusal.invalid, _("Choose someone who is on the register."))
    for each in unmatched:
        give_to(user, each, person)


@transaction.atomic
def register(user: User, entries: Sequence[TrayEntry], identity: Identity) -> Person:
    """Puts someone new on the register, with the photographs of some entries."""
    person, *others = _lock_waiting(user, entries)
    refuse_problems(problems_in(identity, person.campaign))
    give_identity(user, person, identity)
    for each in others:
        give_to(user, each, person)
    return person


@transaction.atomic
def remove(user: User, entries: Sequence[TrayEntry]) -> None:
    """Deletes the pictures of entries that are of no patient, within the limits that `remove_picture` sets."""
    people = _lock_waiting(user, entries)
    for capture in Capture.objects.filter(visit__person__in=people).select_related("visit"):
        corrections.remove_picture(user, capture)


def _lock_waiting(user: User, entries: Sequence[TrayEntry], *others: Person) -> list[Person]:
    """Locks some people, and those whom the entries stand under, which it returns last."""
    campaigns = {each.campaign_id for each in entries} | {each.campaign_id for each in others}
    if not entries or len(campaigns) > 1:
        raise RefusedError(Refusal.invalid, _("Choose photographs from one campaign."))
    require(user, Ability.follow_up, campaigns.pop())
    people = lock_people([*(each.id for each in others), *(each.person_id for each in entries)])
    if TrayEntry.objects.waiting().filter(id__in=[each.id for each in entries]).count() < len(entries):
        raise RefusedError(Refusal.stale, _("These photographs have been dealt with already."))
    return people


def give_identity(user: User, unmatched: Person, identity: Identity) -> None:
    """Makes the locked person that an entry stands under a real one."""
    set_identity(unmatched, identity)
    unmatched.save()
    unmatched.tray_entries.all().delete()
    announce_change([unmatched.id])
    log.record(Action.TRAY_MATCHED, user, unmatched.campaign_id, unmatched.id, "registered as new")
    matching.flag(unmatched, matching.doubles_of(unmatched, identity))


def give_to(user: User, unmatched: Person, person: Person) -> None:
    """Joins an entry's record to a person's, so that a slip with its code still leads to them. Both must be locked."""
    has_facts = unmatched.facts.exists()
    brought = list(unmatched.visits.select_related("case"))
    unmatched.visits.update(moved_at=timezone.now())
    unmatched.tray_entries.update(matched_at=timezone.now())
    merging.join_records(user, person, unmatched)
    if not has_facts:
        # There is nothing to part again but photographs, which `undo_match` moves back.
        Merge.objects.filter(alias=unmatched).delete()
        for visit in brought:
            visit.person = person
            _join_same_day(user, visit)
    log.record(Action.TRAY_MATCHED, user, person.campaign_id, person.id, f"participant {unmatched.id}")


def _join_same_day(user: User, visit: Visit) -> None:
    """Makes one visit of a person's files from one day, unless that would lose a reader's work."""
    other = visits.visit_on_the_day(visit.person, visit)
    if other is None or other.consent != Consent.HELD_BY_SENDER:
        return
    for source, target in ((visit, other), (other, visit)):
        if not source.readings.exclude(reader=None).exists():
            target.context = source.context | target.context
            target.site_id = target.site_id or source.site_id
            target.save(update_fields=["context", "site"])
            visits.give_pictures(user, list(source.captures.all()), source, target)
            return


@transaction.atomic
def undo_match(user: User, entry: TrayEntry) -> None:
    """Puts photographs that were matched with the wrong person back in the tray."""
    require(user, Ability.follow_up, entry.campaign_id)
    [person] = lock_people([entry.person_id])
    if person.id == entry.person_id:
        raise RefusedError(Refusal.stale, _("These photographs have been dealt with already."))
    TrayEntry.objects.filter(id=entry.id).update(matched_at=None, doubt=Doubt.SENT_BACK)
    if merge := Merge.objects.filter(alias=entry.person_id).first():
        merging.undo_merge(user, merge)
        return
    captures = Capture.objects.filter(id__in=entry.unseal_json("details").get("files", ()), visit__person=person)
    if not captures:
        raise RefusedError(Refusal.stale, _("These photographs have been dealt with already."))
    Person.objects.filter(id=entry.person_id).update(merged_into=None)
    for visit in Visit.objects.filter(id__in=captures.values("visit")):
        theirs = [each for each in captures if each.visit_id == visit.id]
        corrections.move_pictures(user, visit, theirs, entry.person)


@transaction.atomic
def send_back(user: User, visit: Visit, captures: Sequence[Capture]) -> TrayEntry:
    """Puts pictures in the tray that are not this person's, where it isn't known whose they are."""
    unmatched = Person.objects.create(id=uuid.uuid4(), campaign_id=visit.campaign_id)
    entry = TrayEntry(campaign_id=visit.campaign_id, person=unmatched, doubt=Doubt.SENT_BACK)
    entry.seal_json("details", {"files": {str(each.id): "" for each in captures}})
    entry.save()
    corrections.move_pictures(user, visit, captures, unmatched)
    return entry
