"""Brings each receiver up to date with the reports that have changed, and keeps trying until it is."""

import logging
from dataclasses import replace
from datetime import timedelta
from uuid import UUID, uuid5

from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.phrasebook import Phrasebooks
from okulo.common.addresses import ForbiddenAddressError
from okulo.emr import mllp, pacs, webhooks
from okulo.emr.messages import Event, Heading, Message, NotTakenError, Patient, UnansweredError, UnreachableError
from okulo.emr.models import Receiver, Transmission, Transport
from okulo.emr.results import Result, results_of
from okulo.people.identity import lock_people

SENDERS = {Transport.WEBHOOK: webhooks.send, Transport.HL7: mllp.send, Transport.PACS: pacs.send}
# Pauses double from the first up to the longest. No result is ever given up.
FIRST_PAUSE = timedelta(minutes=1)
MOST_DOUBLINGS = 6
LONGEST_PAUSE = FIRST_PAUSE * 2**MOST_DOUBLINGS
BATCH = 50

logger = logging.getLogger(__name__)


def send_due() -> None:
    """Gives each receiver a turn. One that is silent is left alone for a minute, so that it holds up no other."""
    now = timezone.now()
    awake = Receiver.objects.filter(is_paused=False).exclude(silent_at__range=(now - FIRST_PAUSE, now))
    for receiver in awake.select_related("campaign"):
        waiting = receiver.transmissions.filter(_is_due()).order_by("due_at").values_list("id", flat=True)
        # In the language of whoever will read its errors.
        with translation.override(Phrasebooks(receiver.campaign).for_clinician(None).language):
            for transmission_id in waiting[:BATCH]:
                if not _bring_up_to_date(receiver, transmission_id):
                    Receiver.objects.filter(id=receiver.id).update(silent_at=timezone.now())
                    break


def _is_due() -> Q:
    now = timezone.now()
    # Only a clock that was ahead can have put one off for longer than the longest pause.
    return Q(due_at__lte=now) | Q(due_at__gt=now + 2 * LONGEST_PAUSE)


def _bring_up_to_date(receiver: Receiver, transmission_id: UUID) -> bool:
    """Sends what a receiver lacks of one report, in order. Says whether the receiver is answering."""
    try:
        while _send_next(receiver, transmission_id):
            pass
    except Exception as error:
        is_expected = isinstance(error, NotTakenError | UnansweredError | ForbiddenAddressError)
        if not is_expected:
            logger.exception("Transmission %s could not be sent.", transmission_id)
        _note_failure(
            transmission_id,
            " ".join([*getattr(error, "__notes__", ()), str(error)]) if is_expected else type(error).__name__,
        )
        return not isinstance(error, UnreachableError | UnansweredError | ForbiddenAddressError)
    return True


def _send_next(receiver: Receiver, transmission_id: UUID) -> bool:
    """Sends one message, and says whether there was one to send."""
    stored = Transmission.objects.filter(id=transmission_id)
    with transaction.atomic():
        transmission = _lock(transmission_id)
        if transmission is None or not stored.filter(_is_due()).exists():
            return False
        before = {name: getattr(transmission, name) for name in ("sealed_told", "told_of_id", "was_taken")}
        message = _next_message(receiver, transmission)
        if message is None:
            stored.update(due_at=None, attempts=0, failed_at=None, sealed_error=None)
            return False
        # Before it leaves, so that one which arrives unacknowledged is still withdrawn if it must be.
        _note_told(transmission, message.heading, was_taken=False)
        stored.update(due_at=timezone.now() + _pause_after(transmission.attempts))
    # If they are erased meanwhile, nothing about them may be put back.
    as_sent = stored.filter(told_of=transmission.told_of_id)
    try:
        if receiver.transport != Transport.WEBHOOK and not message.heading.patient.reference:
            raise NotTakenError(_("This patient has no record number. It will be sent when they are given one."))
        SENDERS[Transport(receiver.transport)](receiver.endpoint, message)
    except (NotTakenError, ForbiddenAddressError, UnansweredError) as error:
        if not isinstance(error, UnansweredError):
            as_sent.update(**before)
        error.add_note(_subject_of(message.heading))
        raise
    with transaction.atomic():
        as_sent.update(was_taken=True)
        stored.update(due_at=timezone.now(), attempts=0, failed_at=None, sealed_error=None)
        Receiver.objects.filter(id=receiver.id).update(last_sent_at=timezone.now(), silent_at=None)
        detail = f"{message.heading.event} report {message.report_id} to receiver {receiver.id}"
        log.record(Action.RESULT_SENT, log.SYSTEM, receiver.campaign_id, message.heading.patient.id, detail)
    return True


def _subject_of(heading: Heading) -> str:
    """Says what failed, for whoever must put it right by hand."""
    subjects = {
        Event.FINAL: _("Result."),
        Event.AMENDED: _("Amendment."),
        Event.WITHDRAWN: _("Withdrawal from the chart of %(patient)s."),
    }
    return subjects[heading.event] % {"patient": heading.patient.reference or heading.patient.code}


def _lock(transmission_id: UUID) -> Transmission | None:
    """Locks whom a report is about, and whom it was sent for, and gives its transmission as it then is."""
    stored = Transmission.objects.filter(id=transmission_id)
    lock_people([each for row in stored.values_list("report__person", "told_of") for each in row if each])
    return stored.select_related("report").first()


def _next_message(receiver: Receiver, transmission: Transmission) -> Message | None:
    report = transmission.report
    result = results_of([report]).get(report.id)
    heading = _next_heading(receiver, transmission, result)
    if heading is None:
        return None
    return Message(
        id=uuid5(transmission.id, f"{heading.event} {heading.version} {heading.patient.chart}"),
        heading=heading,
        campaign=receiver.campaign,
        report_id=report.id,
        captured_at=report.captured_at,
        issued_at=report.updated_at,
        result=None if heading.event == Event.WITHDRAWN else result,
    )


def _next_heading(receiver: Receiver, transmission: Transmission, result: Result | None) -> Heading | None:
    """Compares what a receiver was told with what is so. A result leaves the wrong chart before it enters the right."""
    version = transmission.report.version
    told = Heading.from_json(transmission.unseal_json("told")) if transmission.sealed_told else None
    patient = Patient.of(result.visit.person) if result else None
    if told and patient and patient.chart == told.patient.chart:
        if told.version != version or told.event == Event.WITHDRAWN:
            return Heading(Event.AMENDED, version, patient)
        return None if transmission.was_taken else told
    if told and not (told.event == Event.WITHDRAWN and transmission.was_taken):
        return replace(told, event=Event.WITHDRAWN)
    if result and patient and receiver.covers(result.visit.site_id, result.visit.person.home_clinic_id):
        return Heading(Event.FINAL, version, patient)
    return None


def _note_told(transmission: Transmission, heading: Heading, *, was_taken: bool) -> None:
    transmission.seal_json("told", heading.as_json())
    transmission.told_of_id = UUID(heading.patient.id)
    transmission.was_taken = was_taken
    transmission.save(update_fields=["sealed_told", "told_of", "was_taken"])


def _pause_after(attempts: int) -> timedelta:
    return FIRST_PAUSE * (1 << min(attempts, MOST_DOUBLINGS))


@transaction.atomic
def _note_failure(transmission_id: UUID, cause: str) -> None:
    if transmission := _lock(transmission_id):
        transmission.seal("error", cause.encode(errors="replace"))
        transmission.failed_at = transmission.failed_at or timezone.now()
        transmission.due_at = timezone.now() + _pause_after(transmission.attempts)
        transmission.attempts += 1
        transmission.save(update_fields=["sealed_error", "failed_at", "due_at", "attempts"])


@transaction.atomic
def dismiss(administrator: User, failing: Transmission) -> None:
    """Counts a message as taken, because someone has filed it by hand. Any later change is sent as usual."""
    receiver = failing.receiver
    require(administrator, Ability.administer, receiver.campaign_id)
    transmission = _lock(failing.id)
    if transmission is None or transmission.failed_at is None:
        return
    if message := _next_message(receiver, transmission):
        _note_told(transmission, message.heading, was_taken=True)
    Transmission.objects.filter(id=failing.id).update(due_at=timezone.now(), failed_at=None, sealed_error=None)
    detail = f"report {transmission.report_id} to receiver {receiver.id}"
    log.record(Action.RESULT_DISMISSED, administrator, receiver.campaign_id, transmission.report.person_id, detail)
