"""Planning, changing and cancelling screening days. Whoever is booked on one is told."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require, staff_of
from okulo.campaigns.models import Site
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_people
from okulo.recall.bookings import announce, call_off, lock_day
from okulo.screening.models import IS_IN_THE_PROGRAMME, Booking, BookingState, ScreeningDay

FURTHEST_AHEAD = datetime.timedelta(days=730)
# What an invitation says.
TOLD_DETAILS = ("site", "date", "opens_at", "closes_at", "directions")


@dataclass(frozen=True)
class DayPlan:
    """Where and when a screening day is held, for how many, and by whom."""

    site: Site
    date: datetime.date
    places: int
    staff: Sequence[User] = ()
    opens_at: datetime.time | None = None
    closes_at: datetime.time | None = None
    directions: str = ""


@transaction.atomic
def plan_day(user: User, plan: DayPlan, day_id: UUID | None = None) -> ScreeningDay:
    require(user, Ability.follow_up, plan.site.campaign_id)
    day = ScreeningDay(id=day_id or uuid4(), campaign_id=plan.site.campaign_id)
    _check_date(plan.date)
    _save(day, plan)
    log.record(Action.DAY_PLANNED, user, day.campaign_id, day.id)
    return day


@transaction.atomic
def change_day(user: User, day: ScreeningDay, plan: DayPlan) -> int:
    """Changes a day, and says how many people must now be told. One that has passed can be moved if nobody came."""
    day = lock_with_people(user, day)
    if day.cancelled_at:
        raise RefusedError(Refusal.stale, _("This day has been cancelled."))
    if plan.date != day.date:
        _check_date(plan.date)
    if (plan.site, plan.date) != (day.site, day.date) and day.bookings.filter(state=BookingState.ATTENDED).exists():
        raise RefusedError(Refusal.invalid, _("People have already come, so plan another day for the rest."))
    if plan.places < min(day.places, day.bookings.holding_a_place().count()):
        raise RefusedError(Refusal.invalid, _("More people than that are booked. Move or cancel some first."))
    if plan.date != day.date:
        # They were booked elsewhere when it passed, and can't have missed a day that wasn't held.
        day.bookings.filter(state=BookingState.MISSED).update(state=BookingState.MOVED)
    is_news = any(getattr(plan, name) != getattr(day, name) for name in TOLD_DETAILS)
    _save(day, plan)
    affected = list(day.bookings.filter(state=BookingState.BOOKED)) if is_news and not day.is_past else []
    for booking in affected:
        booking.must_be_told = True
    announce(affected)
    log.record(Action.DAY_CHANGED, user, day.campaign_id, day.id)
    return len(affected)


@transaction.atomic
def cancel_day(user: User, day: ScreeningDay) -> None:
    """Calls a day off. Those who were still expected are due again."""
    day = lock_with_people(user, day)
    if day.cancelled_at:
        return
    if day.is_past and day.bookings.filter(state=BookingState.ATTENDED).exists():
        raise RefusedError(Refusal.invalid, _("This day has been held."))
    day.cancelled_at = timezone.now()
    day.save(update_fields=["cancelled_at"])
    day.bookings.filter(state=BookingState.MISSED).update(state=BookingState.MOVED)
    expected = list(day.bookings.filter(state=BookingState.BOOKED))
    for booking in expected:
        call_off(booking, day.cancelled_at)
    announce(expected)
    log.record(Action.DAY_CANCELLED, user, day.campaign_id, day.id)


@transaction.atomic
def restore_day(user: User, day: ScreeningDay) -> None:
    """Takes back a cancellation. Its people have their places again, unless they have been booked or seen since."""
    day = lock_with_people(user, day)
    if not day.cancelled_at:
        return
    _check_date(day.date)
    _refuse_a_clash(day)
    booked_elsewhere = Booking.objects.filter(person=OuterRef("person"), state=BookingState.BOOKED)
    called_off = day.bookings.filter(IS_IN_THE_PROGRAMME, state=BookingState.CANCELLED, cancelled_at=day.cancelled_at)
    restored = list(called_off.exclude(Exists(booked_elsewhere)).exclude(person__last_visit_at__gt=day.cancelled_at))
    # One person may have two, after a merge.
    restored = list({booking.person_id: booking for booking in restored}.values())
    day.cancelled_at = None
    day.save(update_fields=["cancelled_at"])
    for booking in restored:
        booking.state = BookingState.BOOKED
        booking.cancelled_at = None
        booking.must_be_told = True
    announce(restored)
    log.record(Action.DAY_RESTORED, user, day.campaign_id, day.id)


def lock_with_people(user: User, day: ScreeningDay) -> ScreeningDay:
    """Locks a day's people and then the day, for a user who may change it. Call in a transaction."""
    require(user, Ability.follow_up, day.campaign_id)
    lock_people(list(day.bookings.values_list("person", flat=True)))
    return lock_day(day)


def _check_date(date: datetime.date) -> None:
    today = timezone.localdate()
    if not today <= date <= today + FURTHEST_AHEAD:
        raise RefusedError(Refusal.invalid, _("A screening day must be today, or within the next two years."))


def _save(day: ScreeningDay, plan: DayPlan) -> None:
    if plan.site.campaign_id != day.campaign_id or not set(plan.staff) <= set(
        staff_of(day.campaign_id, Ability.capture)
    ):
        raise RefusedError(Refusal.invalid, _("The clinic and the staff must be of the same campaign."))
    if plan.closes_at and not (plan.opens_at and plan.opens_at < plan.closes_at):
        raise RefusedError(Refusal.invalid, _("Give an opening time that is before the closing time."))
    for name in (*TOLD_DETAILS, "places"):
        setattr(day, name, getattr(plan, name))
    _refuse_a_clash(day)
    day.save()
    day.staff.set(plan.staff)


def _refuse_a_clash(day: ScreeningDay) -> None:
    """Catches a form that was sent twice. A morning and an afternoon at one clinic differ in when they open."""
    Site.objects.select_for_update(no_key=True).get(id=day.site_id)
    same = ScreeningDay.objects.filter(site=day.site_id, date=day.date, opens_at=day.opens_at, cancelled_at=None)
    if same.exclude(id=day.id).exists():
        raise RefusedError(Refusal.invalid, _("That clinic already has a screening day at that date and time."))
