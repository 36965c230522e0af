"""Sending notices to patients and facilities. They pass through others' hands, so none says what was found."""

import logging
from datetime import date, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.campaigns.access import Ability, require
from okulo.care import gateways, telling
from okulo.care.models import Channel, Delivery, NextStep, Notice, Topic
from okulo.clinical.progress import Status
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_person

# Doubling from a minute, the last of these tries comes about 17 hours after the first.
MOST_ATTEMPTS = 11
FIRST_PAUSE = timedelta(minutes=1)
LONGEST_PAUSE = FIRST_PAUSE * 2 ** (MOST_ATTEMPTS - 1)
REMIND_BEFORE = timedelta(days=30)
BATCH = 100
logger = logging.getLogger(__name__)


def queue_reminders() -> None:
    """Queues a reminder for each recall that is nearly due, unless the server's clock is in doubt."""
    soon = timezone.localdate() + REMIND_BEFORE
    if not gateways.channels() or not server_clock.is_trusted():
        return
    due = NextStep.objects.filter(kind=Kind.RECALL, reminded=False, due_on__lte=soon, carried_over=False)
    for step in due[:BATCH]:
        with transaction.atomic():
            lock_person(step.person_id)
            if due.filter(person=step.person_id).update(reminded=True) and step.status != Status.SET_ASIDE:
                telling.queue(step, Topic.REMINDER)


def send_due() -> None:
    """Tries each notice whose time has come. A gateway that fails is left alone until the next round."""
    due = Notice.objects.filter(delivery=Delivery.WAITING, due_at__lte=timezone.now())
    down: set[str] = set()
    for notice in due.order_by("due_at")[:BATCH]:
        retry_at = timezone.now() + FIRST_PAUSE * 2**notice.attempts
        if notice.channel in down or not due.filter(id=notice.id).update(due_at=retry_at, attempts=F("attempts") + 1):
            continue
        try:
            _send(notice)
        except gateways.UndeliveredError as error:
            logger.warning("Notice %s was not delivered: %s", notice.id, error)
            down.add(notice.channel)
            if notice.attempts + 1 >= MOST_ATTEMPTS:
                _mark(notice, Delivery.FAILED)


@transaction.atomic
def resend(user: User, notice: Notice) -> None:
    """Sends an undelivered message afresh, by today's gateways and to today's address."""
    step = _lock_undelivered(user, notice)
    telling.queue(step, Topic(notice.topic), notice.facility_id, must_arrive=True)
    log.record(Action.NOTICE_RESENT, user, step.campaign_id, step.person_id, f"notice {notice.id}")


@transaction.atomic
def dismiss(user: User, notice: Notice) -> None:
    """Takes an undelivered message off the list, because its recipient has been told another way."""
    step = _lock_undelivered(user, notice)
    Notice.objects.filter(message=notice.message, delivery__in=telling.UNSENT).update(delivery=Delivery.DISMISSED)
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
    telling.queue(person.next_step, Topic(notice.topic), notice.facility_id, must_arrive=True)
    log.record(Action.NOTICE_RESENT, user, person.campaign_id, person.id, f"notice {notice.id}")


def drop_outdated(step: NextStep) -> None:
    """Takes back a person's unsent notices that are no longer true, as when two records are joined or parted."""
    unsent = Notice.objects.filter(person=step.person_id, delivery__in=telling.UNSENT)
    outdated = [notice.id for notice in unsent if not _still_holds(notice, step)]
    unsent.filter(id__in=outdated).update(delivery=Delivery.OUTDATED)


def restorable(step: NextStep) -> list[Notice]:
    """Lists the dismissed notices that are still true, and that no later message on the matter has overtaken."""
    notices = list(step.person.notices.order_by("due_at"))
    found = []
    for place, notice in enumerate(notices):
        later = [each for each in notices[place + 1 :] if each.facility_id == notice.facility_id]
        is_overtaken = any(notice.topic in telling.REPLACES[Topic(each.topic)] for each in later)
        if notice.delivery == Delivery.DISMISSED and not is_overtaken and _still_holds(notice, step):
            found.append(notice)
    return found


def _lock_undelivered(user: User, notice: Notice) -> NextStep:
    person = lock_person(notice.person_id)
    require(user, Ability.follow_up, person.campaign_id)
    if not Notice.objects.undelivered().contains(notice):
        raise RefusedError(Refusal.stale, _("This notice has been dealt with already."))
    return person.next_step


def _send(notice: Notice) -> None:
    with transaction.atomic():
        step = lock_person(notice.person_id).next_step
        if not _still_holds(notice, step):
            _mark(notice, Delivery.OUTDATED)
            return
        recipient = _recipient(notice, step)
        address = recipient.get("email" if notice.channel == Channel.EMAIL else "phone")
        if not address:
            _mark(notice, Delivery.NO_ADDRESS)
            return
        # Before it leaves, so that a change made meanwhile is sent after it.
        if notice.topic == Topic.RESULT:
            NextStep.objects.filter(person=step.person_id).update(patient_told=True)
    with translation.override(recipient.get("language") or step.campaign.language):
        gateways.deliver(notice, address, _("Eye screening"), _text(notice, step))
    with transaction.atomic():
        Notice.objects.filter(id=notice.id).update(delivery=Delivery.SENT)
        # It has arrived, so its copies on other channels needn't be looked through for the failsafe ever again.
        Notice.objects.filter(message=notice.message).exclude(id=notice.id).update(must_arrive=False)
        log.record(Action.NOTICE_SENT, log.SYSTEM, step.campaign_id, step.person_id, f"notice {notice.id}")


def _mark(notice: Notice, delivery: Delivery) -> None:
    Notice.objects.filter(id=notice.id, delivery=Delivery.WAITING).update(delivery=delivery)


def _still_holds(notice: Notice, step: NextStep) -> bool:
    """Says whether the message is still true, and may still be sent."""
    if notice.facility_id:
        is_referred_there = step.is_referral and step.facility_id == notice.facility_id
        return not is_referred_there if notice.topic == Topic.WITHDRAWAL else is_referred_there
    holds: dict[str, bool] = {
        Topic.RESULT: step.kind in GRADED_KINDS,
        Topic.APPOINTMENT: step.status == Status.BOOKED,
        Topic.MISSED: step.status == Status.MISSED,
        Topic.REMINDER: step.kind == Kind.RECALL,
    }
    return step.may_be_sent_messages and holds.get(notice.topic, True)


def _recipient(notice: Notice, step: NextStep) -> dict[str, str]:
    if notice.facility:
        return {"email": notice.facility.email}
    log.record(Action.IDENTITY_VIEWED, log.SYSTEM, step.campaign_id, step.person_id, f"notice {notice.id}")
    return step.person.unseal_json("identity")


def _text(notice: Notice, step: NextStep) -> str:
    sentences: dict[str, str] = {
        Topic.RESULT: _("The result of your eye screening is ready. Please contact us."),
        Topic.RESULT_CHANGED: _("The result of your eye screening has changed. Please contact us."),
        Topic.APPOINTMENT: _("Your appointment is on %(date)s at %(place)s."),
        Topic.CANCELLED: _("Your appointment has been cancelled. Please contact us."),
        Topic.MISSED: _("You missed your appointment. Please contact us for a new one."),
        Topic.REMINDER: _("Your next eye screening is due. Please contact us."),
        Topic.REFERRAL: _("A person is referred to your facility, to be seen by %(date)s."),
        Topic.REFERRAL_CHANGED: _("A referral to your facility has changed. The person is now to be seen by %(date)s."),
        Topic.WITHDRAWAL: _("A referral to your facility has been withdrawn."),
    }
    day = step.appointment_on if notice.topic == Topic.APPOINTMENT else step.due_on
    news = sentences[notice.topic] % {"date": _in_words(day), "place": step.facility}
    # A hospital may know a merged person by either code.
    aliases = step.person.aliases.all() if notice.facility_id else ()
    code = _("Code: %(code)s.") % {"code": ", ".join(each.code for each in (step.person, *aliases))}
    link = settings.PUBLIC_URL if notice.facility_id else ""
    return " ".join(filter(None, (news, code, step.campaign.contact, link)))


def _in_words(day: date | None) -> str:
    return formats.date_format(day, "j F Y") if day else ""
