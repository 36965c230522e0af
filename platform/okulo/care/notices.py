"""Dealing with notices that have not arrived, or are no longer true."""

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care import telling
from okulo.care.models import Channel, Delivery, NextStep, Notice, Topic
from okulo.care.queueing import REPLACES, UNSENT, Message, queue_all
from okulo.clinical.progress import Status
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_person
from okulo.screening.models import Booking


@transaction.atomic
def resend(user: User, notice: Notice) -> None:
    """Sends an undelivered message afresh, by today's gateways and to today's address."""
    step = _lock_undelivered(user, notice)
    _queue_again(user, step, notice)
    log.record(Action.NOTICE_RESENT, user, step.campaign_id, step.person_id, f"notice {notice.id}")


@transaction.atomic
def dismiss(user: User, notice: Notice) -> None:
    """Takes an undelivered message off the list, because its recipient has been told another way."""
    step = _lock_undelivered(user, notice)
    Notice.objects.filter(message=notice.message, delivery__in=UNSENT).update(delivery=Delivery.DISMISSED)
    if notice.facility_id is None:
        NextStep.objects.filter(person=step.person_id).update(patient_told=True)
    log.record(Action.NOTICE_DISMISSED, user, step.campaign_id, step.person_id, f"notice {notice.id}")


@transaction.atomic
def undo_dismissal(user: User, notice: Notice) -> None:
    """Queues afresh a message that was dismissed by mistake."""
    person = lock_person(notice.person_id)
    require(user, Ability.follow_up, person.campaign_id)
    if notice not in restorable(person.next_step):
        raise RefusedError(Refusal.stale, _("This notice has been dealt with already."))
    Notice.objects.filter(message=notice.message, delivery=Delivery.DISMISSED).update(delivery=Delivery.OUTDATED)
    _queue_again(user, person.next_step, notice)
    log.record(Action.NOTICE_RESENT, user, person.campaign_id, person.id, f"notice {notice.id}")


def drop_outdated(step: NextStep) -> None:
    """Takes back a person's unsent notices that are no longer true, as when two records are joined or parted."""
    unsent = Notice.objects.filter(person=step.person_id, delivery__in=UNSENT)
    outdated = [notice.id for notice in unsent if not still_holds(notice, step)]
    unsent.filter(id__in=outdated).update(delivery=Delivery.OUTDATED)


def restorable(step: NextStep) -> list[Notice]:
    """Lists the dismissed notices that are still true, and that no later message on the matter has overtaken."""
    notices = list(step.person.notices.exclude(channel=Channel.LETTER).order_by("due_at"))
    found = []
    for place, notice in enumerate(notices):
        later = [each for each in notices[place + 1 :] if each.facility_id == notice.facility_id]
        is_overtaken = any(notice.topic in REPLACES[Topic(each.topic)] for each in later)
        if notice.delivery == Delivery.DISMISSED and not is_overtaken and still_holds(notice, step):
            found.append(notice)
    return found


def _queue_again(user: User, step: NextStep, notice: Notice) -> None:
    queue_all(
        [Message(step, Topic(notice.topic), notice.facility_id, must_arrive=True, booking=notice.booking, by=user)]
    )


def _lock_undelivered(user: User, notice: Notice) -> NextStep:
    person = lock_person(notice.person_id)
    require(user, Ability.follow_up, person.campaign_id)
    if not Notice.objects.undelivered().contains(notice):
        raise RefusedError(Refusal.stale, _("This notice has been dealt with already."))
    return person.next_step


def still_holds(notice: Notice, step: NextStep) -> bool:
    """Says whether the message is still true, and may still be sent."""
    if notice.facility_id:
        is_referred_there = step.is_referral and step.facility_id == notice.facility_id
        return not is_referred_there if notice.topic == Topic.WITHDRAWAL else is_referred_there
    holds: dict[str, bool] = {
        Topic.RESULT: step.kind in GRADED_KINDS,
        Topic.APPOINTMENT: step.status == Status.BOOKED,
        Topic.MISSED: step.status == Status.MISSED,
        Topic.COMING_UP: telling.has_appointment(step),
        Topic.BOOKING: False,
        Topic.BOOKING_CANCELLED: False,
        Topic.NEXT_DUE: step.kind == Kind.RECALL,
    }
    if notice.topic in {Topic.INVITATION, Topic.REMINDER}:
        is_booked = Booking.objects.to_come().filter(person=step.person_id).exists()
        holds[notice.topic] = not is_booked and step.kind == (
            Kind.RECALL if notice.topic == Topic.REMINDER else Kind.INVITE
        )
    elif notice.booking:
        told = Topic.BOOKING if notice.topic == Topic.COMING_UP else notice.topic
        holds[notice.topic] = telling.news_of(notice.booking) == told
    return step.may_be_sent_messages and holds.get(notice.topic, True)
