"""Inviting the people on a roster: all of them, or none."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.accounts.throttle import CLOCK_SKEW
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import MATCH_KEYS, Identity, match_keys, set_identity
from okulo.people.models import Person, RosterDraft
from okulo.people.roster_file import Roster
from okulo.people.signals import announce_change
from okulo.people.withdrawals import withdrawn_rows
from okulo.vault import keys

DRAFT_LIFETIME = timedelta(hours=6)
BATCH = 500


@dataclass(frozen=True)
class Sorted:
    """A roster's people: those who are new, the ids of those registered already, and the rows of those who withdrew."""

    new: list[Identity]
    registered: set[uuid.UUID]
    withdrawn: list[int]


def save_draft(coordinator: User, campaign: Campaign, content: bytes) -> RosterDraft:
    require(coordinator, Ability.coordinate, campaign.id)
    draft = RosterDraft(campaign=campaign)
    draft.seal("file", content)
    draft.save()
    return draft


def open_draft(coordinator: User, draft: RosterDraft) -> bytes:
    require(coordinator, Ability.coordinate, draft.campaign_id)
    log.record(Action.ROSTER_VIEWED, coordinator, draft.campaign_id, draft.id)
    return draft.unseal("file")


def drop_old_drafts() -> None:
    now = timezone.now()
    RosterDraft.objects.exclude(created_at__range=(now - DRAFT_LIFETIME, now + CLOCK_SKEW)).delete()


def sort_out(campaign: Campaign, people: Mapping[int, Identity]) -> Sorted:
    """Sorts a roster's people, given by row, against the register."""
    withdrawn = withdrawn_rows(campaign, people)
    left_out = set(withdrawn)
    rows = [(person, match_keys(campaign.id, person)) for row, person in people.items() if row not in left_out]
    by_reference: dict[str, uuid.UUID | None] = {}
    by_details: dict[tuple[str, ...], tuple[str, uuid.UUID | None]] = {}
    for start in range(0, len(rows), BATCH):
        batch = [keyed for _person, keyed in rows[start : start + BATCH]]
        similar = Q(name_key__in={each["name_key"] for each in batch})
        similar |= Q(reference_key__in={each["reference_key"] for each in batch} - {""})
        for known in campaign.people.filter(similar).values(*MATCH_KEYS, "id", "merged_into"):
            by_reference[known["reference_key"]] = known["merged_into"] or known["id"]
            by_details[_details(known)] = known["reference_key"], known["merged_into"] or known["id"]
    new = []
    registered = set()
    for person, keyed in rows:
        reference = keyed["reference_key"]
        namesake = by_details.get(_details(keyed))
        if reference and reference in by_reference:
            registered.add(by_reference[reference])
        elif namesake and not (reference and namesake[0]):
            registered.add(namesake[1])
        else:
            new.append(person)
            by_reference[reference] = None
            by_details[_details(keyed)] = (reference, None)
    return Sorted(new, set(filter(None, registered)), withdrawn)


def _details(keyed: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(str(keyed[name]) for name in MATCH_KEYS[:3])


def import_roster(coordinator: User, draft: RosterDraft, roster: Roster) -> int:
    """Returns how many people were new."""
    campaign = draft.campaign
    require(coordinator, Ability.coordinate, campaign.id)
    if roster.problems or roster.ambiguous_date:
        raise RefusedError(Refusal.invalid, _("Nothing was imported. Put the file right first."))
    sorted_out = sort_out(campaign, roster.people)
    new = sorted_out.new
    # Sealing is the slow part, and is done before the transaction so that it holds up no upload.
    people = [Person(id=uuid.uuid4(), campaign=campaign, invited=True) for _person in new]
    with keys.one_key():
        for person, identity in zip(people, new, strict=True):
            set_identity(person, identity)
    with transaction.atomic():
        if not RosterDraft.objects.filter(id=draft.id).delete()[0]:
            raise RefusedError(Refusal.stale, _("This roster has been imported already."))
        Person.objects.bulk_create(people, BATCH)
        known = sorted(sorted_out.registered)
        for start in range(0, len(known), BATCH):
            batch = Person.objects.filter(id__in=known[start : start + BATCH], erased_at=None)
            # In the order that a merge locks people in.
            locked = list(batch.select_for_update(no_key=True).order_by("id").values_list("id", flat=True))
            Person.objects.filter(id__in=locked).update(invited=True)
        announce_change([person.id for person in people])
        log.record(Action.ROSTER_IMPORTED, coordinator, campaign.id, draft.id, f"{len(new)} new, {len(known)} known")
    return len(new)
