"""Starting and finishing visits. Devices choose the ids, so anything may safely be sent again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Max

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Camera, Campaign, Device, Site
from okulo.common.errors import Refusal, RefusedError
from okulo.people import matching
from okulo.people.details import problems_in, set_aside
from okulo.people.identity import Identity, lock_person, match_keys, set_identity
from okulo.people.models import Person
from okulo.screening.locks import lock_visit
from okulo.screening.models import Consent, Visit
from okulo.screening.signals import Change, announce_visit_change, visit_opened
from okulo.vault.digests import under_each_key


@dataclass(frozen=True)
class Sender:
    """Who is sending visits to a campaign, and from which device."""

    user: User
    campaign_id: UUID
    device: Device | None = None


@dataclass(frozen=True)
class VisitStart:
    """What is known of a visit before its pictures come. A returning person needs no identity."""

    person: UUID
    consent: str
    captured_at: datetime
    identity: Identity = field(default_factory=dict)
    context: Mapping[str, object] = field(default_factory=dict)
    site: UUID | None = None
    camera: UUID | None = None
    # True for a file whose own date can't be right.
    undated: bool = False


@transaction.atomic
def start_visit(sender: Sender, visit_id: UUID, start: VisitStart) -> bool:
    """Starts a visit. Returns whether the server already had it."""
    return not open_visit(sender, visit_id, start)[1]


def open_visit(sender: Sender, visit_id: UUID, start: VisitStart, *, finished: bool = False) -> tuple[Visit, bool]:
    """Finds or makes a visit, inside a transaction, and locks its person. Returns it, and whether it is new."""
    campaign_id = sender.campaign_id
    content = [campaign_id, start.person, start.identity, start.consent, start.context]
    digests = list(under_each_key("visit", json.dumps(content, default=str, sort_keys=True).encode()))
    # After the digest, which must stay what it was for a visit that is sent again.
    start = replace(start, identity=set_aside(start.identity, problems_with(sender, start)))
    registered = _register(campaign_id, start)
    person = lock_person(start.person)
    withdrawn = bool(person.erased_at and start.captured_at < person.erased_at)
    visit, created = Visit.objects.get_or_create(
        id=visit_id,
        defaults={
            "campaign_id": campaign_id,
            "person": person,
            "worker": sender.user,
            "device": sender.device,
            "site": Site.objects.filter(id=start.site, campaign=campaign_id).first() if start.site else None,
            "camera": Camera.objects.filter(id=start.camera, campaign=campaign_id).first() if start.camera else None,
            "consent": start.consent,
            "context": {} if withdrawn else start.context,
            "content_digest": digests[0],
            "captured_at": _before_last_visit(person, start.captured_at) if start.undated else start.captured_at,
            "finished": finished,
            "erased": withdrawn,
        },
    )
    if person.campaign_id != campaign_id or (visit.content_digest not in digests and not visit.erased):
        raise RefusedError(Refusal.conflict)
    if created and not withdrawn:
        _note_visit(person, start)
    if created:
        visit_opened.send(Visit, visit=visit)
    if registered:
        log.record(Action.PERSON_REGISTERED, sender.user, campaign_id, start.person)
        matching.flag(
            person, matching.doubles_of(person, start.identity, name_is_enough=start.consent == Consent.GIVEN)
        )
    if created:
        log.record(Action.VISIT_STARTED, sender.user, campaign_id, visit.id, f"participant {person.id}")
    return visit, created


def problems_with(sender: Sender, start: VisitStart) -> dict[str, str]:
    """Says which details are set aside for staff to correct. A visit is never refused over one."""
    return problems_in(start.identity, Campaign.objects.get(id=sender.campaign_id)) if start.identity else {}


def _before_last_visit(person: Person, latest: datetime) -> datetime:
    """Dates a file of unknown age so that it doesn't count as the person's latest screening, and end their recall."""
    last = person.visits.aggregate(at=Max("captured_at"))["at"]
    return min(latest, last - timedelta(seconds=1)) if last else latest


def _register(campaign_id: UUID, start: VisitStart) -> bool:
    """Registers a new person, even with no identity: refusing would strand their photographs on the phone."""
    person, created = Person.objects.get_or_create(id=start.person, defaults={"campaign_id": campaign_id})
    if created:
        set_identity(person, start.identity)
        # Files sent under a bare record number belong to whoever has that number.
        if start.identity.get("name") == start.identity.get("reference"):
            condition = matching.with_keys(match_keys(campaign_id, start.identity), "reference_key")
            if len(holders := matching.people_matching(campaign_id, condition)) == 1:
                # Locked, or a merge or an erasure at this moment would miss the new alias.
                holder = lock_person(holders[0].id)
                person.merged_into = None if holder.erased_at else holder
        person.save()
    return created


def _note_visit(person: Person, start: VisitStart) -> None:
    # A visit made after an erasure is a new consent.
    if start.identity and not person.sealed_identity:
        set_identity(person, start.identity)
    person.erased_at = None
    person.last_visit_at = max(person.last_visit_at or start.captured_at, start.captured_at)
    person.save()


@transaction.atomic
def finish_visit(sender: Sender, visit: Visit, absent_eyes: list[str], skipped_eyes: Mapping[str, str]) -> bool:
    """Notes that no more pictures are coming, and why any eye has none. Returns whether the server already knew."""
    visit = lock_visit(visit)
    absent_eyes = sorted(set(absent_eyes))
    photographed = set(visit.captures.filter(slices=0).values_list("eye", flat=True))
    skipped_eyes = {eye: why for eye, why in skipped_eyes.items() if eye not in photographed}
    is_news = (visit.absent_eyes, visit.skipped_eyes) != (absent_eyes, skipped_eyes)
    if visit.erased or (visit.finished and not is_news):
        return True
    visit.finished = True
    visit.absent_eyes = absent_eyes
    visit.skipped_eyes = skipped_eyes
    visit.save(update_fields=["finished", "absent_eyes", "skipped_eyes"])
    announce_visit_change(visit, Change.MISSING_EYES if is_news else Change.DETAILS)
    log.record(Action.VISIT_FINISHED, sender.user, visit.campaign_id, visit.id)
    return False


def drop_skip(visit: Visit, eye: str) -> None:
    """Forgets why an eye of a locked visit had no picture, now that it has one."""
    if visit.skipped_eyes.pop(eye, None):
        visit.save(update_fields=["skipped_eyes"])
