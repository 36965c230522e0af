"""What people record as they follow a patient up."""

from datetime import date

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Facility
from okulo.care import follow_ups, notices
from okulo.care.models import FollowUp, Remark, Topic
from okulo.care.rules import RETURN_TO_SCREENING
from okulo.care.states import NEED_A_REASON, RETURN_TO_PROGRAMME, Outcome, Status, next_steps
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.priority import lock_visit

NOTICES = {Status.SENT: Topic.REFERRAL, Status.BOOKED: Topic.APPOINTMENT, Status.MISSED: Topic.MISSED}


@transaction.atomic
def record_step(user: User, follow_up: FollowUp, what: str, note: str = "", day: date | None = None) -> None:
    follow_up = _lock_open(user, follow_up)
    if what != Remark.NOTE and what not in next_steps(follow_up.kind, follow_up.status):
        raise RefusedError(Refusal.stale, _("That step can't come next. Look at the history, then try again."))
    if what in {Remark.NOTE, *NEED_A_REASON} and not note:
        raise RefusedError(Refusal.invalid, _("Write a note that says what happened."))
    if what == Remark.NOTE:
        follow_ups.add_step(user, follow_up, what, note=note)
    elif what in Status.values:
        _advance(user, follow_up, Status(what), note, day)
    else:
        follow_ups.close(user, follow_up, Outcome(what), note)
        if follow_up.is_referral and what in RETURN_TO_PROGRAMME:
            follow_ups.create(user, follow_up.visit, RETURN_TO_SCREENING)


def _advance(user: User, follow_up: FollowUp, status: Status, note: str, day: date | None) -> None:
    if follow_up.facility is None:
        raise RefusedError(Refusal.invalid, _("Choose a facility first."))
    if status == Status.BOOKED:
        if day is None or day < follow_up.visit.captured_at.date():
            raise RefusedError(Refusal.invalid, _("Give the date of the appointment. It can't be before the visit."))
        follow_up.appointment_on = day
    follow_up.status = status
    follow_up.save()
    follow_ups.add_step(user, follow_up, status, detail=str(day) if status == Status.BOOKED else "", note=note)
    if status in NOTICES:
        notices.queue(follow_up, NOTICES[status])


@transaction.atomic
def assign(user: User, follow_up: FollowUp, facility: Facility | None, owner: User) -> None:
    follow_up = _lock_open(user, follow_up)
    require(owner, Ability.follow_up, follow_up.campaign_id)
    if facility and facility.campaign_id != follow_up.campaign_id:
        raise RefusedError(Refusal.not_found)
    if (facility, owner) == (follow_up.facility, follow_up.owner):
        return
    # The new facility has not heard of this person, and a booking at the old one is void.
    if facility != follow_up.facility and follow_up.status != Status.ATTENDED:
        follow_up.status, follow_up.appointment_on = Status.CREATED, None
    follow_up.facility, follow_up.owner = facility, owner
    follow_up.save()
    follow_ups.add_step(user, follow_up, Remark.ASSIGNED, detail=" · ".join(map(str, filter(None, (facility, owner)))))


def _lock_open(user: User, follow_up: FollowUp) -> FollowUp:
    require(user, Ability.follow_up, follow_up.campaign_id)
    lock_visit(follow_up.visit)
    follow_up = FollowUp.objects.get(id=follow_up.id)
    if follow_up.outcome:
        raise RefusedError(Refusal.stale, _("This was already closed."))
    return follow_up
