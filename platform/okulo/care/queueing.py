"""Putting messages in the queue, by each channel that the campaign has, in place of any that they make needless."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.utils import timezone

from okulo.accounts.models import User
from okulo.care import gateways
from okulo.care.models import UNREACHABLE, Channel, Delivery, NextStep, Notice, Topic
from okulo.screening.models import Booking

UNSENT = (Delivery.WAITING, *UNREACHABLE, Delivery.FAILED)
OF_A_BOOKING = (Topic.BOOKING, Topic.BOOKING_CANCELLED, Topic.COMING_UP)
# A notice of each topic makes needless any unsent one of these, to the same recipient.
REPLACES = {
    Topic.RESULT: (Topic.RESULT, Topic.REMINDER),
    Topic.RESULT_CHANGED: (Topic.RESULT, Topic.RESULT_CHANGED, Topic.REMINDER),
    Topic.APPOINTMENT: (Topic.APPOINTMENT, Topic.CANCELLED, Topic.MISSED),
    Topic.CANCELLED: (Topic.APPOINTMENT, Topic.CANCELLED),
    Topic.MISSED: (Topic.APPOINTMENT, Topic.MISSED),
    Topic.REMINDER: (Topic.REMINDER,),
    Topic.INVITATION: (Topic.INVITATION,),
    Topic.BOOKING: (*OF_A_BOOKING, Topic.INVITATION, Topic.REMINDER),
    Topic.BOOKING_CANCELLED: (Topic.BOOKING_CANCELLED,),
    Topic.COMING_UP: (Topic.COMING_UP,),
    Topic.NEXT_DUE: (Topic.NEXT_DUE,),
    Topic.REFERRAL: (Topic.REFERRAL, Topic.WITHDRAWAL),
    Topic.REFERRAL_CHANGED: (Topic.REFERRAL, Topic.REFERRAL_CHANGED),
    Topic.WITHDRAWAL: (Topic.REFERRAL, Topic.REFERRAL_CHANGED, Topic.WITHDRAWAL),
}


@dataclass(frozen=True)
class Message:
    """Something to tell a patient, or else a facility about them."""

    step: NextStep
    topic: Topic
    facility: UUID | None = None
    must_arrive: bool = False
    booking: Booking | None = None
    by: User | None = None


def queue_all(messages: Sequence[Message]) -> None:
    """Queues messages in order, in a few queries. With no gateway, one that must arrive is only listed."""
    channels = {campaign: gateways.channels(campaign) for campaign in {each.step.campaign_id for each in messages}}
    stored = list(Notice.objects.filter(person__in=[each.step.person_id for each in messages], delivery__in=UNSENT))
    unsent = defaultdict(list)
    for notice in stored:
        unsent[notice.person_id, notice.facility_id].append(notice)
    new = []
    for message in messages:
        earlier = unsent[message.step.person_id, message.facility]
        replaced = [notice for notice in earlier if notice.topic in REPLACES[message.topic]]
        for notice in replaced:
            notice.delivery = Delivery.OUTDATED
        # Sending a message again by hand must not take an urgent one off the failsafe.
        must_arrive = message.must_arrive or bool(message.by and any(notice.must_arrive for notice in replaced))
        notices = _notices_of(message, channels[message.step.campaign_id], must_arrive=must_arrive)
        earlier += notices
        new += notices
    outdated = [notice.id for notice in stored if notice.delivery == Delivery.OUTDATED]
    Notice.objects.filter(id__in=outdated, delivery__in=UNSENT).update(delivery=Delivery.OUTDATED)
    Notice.objects.bulk_create(new)


def _notices_of(message: Message, channels: list[Channel], *, must_arrive: bool) -> list[Notice]:
    usable = [channel for channel in channels if message.facility is None or channel == Channel.EMAIL]
    shared_id = uuid4()
    return [
        Notice(
            message=shared_id,
            person_id=message.step.person_id,
            facility_id=message.facility,
            topic=message.topic,
            channel=channel,
            must_arrive=must_arrive,
            delivery=Delivery.WAITING if usable else Delivery.NO_ADDRESS,
            due_at=timezone.now(),
            visit_id=message.step.visit_id,
            booking=message.booking,
            by=message.by,
        )
        for channel in usable or ([Channel.BY_HAND] if must_arrive else [])
    ]
