"""Printing letters, for one person or a whole list, and the record of what was printed."""

from collections.abc import Callable
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, campaigns_for, may
from okulo.care import mailing
from okulo.care.contact import lock_step
from okulo.care.facts import SPOKEN_WITH
from okulo.care.models import (
    IS_REFERRAL,
    Addressee,
    Channel,
    Delivery,
    Fact,
    NextStep,
    Notice,
    NoticeQuerySet,
    Printing,
    Review,
    Topic,
)
from okulo.care.phrasebook import Phrasebook, Phrasebooks
from okulo.care.records import charts_of
from okulo.care.telling import present_topic
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.letters.page import Document, Letter, as_pdf, without_pictures
from okulo.letters.slip import slip
from okulo.letters.subject import Subject
from okulo.letters.to_clinicians import doctor_letter, hospital_letter
from okulo.letters.to_patient import patient_letter
from okulo.people.identity import lock_people, readable_identity
from okulo.people.models import Person
from okulo.screening.models import Booking, BookingState

MOST_LETTERS = 500
WRITERS: dict[str, Callable[[Subject, Phrasebook], Letter]] = {
    Addressee.PATIENT: patient_letter,
    Addressee.SLIP: slip,
    Addressee.HOSPITAL: hospital_letter,
    Addressee.DOCTOR: doctor_letter,
}
# The steps that have each letter.
HAS_LETTER: dict[str, Q] = {
    Addressee.PATIENT: mailing.MAY_BE_WRITTEN_TO,
    Addressee.SLIP: mailing.MAY_BE_WRITTEN_TO | Q(kind=Kind.AWAITING_GRADE) & ~Q(review=Review.SEEN_AFTER_DEATH),
    Addressee.HOSPITAL: IS_REFERRAL,
    Addressee.DOCTOR: mailing.MAY_BE_WRITTEN_TO,
}


def letters_for(user: User, step: NextStep) -> list[Addressee]:
    """Lists the letters that a user can print about a step. Hospital staff have only those of a referral or result."""
    steps = NextStep.objects.filter(person=step.person_id, person__erased_at=None)
    offered = list(Addressee)
    if not may(user, Ability.follow_up, step.campaign_id):
        offered = [] if step.kind == Kind.INVITE else [Addressee.PATIENT, Addressee.SLIP, Addressee.HOSPITAL]
    return [to for to in offered if steps.filter(HAS_LETTER[to]).exists()]


def print_letter(user: User, person: Person, to: Addressee, language: str = "") -> bytes:
    """Prints and records one letter. The patient's is in their own language, unless another is named."""
    with transaction.atomic():
        step = lock_step(user, person)
        if to not in letters_for(user, step):
            raise RefusedError(Refusal.stale, _("This person's next step has changed, and has no such letter."))
        printing = Printing.objects.create(by=user, to=to)
        [letter] = _write(printing, mailing.locked_steps(user, [step.person_id], NextStep.objects.all()), language)
    return as_pdf(str(to.label), [letter])


def print_list(user: User, steps: mailing.Steps, to: Addressee, language: str = "") -> Printing:
    """Writes and records letters for the first `MOST_LETTERS` of a list. `pdf_of` then sets them."""
    if to not in {Addressee.PATIENT, Addressee.DOCTOR}:
        raise RefusedError(Refusal.invalid)
    steps = steps.filter(HAS_LETTER[to], campaign__in=campaigns_for(user, Ability.follow_up))
    printing = Printing.objects.create(by=user, to=to)
    for person_ids in mailing.in_turns(steps, MOST_LETTERS):
        with transaction.atomic():
            _write(printing, mailing.locked_steps(user, person_ids, steps), language)
    if not printing.letters.exists():
        printing.delete()
        raise RefusedError(Refusal.stale, _("Nobody on this list is waiting for that letter."))
    return printing


def letters_in(user: User, printing: Printing) -> NoticeQuerySet:
    """Gives those of a printing's letters that a user may see, in the order of their pages."""
    return printing.letters.filter(person__next_step__in=NextStep.objects.visible_to(user)).order_by("sent_at")


def still_true(letters: NoticeQuerySet) -> NoticeQuerySet:
    return letters.sent().filter(is_current=True, sealed_letter__isnull=False)


def pdf_of(user: User, printing: Printing) -> bytes:
    """Sets a printing's letters as they were written, except any that has been overtaken, as by a death."""
    letters = list(still_true(letters_in(user, printing)).select_related("person"))
    if not letters:
        raise RefusedError(Refusal.stale, _("None of these letters is up to date any more."))
    log.record_each(Action.EXPORTED, user, _people_of(letters), f"printing {printing.id}")
    return as_pdf(printing.get_to_display(), [each.unseal_json("letter") for each in letters])


def copy_of(user: User, notice: Notice) -> bytes:
    """Sets one letter as it was printed, marked as a copy."""
    with transaction.atomic():
        step = lock_step(user, notice.person)
        if not notice.sealed_letter or not may(user, Ability.follow_up, step.campaign_id):
            raise RefusedError(Refusal.not_found)
        log.record(Action.EXPORTED, user, step.campaign_id, step.person_id, f"copy of letter {notice.id}")
    return as_pdf(notice.get_topic_display(), [notice.unseal_json("letter")], stamp=_("Copy for the record"))


@transaction.atomic
def withdraw(user: User, printing: Printing) -> None:
    """Notes that letters were never posted, so that they don't count as sent and their people are written to again."""
    letters = letters_in(user, printing).sent().filter(person__campaign__in=campaigns_for(user, Ability.follow_up))
    withdrawn = list(letters.select_related("person"))
    lock_people([each.person_id for each in withdrawn])
    Notice.objects.filter(id__in=[each.id for each in withdrawn]).update(delivery=Delivery.NOT_POSTED)
    _note_untold([each.person_id for each in withdrawn if each.is_current and each.topic == Topic.RESULT])
    told_of = [each.booking_id for each in withdrawn if each.is_current and each.booking_id]
    bookings = Booking.objects.filter(id__in=told_of)
    bookings = bookings.exclude(notices__in=Notice.objects.sent().filter(is_current=True))
    # Whoever had heard of their booking before these letters were made still has.
    bookings.to_come().filter(invited_at__gte=printing.at).update(invited_at=None, must_be_told=True)
    bookings.filter(state=BookingState.CANCELLED).update(must_be_told=True)
    log.record_each(Action.LETTER_WITHDRAWN, user, _people_of(withdrawn), f"printing {printing.id}")


def _note_untold(person_ids: list[UUID]) -> None:
    """Puts people back among those who await their result, unless they have had it in another way."""
    heard = Notice.objects.filter(
        Q(visit=OuterRef("visit")) | Q(due_at__gte=OuterRef("since")),
        person=OuterRef("person"),
        facility=None,
        delivery__in=(Delivery.SENT, Delivery.DISMISSED),
    )
    spoken = Fact.objects.filter(
        person=OuterRef("person"), what__in=SPOKEN_WITH, retracted_at=None, recorded_at__gte=OuterRef("since")
    )
    untold = NextStep.objects.filter(~Exists(heard.exclude(topic__in=(Topic.TO_DOCTOR, Topic.SLIP))), ~Exists(spoken))
    untold.filter(person__in=person_ids).update(patient_told=False)


def _people_of(letters: list[Notice]) -> list[tuple[UUID, UUID]]:
    return [(each.person.campaign_id, each.person_id) for each in letters]


def _write(printing: Printing, locked: list[tuple[NextStep, Booking | None]], language: str) -> list[Document]:
    books = {campaign.id: Phrasebooks(campaign) for campaign in {step.campaign for step, _booking in locked}}
    persons = [step.person for step, _booking in locked]
    untold = Booking.objects.filter(person__in=persons, state=BookingState.CANCELLED, must_be_told=True)
    cancelled = {each.person_id: each for each in untold.select_related("day") if not each.day.is_past}
    documents = []
    for (step, booking), chart in zip(locked, charts_of(persons), strict=True):
        subject = Subject(step, chart, readable_identity(step.person), booking, cancelled.get(step.person_id))
        if printing.to in {Addressee.PATIENT, Addressee.SLIP}:
            book = books[step.campaign_id].for_patient(language or subject.identity.get("language"))
        else:
            book = books[step.campaign_id].for_clinician(language)
        documents.append(WRITERS[printing.to](subject, book).document)
        _record(printing, subject, documents[-1])
    people = [(step.campaign_id, step.person_id) for step, _booking in locked]
    log.record_each(Action.IDENTITY_VIEWED, printing.by, people)
    log.record_each(Action.EXPORTED, printing.by, people, f"{printing.to} letter")
    return documents


def _record(printing: Printing, subject: Subject, document: Document) -> None:
    """Keeps a letter, and notes who has been given it, so that they are told if the step changes."""
    step = subject.step
    now = timezone.now()
    notice = Notice(
        person=step.person,
        topic=Topic.TO_DOCTOR,
        channel=Channel.LETTER,
        delivery=Delivery.SENT,
        due_at=now,
        sent_at=now,
        by=printing.by,
        visit_id=step.visit_id,
        printing=printing,
    )
    stored = NextStep.objects.filter(person=step.person_id)
    if printing.to == Addressee.HOSPITAL:
        notice.topic = Topic.REFERRAL
        notice.facility = step.facility
        stored.filter(facility_told=None).update(facility_told=step.facility)
    elif printing.to == Addressee.SLIP:
        gives_result = step.kind in GRADED_KINDS and present_topic(step, subject.booking) == Topic.RESULT
        notice.topic = Topic.RESULT if gives_result else Topic.SLIP
    elif printing.to == Addressee.PATIENT:
        notice.topic = present_topic(step, subject.booking)
        if subject.booking and not step.is_for_hospital:
            notice.booking = subject.booking
        elif subject.cancelled:
            notice.booking = subject.cancelled
        if notice.booking_id:
            Booking.objects.filter(id=notice.booking_id).note_told()
    is_news = printing.to in {Addressee.PATIENT, Addressee.SLIP} and step.kind in GRADED_KINDS and not step.patient_told
    if is_news and may(printing.by, Ability.follow_up, step.campaign_id):
        stored.update(patient_told=True)
    notice.seal_json("letter", without_pictures(document))
    notice.save(force_insert=True)
