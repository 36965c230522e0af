"""Who to ring today, and in what order. Each list is a query of the present state, so nobody drops off it unseen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaign_ids
from okulo.care.models import HAS_AN_APPOINTMENT, Fact, NextStep, NextStepQuerySet, Notice, Review, Topic
from okulo.clinical.progress import Status
from okulo.clinical.record import Happening
from okulo.clinical.screening_order import RECALL_AHEAD, TO_BE_SCREENED
from okulo.clinical.steps import Kind
from okulo.recall.due import has_just_come
from okulo.recall.filters import ListFilter
from okulo.screening.models import Booking, BookingState, ScreeningDay

# More than one person rings in a day.
MOST_COUNTED = 99
APPOINTMENT_AHEAD = timedelta(days=30)
MOST_PRESSING_FIRST = (
    *("urgent", "not-told", "changed", "appointment", "missed-hospital", "referred", "try-again"),
    *("invite", "retake", "did-not-come", "recall", "first"),
)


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

    @cached_property
    def head(self) -> list[UUID]:
        """The first people, and one more if there are more. One query then serves to count a list and to show it."""
        return list(self.steps.values_list("person", flat=True)[: MOST_COUNTED + 1])

    @property
    def size(self) -> str:
        return f"{MOST_COUNTED}+" if len(self.head) > MOST_COUNTED else str(len(self.head))

    def first(self, count: int) -> list[UUID]:
        if count <= MOST_COUNTED or len(self.head) <= MOST_COUNTED:
            return self.head[:count]
        return list(self.steps.values_list("person", flat=True)[:count])


def call_lists(user: User, narrowed: ListFilter, day: ScreeningDay | None = None) -> dict[str, CallList]:
    """Gives every list by name, the most pressing first, of everyone or of one day's people. Some are on several."""
    campaigns = campaign_ids(user, Ability.follow_up)
    steps = NextStep.objects.visible_to(user).filter(campaign__in=campaigns)
    steps = steps.exclude(kind=Kind.NONE).exclude(review=Review.SEEN_AFTER_DEATH).order_by("due_on", "person_id")
    if day:
        steps = steps.filter(person__in=day.bookings.values("person"))
    kept = steps.filter(narrowed.of_steps())
    lists = _of_news_and_hospitals(kept) | _of_bookings(steps, narrowed.of_booked_steps()) | _of_screening(kept)
    return {name: lists[name] for name in MOST_PRESSING_FIRST}


def _of_news_and_hospitals(steps: NextStepQuerySet) -> dict[str, CallList]:
    today = timezone.localdate()
    unbooked = Q(status__in=(Status.OPEN, Status.SENT))
    is_missed = Q(status=Status.MISSED) | Q(status=Status.BOOKED, appointment_on__lt=today)
    is_urgent = (unbooked & _may_be_rung(URGENT)) | (is_missed & _may_be_rung(URGENT, "appointment_on"))
    untold = Notice.objects.undelivered().filter(facility=None).values("person")
    with_appointment = steps.filter(HAS_AN_APPOINTMENT).order_by("appointment_on", "person_id")
    is_near = Q(status=Status.BOOKED, appointment_on__range=(today, today + APPOINTMENT_AHEAD))
    return {
        "urgent": CallList(_("Urgent, with no appointment"), steps.filter(is_urgent, kind=Kind.URGENT)),
        "not-told": CallList(_("Not told"), steps.filter(_may_be_rung(NEWS), person__in=untold)),
        "appointment": CallList(
            _("Hospital appointment to pass on"),
            with_appointment.filter(is_near, _is_unaware_of_appointment(), _may_be_rung(NEWS)),
        ),
        "missed-hospital": CallList(
            _("Missed the hospital"),
            with_appointment.filter(is_missed, _may_be_rung(REFERRED, "appointment_on")).exclude(kind=Kind.URGENT),
        ),
        "referred": CallList(
            _("Referred, with no appointment"), steps.filter(unbooked, _may_be_rung(REFERRED), kind=Kind.REFER)
        ),
        "try-again": CallList(
            _("Try again"), steps.filter(_may_be_rung(REFERRED), status=Status.SET_ASIDE, try_again_on__lte=today)
        ),
    }


def _of_bookings(steps: NextStepQuerySet, is_kept: Q) -> dict[str, CallList]:
    """Each list puts its conditions on a booking in one `filter`, so that they are all about the same booking."""
    today = timezone.localdate()
    is_open = Q(person__bookings__state=BookingState.BOOKED)
    is_news = is_kept & Q(person__bookings__must_be_told=True, person__bookings__day__date__gte=today)
    unrung = steps.filter(_may_be_rung(NEWS)).order_by("person__bookings__day__date", "person_id")
    lapsed = _pursued(steps).filter(is_kept, is_open, person__bookings__day__date__lt=today, kind__in=TO_BE_SCREENED)
    return {
        "changed": CallList(
            _("Screening day changed"), unrung.filter(is_news, person__bookings__invited_at__isnull=False)
        ),
        "invite": CallList(
            _("Booked, and not yet invited"), unrung.filter(is_news, is_open, person__bookings__invited_at=None)
        ),
        "did-not-come": CallList(
            _("Did not come"),
            lapsed.filter(~Exists(_lapsed_and_rung())).order_by("-person__bookings__day__date", "person_id"),
        ),
    }


def _of_screening(steps: NextStepQuerySet) -> dict[str, CallList]:
    has_a_place = Exists(Booking.objects.filter(person=OuterRef("person"), state=BookingState.BOOKED))
    unplaced = _pursued(steps).filter(~has_a_place)
    unrung = unplaced.filter(_may_be_rung(ROUTINE))
    return {
        "retake": CallList(_("Retakes"), unplaced.filter(_may_be_rung(RETAKE_OR_MISSED), kind=Kind.RETAKE)),
        "recall": CallList(
            _("Recall due"), unrung.filter(kind=Kind.RECALL, due_on__lte=timezone.localdate() + RECALL_AHEAD)
        ),
        "first": CallList(_("First screening"), unrung.filter(kind=Kind.INVITE)),
    }


def _pursued(steps: NextStepQuerySet) -> NextStepQuerySet:
    return steps.filter(~has_just_come()).exclude(status=Status.SET_ASIDE)


def _is_unaware_of_appointment() -> Q:
    """Matches those who have had no message, letter or call since their appointment at the hospital was made."""
    written = Notice.objects.sent().filter(person=OuterRef("person"), facility=None, is_current=True)
    standing = Fact.objects.filter(person=OuterRef("person"), retracted_at=None)
    booked_since = standing.filter(what=Happening.BOOKED, recorded_at__gt=OuterRef("recorded_at"))
    spoken = standing.filter(~Exists(booked_since), what__in=(Happening.REACHED, Happening.REFUSED))
    return Q(~Exists(written.exclude(topic=Topic.TO_DOCTOR)), ~Exists(spoken))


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
                found |= dict.fromkeys(each.first(part.stop))
        return list(found)[part]
