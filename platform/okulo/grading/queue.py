"""Which case a reader gets next."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.campaigns.models import Campaign
from okulo.grading.models import Lease
from okulo.screening.models import Visit
from okulo.screening.priority import lock_visit

LEASE = timedelta(minutes=10)


def waiting_for(reader: User) -> QuerySet[Visit]:
    campaigns = list(campaigns_for(reader, Ability.grade))
    visits = Visit.objects.filter(campaign__in=campaigns, unread=True, ready_at__lte=timezone.now())
    return visits.order_by("priority", "captured_at", "id")


def arriving(campaigns: list[Campaign]) -> QuerySet[Visit]:
    """Visits that are still being photographed or analysed."""
    return Visit.objects.filter(campaign__in=campaigns, unread=True, ready_at__gt=timezone.now())


def held_by_others(reader: User) -> QuerySet[Lease]:
    return Lease.objects.filter(until__gt=timezone.now()).exclude(reader=reader)


def take_next(reader: User) -> Visit | None:
    while visit := waiting_for(reader).exclude(id__in=held_by_others(reader).values("visit")).first():
        # Another reader may have been given the same one. The lock decides, and the loser looks again.
        with transaction.atomic():
            if _lease(reader, lock_visit(visit)):
                return visit
    return None


@transaction.atomic
def open_case(reader: User, visit: Visit) -> bool:
    """Returns whether this reader now holds the case."""
    require(reader, Ability.grade, visit.campaign_id)
    held = _lease(reader, lock_visit(visit))
    log.record(Action.CASE_OPENED, reader, visit.campaign_id, visit.id)
    return held


def _lease(reader: User, visit: Visit) -> bool:
    if not visit.unread or held_by_others(reader).filter(visit=visit).exists():
        return False
    reader.leases.exclude(visit=visit).filter(until__gt=timezone.now()).delete()
    Lease.objects.update_or_create(visit=visit, defaults={"reader": reader, "until": timezone.now() + LEASE})
    return True
