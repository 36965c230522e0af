"""Who to ring today, and in what order. Each list is a query of the present state, so nobody drops off it unseen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.care.models import Fact, NextStep, NextStepQuerySet, Notice, Review
from okulo.clinical.progress import Status
from okulo.clinical.record import Happening
from okulo.clinical.screening_order import RECALL_AHEAD, TO_BE_SCREENED
from okulo.clinical.steps import Kind
from okulo.recall.due import has_just_come
from okulo.recall.filters import ListFilter
from okulo.screening.models import Booking, BookingState, ScreeningDay

BY_DAY = ("person__bookings__day__date", "person_id")


@dataclass(frozen=True)
class Pause:
    """How many days after each result of a call the person is back on a list."""

    not_reached: int
    reached: int = 0
    declined: int = 0


URGENT = Pause(not_reached=1, reached=2, declined=2)
REFERRED = Pause(not_reached=2, reached=7, declined=14)
# Reaching them passes the news on, so whatever is listed afterwards is new.
NEWS = Pause(not_reached=1)
RETAKE_OR_MISSED = Pause(not_reached=2, reached=14, declined=90)
ROUTINE = Pause(not_reached=7, reached=30, declined=180)


@dataclass(frozen=True)
class CallList:
    """The people to ring for one reason, in order."""

    label: Promise | str
    steps: NextStepQuerySet


def call_lists(user: User, narrowed: ListFilter, day: ScreeningDay | None = None) -> dict[str, CallList]:
    """Gives every list by name, the most pressing first, of everyone or of one day's people. Some are on several."""
    campaigns = list(campaigns_for(user, Ability.follow_up).values_list("id", flat=True))
    steps = NextStep.objects.visible_to(user).filter(narrowed.of_steps(), campaign__in=campaigns)
    steps = steps.exclude(kind=Kind.NONE).exclude(review=Review.SEEN_AFTER_DEATH).order_by("due_on", "person_id")
    if day:
        steps = steps.filter(person__in=day.bookings.values("person"))
    pursued = steps.exclude(status=Status.SET_ASIDE)
    today = timezone.localdate()
    unbooked = Q(status__in=(Status.OPEN, Status.SENT)) & _may_be_rung(URGENT)
    is_missed = Q(status=Status.MISSED) | Q(status=Status.BOOKED, appointment_on__lt=today)
    untold = Notice.objects.undelivered().filter(facility=None).values("person")
    news_of_a_day = Q(person__bookings__must_be_told=True, person__bookings__day__date__gte=today) & _may_be_rung(NEWS)
    is_placed = Exists(Booking.objects.filter(person=OuterRef("person"), state=BookingState.BOOKED))
    unplaced = pursued.filter(~is_placed, ~has_just_come())
    return {
        "urgent": CallList(
            _("Urgent, with no appointment"),
            steps.filter(unbooked | (is_missed & _may_be_rung(URGENT, "appointment_on")), kind=Kind.URGENT),
        ),
        "not-told": CallList(_("Not told"), steps.filter(_may_be_rung(NEWS), person__in=untold)),
        "changed": CallList(
            _("Screening day changed"),
            steps.filter(news_of_a_day, person__bookings__invited_at__isnull=False).order_by(*BY_DAY),
        ),
        "missed-hospital": CallList(
            _("Missed the hospital"),
            steps.filter(is_missed, _may_be_rung(REFERRED, "appointment_on"), kind=Kind.REFER),
        ),
        "referred": CallList(
            _("Referred, with no appointment"),
            steps.filter(_may_be_rung(REFERRED), kind=Kind.REFER, status__in=(Status.OPEN, Status.SENT)),
        ),
        "try-again": CallList(
            _("Try again"), steps.filter(_may_be_rung(REFERRED), status=Status.SET_ASIDE, try_again_on__lte=today)
        ),
        "invite": CallList(
            _("Booked, and not yet invited"),
            steps.filter(
                news_of_a_day, person__bookings__invited_at=None, person__bookings__state=BookingState.BOOKED
            ).order_by(*BY_DAY),
        ),
        "retake": CallList(_("Retakes"), unplaced.filter(_may_be_rung(RETAKE_OR_MISSED), kind=Kind.RETAKE)),
        "did-not-come": CallList(
            _("Did not come"),
            pursued.filter(
                Q(person__bookings__state=BookingState.BOOKED, person__bookings__day__date__lt=today),
                ~Exists(_lapsed_and_rung()),
                ~has_just_come(),
                kind__in=TO_BE_SCREENED,
            ).order_by("-person__bookings__day__date", "person_id"),
        ),
        "recall": CallList(
            _("Recall due"), unplaced.filter(_may_be_rung(ROUTINE), kind=Kind.RECALL, due_on__lte=today + RECALL_AHEAD)
        ),
        "first": CallList(_("First screening"), unplaced.filter(_may_be_rung(ROUTINE), kind=Kind.INVITE)),
    }


def _may_be_rung(pause: Pause, after: str = "") -> Q:
    """Leaves out whoever was rung lately about their present step. With `after`, only since the day in that column."""
    calls = _recent_calls(pause).filter(at__gte=OuterRef("since"))
    if after:
        calls = calls.filter(Q(at__date__gt=OuterRef(after)) | Q(at__gte=_start_of_day(0)))
    return Q(~Exists(calls))


def _lapsed_and_rung() -> QuerySet[Fact]:
    """Gives a person's recent calls since the day that they missed. One that invited them to it doesn't count."""
    missed_before = Booking.objects.filter(
        person=OuterRef("person"), state=BookingState.BOOKED, day__date__lt=OuterRef("on")
    )
    return _recent_calls(RETAKE_OR_MISSED).annotate(on=TruncDate("at")).filter(Exists(missed_before))


def _recent_calls(pause: Pause) -> QuerySet[Fact]:
    days = {
        Happening.NOT_REACHED: pause.not_reached,
        Happening.REACHED: pause.reached,
        Happening.REFUSED: pause.declined,
    }
    is_recent = Q()
    for what, count in days.items():
        if count:
            is_recent |= Q(what=what, at__gte=_start_of_day(count - 1))
    return Fact.objects.filter(is_recent, person=OuterRef("person"), retracted_at=None)


def _start_of_day(days_ago: int) -> datetime:
    return datetime.combine(timezone.localdate() - timedelta(days_ago), time.min, timezone.get_current_timezone())


class CallOrder:
    """Several lists as one list of people's ids, with nobody twice. A slice reads no more than it needs."""

    def __init__(self, lists: Sequence[CallList]) -> None:
        self.lists = lists

    def __getitem__(self, part: slice) -> list[UUID]:
        found: dict[UUID, None] = {}
        for each in self.lists:
            if len(found) < part.stop:
                found |= dict.fromkeys(each.steps.values_list("person", flat=True)[: part.stop])
        return list(found)[part]
