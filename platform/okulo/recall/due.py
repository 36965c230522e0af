"""Who is due to be screened, and in what order they are offered places."""

import heapq
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.care.models import NextStep, NextStepQuerySet, Review
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.progress import Status
from okulo.clinical.screening_order import RISK_GROUPS, RiskGroup
from okulo.screening.models import Booking, BookingState, ScreeningDay

# A phone may be offline for this long with the photographs of someone who came.
PHOTOGRAPHS_WITHIN = timedelta(days=7)
MISSES_COUNT_FOR = timedelta(days=365)


class Catchment(TextChoices):
    """Whose people a day is filled from."""

    USUAL = "usual", _("This clinic's people, and those with no clinic")
    OWN = "own", _("Only this clinic's people")
    EVERYONE = "everyone", _("People of every clinic")


def has_just_come() -> Exists:
    """Matches the steps of people who were marked as having come, and whose photographs may still arrive."""
    lately = timezone.localdate() - PHOTOGRAPHS_WITHIN
    came = Booking.objects.filter(state=BookingState.ATTENDED, visit=None, day__date__gte=lately)
    return Exists(came.filter(person=OuterRef("person")))


def bookable_on(user: User, day: ScreeningDay) -> NextStepQuerySet:
    """Gives the steps of all who may be offered a place on a day without being asked first."""
    is_due = Q()
    for group in RISK_GROUPS:
        is_due |= _is_due(group, day.date)
    return _free_for(user, day).filter(is_due)


def next_in_line(user: User, day: ScreeningDay, catchment: str, count: int) -> list[UUID]:
    """Gives the people who should have a day's places, most pressing first."""
    clinics = {
        Catchment.USUAL: [Q(clinic=day.site_id), Q(clinic=None)],
        Catchment.OWN: [Q(clinic=day.site_id)],
        Catchment.EVERYONE: [Q()],
    }[Catchment(catchment)]
    free = _free_for(user, day)
    # Each of these is read in the order of an index, so that nobody has to sort everyone who is due.
    lines = [_line(free.filter(clinic), group, day.date, count) for group in RISK_GROUPS for clinic in clinics]
    return [person_id for _turn, person_id in islice(heapq.merge(*lines), count)]


def _line(steps: NextStepQuerySet, group: RiskGroup, on: date, count: int) -> Iterator[tuple[date, UUID]]:
    due = steps.filter(_is_due(group, on)).order_by("due_on", "person_id").values_list("due_on", "person")
    return ((due_on - group.head_start, person_id) for due_on, person_id in due[:count] if due_on)


def _is_due(group: RiskGroup, on: date) -> Q:
    condition = Q(kind=group.kind)
    if group.reasons:
        condition &= Q(reason__in=group.reasons)
    if group.other_than:
        condition &= ~Q(reason__in=group.other_than)
    if group.earliest is not None:
        condition &= Q(due_on__lte=on + group.earliest)
    return condition


def _free_for(user: User, day: ScreeningDay) -> NextStepQuerySet:
    today = timezone.localdate()
    theirs = Booking.objects.filter(person=OuterRef("person"))
    is_expected = Q(state=BookingState.BOOKED, day__date__gte=today)
    # Someone who misses twice running would take a place at every day. They stay on the list to ring.
    missed_before = Booking.objects.filter(
        person=OuterRef("person"),
        state=BookingState.MISSED,
        invited_at__isnull=False,
        day__date__gte=today - MISSES_COUNT_FOR,
    )
    missed_again = Q(Exists(missed_before), state=BookingState.BOOKED, invited_at__isnull=False)
    steps = NextStep.objects.visible_to(user).filter(campaign=day.campaign_id)
    return (
        steps.filter(~Exists(theirs.filter(is_expected | Q(day=day) | missed_again)), ~has_just_come())
        .exclude(status=Status.SET_ASIDE)
        .exclude(review=Review.SEEN_AFTER_DEATH)
        .exclude(person__status=PersonStatus.DECLINED)
    )
