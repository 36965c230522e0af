"""Which case a reader gets next."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.models import Campaign
from okulo.grading.models import Lease, Reading
from okulo.screening.models import Turn, Visit
from okulo.screening.priority import lock_visit

LEASE = timedelta(minutes=10)
Filters = Mapping[str, object]


def waiting_for(reader: User, filters: Filters | None = None) -> QuerySet[Visit]:
    """Nobody reads a case twice, or adjudicates one that they have read."""
    campaigns = list(campaigns_for(reader, Ability.grade).values_list("id", flat=True))
    read = Reading.objects.filter(visit=OuterRef("id"), revision=OuterRef("revision"), reader=reader)
    visits = Visit.objects.filter(campaign__in=campaigns, unread=True, ready_at__lte=timezone.now())
    return visits.filter(Q(turn=Turn.FIRST) | ~Exists(read), **filters or {}).order_by("place", "id")


def arriving(campaigns: list[Campaign]) -> QuerySet[Visit]:
    """Visits that are still being photographed or analysed."""
    return Visit.objects.filter(campaign__in=campaigns, unread=True, ready_at__gt=timezone.now())


def held_by_others(reader: User) -> QuerySet[Lease]:
    return Lease.objects.filter(until__gt=timezone.now()).exclude(reader=reader)


def take_next(reader: User, filters: Filters | None = None, *, beside: Visit | None = None) -> Visit | None:
    """With `beside`, the reader keeps that case too, and this one is fetched ahead."""
    free = waiting_for(reader, filters).exclude(id__in=[beside.id] if beside else [])
    while visit := free.exclude(id__in=list(held_by_others(reader).values_list("visit", flat=True))).first():
        # Another reader may have been given the same one. The lock decides, and the loser looks again.
        with transaction.atomic():
            if _lease(reader, visit := lock_visit(visit), uuid4()):
                reader.leases.exclude(visit__in=filter(None, (visit, beside))).delete()
                return visit
    return None


@transaction.atomic
def open_case(reader: User, visit: Visit) -> UUID | None:
    """Returns the lease's ticket, if this reader now holds the case."""
    held = hold(reader, visit, ticket := uuid4())
    log.record(Action.CASE_OPENED, reader, visit.campaign_id, visit.id)
    return ticket if held else None


@transaction.atomic
def hold(reader: User, visit: Visit, ticket: UUID) -> bool:
    require(reader, Ability.grade, visit.campaign_id)
    return _lease(reader, lock_visit(visit), ticket)


def release(reader: User, visit: Visit, ticket: UUID) -> None:
    reader.leases.filter(visit=visit, ticket=ticket).delete()


def has_read(reader: User, visit: Visit) -> bool:
    return visit.readings.filter(revision=visit.revision, reader=reader).exists()


def _lease(reader: User, visit: Visit, ticket: UUID) -> bool:
    if not visit.unread or has_read(reader, visit) or held_by_others(reader).filter(visit=visit).exists():
        return False
    Lease.objects.update_or_create(
        visit=visit, defaults={"reader": reader, "ticket": ticket, "until": timezone.now() + LEASE}
    )
    return True
