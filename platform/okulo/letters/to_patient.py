"""The letter to a patient. It says in plain words what suits their present step, and what to do by when."""

from collections.abc import Iterator
from datetime import date

from django.utils import timezone

from okulo.campaigns.protocols import protocol_of
from okulo.care.links import referral_link
from okulo.care.models import NextStep, Topic
from okulo.care.phrasebook import Phrasebook
from okulo.care.referred_visits import sides_have_moved
from okulo.care.telling import has_appointment, present_topic
from okulo.care.texts import TO_PATIENTS, hours_of
from okulo.clinical import reasons
from okulo.clinical.context import Context
from okulo.clinical.findings import SIDES, EyeFinding
from okulo.clinical.progress import Status
from okulo.clinical.rules import Circumstances
from okulo.clinical.schemes.scheme import Scheme
from okulo.clinical.steps import Kind
from okulo.letters import sentences
from okulo.letters.page import Letter
from okulo.letters.subject import Subject, start_letter
from okulo.screening.models import Visit

# Someone who is asked to come again is told why, and not that their eyes were well a year ago.
ASKING_TO_COME = (Topic.INVITATION, Topic.BOOKING, Topic.REMINDER)


def patient_letter(subject: Subject, book: Phrasebook) -> Letter:
    step = subject.step
    topic = present_topic(step, subject.booking)
    letter = start_letter(book.say(sentences.TITLES[topic]), subject, book)
    letter.use_large_print()
    if subject.cancelled:
        news = book.say(TO_PATIENTS[Topic.BOOKING_CANCELLED], date=subject.cancelled.day.date)
        letter.paragraph(news, prominent=True, bold=True)
    if topic in ASKING_TO_COME:
        reason = reasons.PREGNANCY if step.ground == reasons.PREGNANCY else reasons.NEVER_SCREENED
        letter.paragraph(book.say(reason.plain_wording), prominent=True)
    elif step.status != Status.ATTENDED:
        add_result(letter, subject, subject.visit, step.ground, book)
    add_next_step(letter, subject, book)
    if topic in ASKING_TO_COME:
        letter.paragraph(book.say(sentences.WHAT_HAPPENS))
    for sentence in (*sentences.ADVICE, sentences.KEEP_THIS):
        letter.paragraph(book.say(sentence))
    if step.is_for_hospital:
        letter.qr_code(referral_link(step.person_id), book.say(sentences.SCAN_THIS))
    return letter


def add_result(letter: Letter, subject: Subject, visit: Visit | None, reason: reasons.Reason, book: Phrasebook) -> None:
    """Says what was found, then what was seen in each eye, unless the hospital has seen them since."""
    letter.paragraph(book.say(reason.plain_wording), prominent=True)
    reading = subject.reading(visit) if visit and reason not in {reasons.DISCHARGED, reasons.UNDER_HOSPITAL} else None
    if visit is None or reading is None:
        return
    rows = [(book.say(sentences.PHOTOGRAPHED), book.day(timezone.localdate(visit.captured_at)))]
    if sides_have_moved(visit, reading):
        letter.facts(rows)
        letter.paragraph(book.say(sentences.EITHER_EYE) if subject.step.is_referral else "")
        return
    findings = reading.findings()
    scheme = protocol_of(visit.campaign_id, reading.protocol_version).scheme
    circumstances = subject.circumstances(visit)
    # An eye is called well only where no other reader has seen, or may yet see, something in it.
    is_settled = hasattr(reading, "final") and reading.revision == visit.case.revision
    for side, label in sentences.EYES.items():
        said = list(seen_in(side, findings[side], scheme, circumstances)) if side in findings else []
        if side in SIDES and not {side, "unknown"} & findings.keys() and side not in circumstances.absent_eyes:
            said = [sentences.NOT_PHOTOGRAPHED]
        rows.append(
            (book.say(label), " ".join(book.say(each) for each in said if is_settled or each != sentences.NO_CHANGES))
        )
    letter.facts(rows)


def seen_in(side: str, eye: EyeFinding, scheme: Scheme, circumstances: Circumstances) -> Iterator[str]:
    """Gives the sentences about one eye. One that was unclear, or was ever treated, is never called well."""
    found = {reason.plain_wording for reason in scheme.reasons_in(eye)}
    said = [sentence for wording, sentence in sentences.IN_AN_EYE.items() if wording in found]
    if eye.is_unclear and sentences.UNCLEAR not in said:
        said.append(sentences.UNCLEAR)
    if not eye.photographed:
        said.append(sentences.NOT_PHOTOGRAPHED)
    context = circumstances.context
    if not said and found == {reasons.NO_DAMAGE} and not (circumstances.treated_before or context.treated_before):
        said.append(sentences.NO_CHANGES)
    yield from said
    if side in context.acuities and Context(acuities={side: context.acuities[side]}).has_poor_sight():
        yield sentences.POOR_SIGHT


def add_next_step(letter: Letter, subject: Subject, book: Phrasebook) -> None:
    """Says what to do, by when, and where."""
    step = subject.step
    where: dict[str, str] = {}
    if subject.booking and not step.is_for_hospital:
        day = subject.booking.day
        letter.paragraph(book.say(sentences.COME, date=day.date), prominent=True, bold=True)
        where = {sentences.WHERE: day.site.name, sentences.ADDRESS: day.directions, sentences.HOURS: hours_of(day)}
    else:
        letter.paragraph(" ".join(_what_to_do(step, book)), prominent=True, bold=True)
    if step.is_for_hospital and step.facility:
        where = {
            sentences.WHERE: step.facility.name,
            sentences.ADDRESS: step.facility.address,
            sentences.PHONE: step.facility.phone,
            sentences.APPOINTMENT: book.day(step.appointment_on) if has_appointment(step) else "",
        }
    elif step.is_for_hospital:
        where = {sentences.WHERE: book.say(sentences.ASK_WHERE)}
    letter.facts((book.say(label), value) for label, value in where.items())


def _what_to_do(step: NextStep, book: Phrasebook) -> Iterator[str]:
    if step.status == Status.ATTENDED:
        yield book.say(sentences.SEEN, date=step.appointment_on)
        return
    if has_appointment(step):
        is_too_late = step.kind == Kind.URGENT and (step.appointment_on or date.min) > (step.due_on or date.max)
        if is_too_late:
            yield _by_when(step, book)
        yield book.say(sentences.TOO_LATE if is_too_late else sentences.COME, date=step.appointment_on)
        return
    if step.appointment_on:
        sentence = sentences.MISSED if step.status == Status.MISSED else sentences.MAY_HAVE_MISSED
        yield book.say(sentence, date=step.appointment_on)
    yield _by_when(step, book)


def _by_when(step: NextStep, book: Phrasebook) -> str:
    if step.overdue and step.kind != Kind.INVITE:
        is_screening = step.kind in {Kind.RETAKE, Kind.RECALL}
        return book.say(sentences.SCREENING_OVERDUE if is_screening else sentences.DOCTOR_OVERDUE, date=step.due_on)
    return book.say(sentences.WHAT_TO_DO[step.kind], date=step.due_on)
