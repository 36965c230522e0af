"""Short messages to patients and facilities. They pass through others' hands, so none says what was found."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import server_clock
from okulo.care import gateways
from okulo.care.models import Channel, Delivery, FollowUp, Notice, Topic
from okulo.care.rules import Kind
from okulo.care.states import Outcome, Status

# Doubling from a minute, the last of these tries comes about 17 hours after the first.
MOST_ATTEMPTS = 11
FIRST_PAUSE = timedelta(minutes=1)
LONGEST_PAUSE = FIRST_PAUSE * 2 ** (MOST_ATTEMPTS - 1)
REMIND_BEFORE = timedelta(days=30)
BATCH = 100
SENT_ONLY_WHILE: dict[str, Status] = {Topic.APPOINTMENT: Status.BOOKED, Topic.MISSED: Status.MISSED}

logger = logging.getLogger(__name__)


def queue(follow_up: FollowUp, topic: Topic) -> None:
    for channel in gateways.channels():
        if topic != Topic.REFERRAL or channel == Channel.EMAIL:
            waiting = {"topic": topic, "channel": channel, "delivery": Delivery.WAITING, "attempts": 0}
            if not follow_up.notices.filter(**waiting).exists():
                follow_up.notices.create(due_at=timezone.now(), **waiting)


def queue_reminders() -> None:
    """Queues a reminder for each recall that is nearly due, unless the server's clock is in doubt."""
    soon = timezone.localdate() + REMIND_BEFORE
    if not server_clock.is_trusted():
        return
    due = FollowUp.objects.filter(outcome="", reminded=False, due_on__lte=soon, kind=Kind.RECALL).order_by()
    for follow_up in due[:BATCH] if gateways.channels() else ():
        with transaction.atomic():
            if due.filter(id=follow_up.id).update(reminded=True):
                queue(follow_up, Topic.REMINDER)


def send_due() -> None:
    due = Notice.objects.filter(delivery=Delivery.WAITING, due_at__lte=timezone.now())
    down: set[str] = set()
    for notice in due.order_by("due_at")[:BATCH]:
        retry_at = timezone.now() + FIRST_PAUSE * 2**notice.attempts
        this = Notice.objects.filter(id=notice.id)
        if notice.channel in down or not due.filter(id=notice.id).update(due_at=retry_at, attempts=F("attempts") + 1):
            continue
        try:
            _send(notice)
        except gateways.UndeliveredError as error:
            logger.warning("Notice %s was not delivered: %s", notice.id, error)
            down.add(notice.channel)
            if notice.attempts + 1 >= MOST_ATTEMPTS:
                this.update(delivery=Delivery.FAILED)


def _send(notice: Notice) -> None:
    follow_up, this = notice.follow_up, Notice.objects.filter(id=notice.id)
    if notice.topic == Topic.REFERRAL:
        recipient = {"email": follow_up.facility.email} if follow_up.facility else {}
    elif follow_up.outcome or SENT_ONLY_WHILE.get(notice.topic, follow_up.status) != follow_up.status:
        this.update(delivery=Delivery.OUTDATED)
        return
    else:
        person = follow_up.visit.person
        log.record(Action.IDENTITY_VIEWED, log.SYSTEM, follow_up.campaign_id, person.id, f"notice {notice.id}")
        recipient = person.unseal_json("identity")
    address = recipient.get("email" if notice.channel == Channel.EMAIL else "phone")
    if not address:
        this.update(delivery=Delivery.NO_ADDRESS)
        return
    with translation.override(recipient.get("language") or follow_up.campaign.language):
        gateways.deliver(notice, address, _("Eye screening"), _text(follow_up, notice.topic))
    with transaction.atomic():
        this.update(delivery=Delivery.SENT)
        log.record(Action.NOTICE_SENT, log.SYSTEM, follow_up.campaign_id, follow_up.visit_id, f"notice {notice.id}")


def _text(follow_up: FollowUp, topic: str) -> str:
    code = _("Code: %(code)s.") % {"code": follow_up.visit.code}
    contact = follow_up.campaign.contact
    if topic == Topic.REFERRAL:
        if follow_up.outcome == Outcome.SUPERSEDED:
            news = _("A referral to your facility has been withdrawn.")
        else:
            news = _("A person is referred to your facility, to be seen by %(date)s.")
        news %= {"date": formats.date_format(follow_up.due_on, "j F Y")}
        return " ".join(filter(None, (news, code, contact, settings.PUBLIC_URL)))
    if topic == Topic.APPOINTMENT and follow_up.appointment_on:
        day = formats.date_format(follow_up.appointment_on, "j F Y")
        news = _("Your appointment is on %(date)s at %(place)s.") % {"date": day, "place": follow_up.facility}
    elif topic == Topic.MISSED:
        news = _("You missed your appointment. Please contact us for a new one.")
    elif topic == Topic.REMINDER:
        news = _("Your next eye screening is due. Please contact us.")
    else:
        news = _("The result of your eye screening is ready. Please contact us.")
    return " ".join(filter(None, (news, code, contact)))
