"""Which case a reader gets next."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, require
from okulo.grading.models import AwaitedRead, Case, CaseQuerySet, ClosedPage, Lease, Priority
from okulo.screening.locks import lock_visit
from okulo.screening.models import Visit

LEASE = timedelta(minutes=10)
Filters = Mapping[str, object]


def waiting_for(reader: User, filters: Filters | None = None) -> CaseQuerySet:
    """Lists the cases that a reader could take now, in the order that they would get them."""
    return Case.objects.offered_to(reader).ready().filter(**filters or {}).in_queue_order()


def may_read(reader: User, visit: Visit) -> bool:
    """Says whether a case is waiting for a read that this reader can give."""
    cases = Case.objects.filter(visit=visit, unread=True)
    # Any reader may be the first, which is the common case and the quick query.
    if cases.visible_to(reader).filter(awaited_read=AwaitedRead.FIRST).exists():
        return True
    return cases.offered_to(reader).exists()


def has_read(reader: User, visit: Visit) -> bool:
    """Says whether a reader has read a visit as it now is."""
    return visit.readings.filter(revision=visit.case.revision, reader=reader).exists()


def urgent_ahead_of(reader: User, visit: Visit, filters: Filters | None = None) -> bool:
    """Says whether an urgent case, which nobody holds, should come before the one that a reader has fetched."""
    if visit.case.priority == Priority.URGENT:
        return False
    # This is asked at every save, and nearly always there is none. The full query takes milliseconds to build.
    if not Case.objects.ready().filter(**filters or {}).filter(priority=Priority.URGENT).exists():
        return False
    held = Lease.objects.filter(until__gt=timezone.now())
    urgent = waiting_for(reader, filters).filter(priority=Priority.URGENT)
    return _unheld(urgent, held).first() is not None


def _first_of(cases: CaseQuerySet, reader: User) -> Case | None:
    """Finds the first of a reader's cases. A query for each awaited read lets a grader skip the doctors' pile."""
    is_doctor = campaigns_for(reader, Ability.adjudicate).exists()
    reads = [awaited for awaited in AwaitedRead if is_doctor or not awaited.needs_a_doctor]
    firsts = [case for awaited in reads if (case := cases.filter(awaited_read=awaited).first())]
    return min(firsts, key=lambda case: (case.sort_key, case.visit_id), default=None)


def _unheld(cases: CaseQuerySet, leases: QuerySet[Lease]) -> CaseQuerySet:
    return cases.exclude(visit__in=list(leases.values_list("visit", flat=True)))


def held_by_others(reader: User) -> QuerySet[Lease]:
    """Lists the leases that keep this reader off a case."""
    return Lease.objects.filter(until__gt=timezone.now()).exclude(reader=reader)


def take_next(
    reader: User, filters: Filters | None = None, *, beside: Visit | None = None, ticket: UUID | None = None
) -> Visit | None:
    """Leases the next case. With `beside`, the page named by `ticket` keeps that one, and fetches this ahead."""
    ticket = ticket or uuid4()
    free = waiting_for(reader, filters).exclude(visit__in=[beside.id] if beside else [])
    while case := _first_of(_unheld(free, held_by_others(reader)), reader):
        # Another reader may have been given the same one. The lock decides, and the loser looks again.
        with transaction.atomic():
            visit = lock_visit(case.visit)
            if _has_closed(reader, ticket):
                return None
            if _lease(reader, visit, ticket):
                reader.leases.exclude(visit__in=filter(None, (visit, beside))).delete()
                return visit
    return None


@transaction.atomic
def open_case(reader: User, visit: Visit, ticket: UUID | None = None) -> UUID | None:
    """Opens a case in the page named by `ticket`, or in a new one. Returns its ticket, if it now holds the case."""
    require(reader, Ability.grade, visit.campaign_id)
    ticket = ticket or uuid4()
    visit = lock_visit(visit)
    held = not _has_closed(reader, ticket) and _lease(reader, visit, ticket)
    log.record(Action.CASE_OPENED, reader, visit.campaign_id, visit.id)
    return ticket if held else None


@transaction.atomic
def renew(reader: User, visit: Visit, ticket: UUID) -> None:
    """Extends a lease, or takes it again if it has ended. It stays with the reader's newest page."""
    require(reader, Ability.grade, visit.campaign_id)
    visit = lock_visit(visit)
    if not _has_closed(reader, ticket):
        holder = reader.leases.filter(visit=visit).values_list("ticket", flat=True).first()
        _lease(reader, visit, holder or ticket)


@transaction.atomic
def release(reader: User, ticket: UUID) -> None:
    """Gives back every case that a page holds, with any that it has asked for and not yet been sent."""
    _lock_reader(reader)
    ClosedPage.objects.get_or_create(ticket=ticket, defaults={"closed_at": timezone.now()})
    reader.leases.filter(ticket=ticket).delete()
    transaction.on_commit(_forget_closed_pages, robust=True)


def _forget_closed_pages() -> None:
    ClosedPage.objects.filter(closed_at__lt=timezone.now() - LEASE).delete()


def _has_closed(reader: User, ticket: UUID) -> bool:
    """Returns whether the page has closed. If not, its closing waits for the present transaction."""
    _lock_reader(reader)
    return ClosedPage.objects.filter(ticket=ticket).exists()


def _lock_reader(reader: User) -> None:
    User.objects.select_for_update(no_key=True).only("id").get(id=reader.id)


def _lease(reader: User, visit: Visit, ticket: UUID) -> bool:
    if not may_read(reader, visit) or held_by_others(reader).filter(visit=visit).exists():
        return False
    Lease.objects.update_or_create(
        visit=visit, defaults={"reader": reader, "ticket": ticket, "until": timezone.now() + LEASE}
    )
    return True
