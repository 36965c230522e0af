"""Sends the notices whose time has come, and tries again those that fail."""

import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Campaign
from okulo.care import daytime, gateways, telling, texts
from okulo.care.models import Channel, Delivery, NextStep, Notice, Topic
from okulo.care.notices import still_holds
from okulo.care.phrasebook import Phrasebook, Phrasebooks
from okulo.care.providers import BadAddressError, UndeliveredError
from okulo.people.identity import lock_person, readable_identity
from okulo.people.phones import international, phones_of
from okulo.screening.models import Booking

# Doubling from a minute, the last of these tries comes about 17 hours after the first, not counting a text's nights.
MOST_ATTEMPTS = 11
FIRST_PAUSE = timedelta(minutes=1)
LONGEST_PAUSE = FIRST_PAUSE * 2 ** (MOST_ATTEMPTS - 1)
BATCH = 100
logger = logging.getLogger(__name__)


def send_due() -> None:
    """Gives each campaign a turn, so that one's long list or broken gateway holds up no other."""
    for campaign_id in Campaign.objects.values_list("id", flat=True):
        for channel in (Channel.SMS, Channel.EMAIL):
            _send_batch(campaign_id, channel)


def _send_batch(campaign_id: UUID, channel: Channel) -> None:
    """What must arrive never waits for a later batch. A gateway that fails is left alone until the next round."""
    due = Notice.objects.filter(delivery=Delivery.WAITING, due_at__lte=timezone.now())
    batch = due.filter(person__campaign=campaign_id, channel=channel).order_by("-must_arrive", "due_at")[:BATCH]
    for notice in sorted(batch, key=lambda each: each.due_at):
        retry_at = timezone.now() + FIRST_PAUSE * 2**notice.attempts
        if not due.filter(id=notice.id).update(due_at=retry_at, waits_for_day=False, attempts=F("attempts") + 1):
            continue
        try:
            _send(notice)
        except BadAddressError as error:
            logger.warning("The address of notice %s was refused: %s", notice.id, error)
            _mark(notice, Delivery.FAILED)
        except UndeliveredError as error:
            logger.warning("Notice %s was not delivered: %s", notice.id, error)
            if notice.attempts + 1 >= MOST_ATTEMPTS:
                _mark(notice, Delivery.FAILED)
            return


def _send(notice: Notice) -> None:
    with transaction.atomic():
        step = lock_person(notice.person_id).next_step
        if not still_holds(notice, step):
            _mark(notice, Delivery.OUTDATED)
            return
        if not notice.facility_id and not step.person.accepts_messages:
            _mark(notice, Delivery.NO_CONSENT)
            return
        addresses, book = _recipient(notice, step)
        if not addresses:
            _mark(notice, Delivery.NO_ADDRESS)
            return
        if notice.channel == Channel.SMS and (morning := _morning_to_wait_for(step.campaign, addresses[0])):
            Notice.objects.filter(id=notice.id).update(due_at=morning, waits_for_day=True, attempts=notice.attempts)
            return
        # Before it leaves, so that a change made meanwhile is sent after it.
        if notice.topic == Topic.RESULT:
            NextStep.objects.filter(person=step.person_id).update(patient_told=True)
        text = texts.text_of(notice, step, book)
    if notice.channel == Channel.EMAIL:
        gateways.send_email(addresses[0], book.say(texts.SUBJECT), text)
    else:
        _text_first_that_works(step.campaign, notice, addresses, text)
    _note_sent(notice, step)


def _recipient(notice: Notice, step: NextStep) -> tuple[list[str], Phrasebook]:
    books = Phrasebooks(step.campaign)
    if notice.facility:
        return list(filter(None, [notice.facility.email])), books.for_clinician(None)
    log.record(Action.IDENTITY_VIEWED, log.SYSTEM, step.campaign_id, step.person_id, f"notice {notice.id}")
    identity = readable_identity(step.person)
    addresses = phones_of(identity) if notice.channel == Channel.SMS else list(filter(None, [identity.get("email")]))
    return addresses, books.for_patient(identity.get("language"))


def _morning_to_wait_for(campaign: Campaign, phone: str) -> datetime | None:
    now = timezone.now()
    gateway = gateways.gateway_of(campaign.id)
    zone = daytime.zone_of(international(phone, campaign.country), settings.TIME_ZONE, now)
    soonest = daytime.next_daytime(now, zone, gateway.day_starts, gateway.day_ends)
    return soonest if soonest > now else None


def _text_first_that_works(campaign: Campaign, notice: Notice, phones: list[str], text: str) -> None:
    for phone in phones:
        try:
            gateways.send_text(campaign, notice.id, phone, text)
        except BadAddressError:
            if phone == phones[-1]:
                raise
        else:
            return


@transaction.atomic
def _note_sent(notice: Notice, step: NextStep) -> None:
    lock_person(notice.person_id)
    stored = Notice.objects.filter(id=notice.id)
    if notice.booking_id:
        bookings = Booking.objects.filter(id=notice.booking_id)
        was_overtaken = stored.filter(delivery=Delivery.OUTDATED).exists()
        bookings.note_told()
        if was_overtaken:
            # The booking changed while this was on its way, so what they have just heard is wrong.
            bookings.update(must_be_told=True)
            telling.on_bookings_changed(list(bookings))
    stored.update(delivery=Delivery.SENT, sent_at=timezone.now())
    # It has arrived, so its copies on other channels needn't be looked through for the failsafe ever again.
    Notice.objects.filter(message=notice.message).exclude(id=notice.id).update(must_arrive=False)
    log.record(Action.NOTICE_SENT, log.SYSTEM, step.campaign_id, step.person_id, f"notice {notice.id}")


def _mark(notice: Notice, delivery: Delivery) -> None:
    Notice.objects.filter(id=notice.id, delivery=Delivery.WAITING).update(delivery=delivery)
