"""Writing to a list of people: whom to leave out, and queueing their texts."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import batched
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for
from okulo.care import gateways, telling
from okulo.care.models import IS_REFERRAL, Addressee, Channel, Delivery, NextStep, Notice, Review, Topic
from okulo.care.queueing import UNSENT, Message, queue_all
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.progress import Status
from okulo.clinical.steps import Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_people
from okulo.screening.models import Booking

type Steps = QuerySet[NextStep]

MOST_TEXTS = 2000
# Nobody on a list is sent the same news again within this time, unless the user asks.
LATELY = timedelta(days=14)
# Few enough that an upload never waits long for the database.
LOCKED_TOGETHER = 50
MAY_BE_WRITTEN_TO = ~Q(kind__in=(Kind.AWAITING_GRADE, Kind.NONE)) & ~Q(review=Review.SEEN_AFTER_DEATH)
MAY_BE_TEXTED = (
    MAY_BE_WRITTEN_TO & Q(person__accepts_messages=True) & ~Q(kind=Kind.HOSPITAL_CARE) & ~Q(status=Status.ATTENDED)
)
BY_TEXT = Q(channel__in=(Channel.SMS, Channel.EMAIL), facility=None)
BY_LETTER = Q(printing__to=Addressee.PATIENT)
TO_DOCTOR = Q(topic=Topic.TO_DOCTOR)
# For each way of writing letters to a list: whom they go to, and what counts as having had one.
LETTER_WAYS = {
    "letters": (Addressee.PATIENT, BY_LETTER),
    "unreached": (Addressee.PATIENT, BY_LETTER | BY_TEXT),
    "doctors": (Addressee.DOCTOR, TO_DOCTOR),
}


def may_be_texted(step: NextStep) -> bool:
    has_gateway = bool(gateways.channels(step.campaign_id))
    return has_gateway and NextStep.objects.filter(MAY_BE_TEXTED, person=step.person_id).exists()


def willing(steps: Steps) -> Steps:
    """Leaves out those who have declined screening. Someone who declined a referral is still written to."""
    return steps.filter(IS_REFERRAL | ~Q(person__status=PersonStatus.DECLINED))


def not_yet_told(steps: Steps, how: Q) -> Steps:
    """Leaves out those who lately had word of their present step in some way, or are about to."""
    return _without(steps, how & Q(delivery__in=(Delivery.SENT, Delivery.WAITING)))


def not_yet_texted(steps: Steps) -> Steps:
    """Leaves out, as well, those for whom a text has lately failed, so that a long list moves on past them."""
    return _without(steps, BY_TEXT & Q(delivery__in=(Delivery.SENT, *UNSENT)))


def _without(steps: Steps, notices: Q) -> Steps:
    recent = Notice.objects.filter(person=OuterRef("person"), is_current=True, due_at__gte=timezone.now() - LATELY)
    return steps.filter(~Exists(recent.filter(notices)))


def locked_steps(user: User, person_ids: Sequence[UUID], steps: Steps) -> list[tuple[NextStep, Booking | None]]:
    """Locks people, and gives in their order the step and booking of each who is still among some steps."""
    people = list(dict.fromkeys(person.id for person in lock_people(person_ids)))
    # As a subquery, PostgreSQL would work out the whole list for each few people.
    listed = list(steps.filter(person__in=people).order_by().values_list("person", flat=True))
    found = NextStep.objects.visible_to(user).filter(person__in=listed)
    by_person = found.select_related("person__campaign", "campaign", "facility", "visit").in_bulk()
    bookings = Booking.objects.to_come().filter(person__in=people).select_related("day__site")
    booking_of = {booking.person_id: booking for booking in bookings}
    return [(by_person[each], booking_of.get(each)) for each in people if each in by_person]


def in_turns(steps: Steps, most: int) -> Iterator[Sequence[UUID]]:
    """Splits the head of a list into the groups that are locked together."""
    return batched(list(steps.values_list("person", flat=True)[:most]), LOCKED_TOGETHER, strict=False)


def text_people(user: User, steps: Steps) -> int:
    """Queues, for each person who may be texted, the message that suits their step. Says for how many."""
    campaigns = [each for each in campaigns_for(user, Ability.follow_up) if gateways.channels(each.id)]
    if not campaigns:
        raise RefusedError(Refusal.invalid, _("No gateway is set up, so none is sent."))
    steps = steps.filter(MAY_BE_TEXTED, campaign__in=campaigns)
    count = 0
    for person_ids in in_turns(steps, MOST_TEXTS):
        with transaction.atomic():
            messages = [_text(user, step, booking) for step, booking in locked_steps(user, person_ids, steps)]
            queue_all(messages)
            reminded = [each.step.person_id for each in messages if each.topic == Topic.REMINDER]
            NextStep.objects.filter(person__in=reminded).update(reminded=True)
            log.record_each(
                Action.NOTICE_QUEUED, user, [(each.step.campaign_id, each.step.person_id) for each in messages]
            )
        count += len(messages)
    return count


def _text(user: User, step: NextStep, booking: Booking | None) -> Message:
    topic = _topic_of_text(step, booking)
    return Message(step, topic, booking=booking if topic == Topic.BOOKING else None, by=user)


def _topic_of_text(step: NextStep, booking: Booking | None) -> Topic:
    """A text has room for one thing, so it gives the appointment where a letter would give the result too."""
    if telling.has_appointment(step):
        return Topic.APPOINTMENT
    if step.status == Status.MISSED:
        return Topic.MISSED
    return Topic.BOOKING if booking and not step.is_referral else telling.present_topic(step, booking)
