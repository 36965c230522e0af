"""The letters to the hospital, with the images, and to the doctor who looks after a person's diabetes."""

from collections.abc import Iterator

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from okulo.analysis.captures import without_failed_attempts
from okulo.care.links import referral_link
from okulo.care.phrasebook import Phrasebook
from okulo.care.referred_visits import sides_have_moved, telling_slice
from okulo.clinical.progress import Status
from okulo.clinical.record import HOSPITAL_REPORTS
from okulo.clinical.steps import Kind
from okulo.grading.models import Graded
from okulo.letters import sentences
from okulo.letters.page import Letter
from okulo.letters.subject import Subject, start_letter
from okulo.people.phones import phones_of
from okulo.pictures.images import jpegs_of
from okulo.screening.context import context_facts
from okulo.screening.models import Capture, Eye, Visit

type Rows = Iterator[tuple[object, object]]


def hospital_letter(subject: Subject, book: Phrasebook) -> Letter:
    """Sets out a referral with the standing grades, the context and the images of the visit that led to it."""
    step = subject.step
    with translation.override(book.language):
        letter = start_letter(str(step.get_kind_display()), subject, book)
        letter.facts(identity_rows(subject))
        letter.facts(_step_rows(subject, book))
        visit = _add_screening(letter, subject, book)
        letter.qr_code(referral_link(step.person_id), book.say(sentences.SCAN_THIS))
        if visit:
            add_pictures(letter, visit)
        return letter


def doctor_letter(subject: Subject, book: Phrasebook) -> Letter:
    """Tells the person's diabetes doctor what was found, what is to happen next, and how they can help."""
    step = subject.step
    with translation.override(book.language):
        letter = start_letter(_("To the doctor who looks after this patient's diabetes"), subject, book)
        letter.facts([*identity_rows(subject), (_("Clinic"), step.person.home_clinic)])
        letter.facts([(_("Next step"), step.get_kind_display()), *_step_rows(subject, book)])
        if step.status == Status.MISSED or step.overdue or step.kind == Kind.INVITE:
            letter.paragraph(_("We have no record that they have come. Please encourage them to attend."), bold=True)
        _add_screening(letter, subject, book)
        for rows in hospital_reports(subject, book)[-1:]:
            letter.subtitle(_("The hospital's report"))
            letter.facts(rows)
        letter.paragraph(
            _(
                "Please review their blood sugar, blood pressure and lipids. Tell us if they become pregnant, "
                "or move away. Send them to an eye doctor the same day if their sight suddenly gets worse."
            )
        )
        return letter


def identity_rows(subject: Subject) -> Rows:
    identity = subject.identity
    yield _("Date of birth"), identity.get("date_of_birth") or identity.get("year_of_birth")
    yield _("Sex"), subject.step.person.get_sex_display()
    yield _("Phone"), ", ".join(phones_of(identity))
    yield _("Record number"), identity.get("reference")


def hospital_reports(subject: Subject, book: Phrasebook) -> list[list[tuple[object, object]]]:
    """Gives the rows of each standing report from a hospital, the oldest first."""
    reports = []
    for fact in subject.chart.facts:
        if fact.what in HOSPITAL_REPORTS:
            rows: list[tuple[object, object]] = [
                (book.day(timezone.localdate(fact.at)), fact.get_what_display()),
                (_("Facility"), fact.facility),
            ]
            for eye in fact.eyes.all():
                acuity = [f"{_('Acuity')}: {eye.acuity}"] if eye.acuity else []
                rows.append((eye.get_eye_display(), " · ".join([*_found(eye), *acuity, *eye.treatment_labels])))
            reports.append(rows)
    return reports


def _step_rows(subject: Subject, book: Phrasebook) -> Rows:
    step = subject.step
    yield _("Reason"), step.get_reason_display()
    yield _("Due by"), book.day(step.due_on)
    if step.is_for_hospital:
        yield _("Facility"), step.facility
        if step.appointment_on:
            yield _("Appointment"), f"{book.day(step.appointment_on)} · {step.get_status_display()}"
    elif subject.booking:
        yield _("Appointment"), f"{book.day(subject.booking.day.date)} · {subject.booking.day.site}"
    yield _("Status"), _("Provisional: further readers will see this case.") if step.provisional else None


def _add_screening(letter: Letter, subject: Subject, book: Phrasebook) -> Visit | None:
    """Adds the grades and the context of the visit behind a step, and gives that visit."""
    # A step that a doctor chose has no visit of its own.
    visit = subject.visit or next(reversed(subject.graded_visits), None)
    if visit is None:
        return None
    reading = subject.reading(visit)
    rows: list[tuple[object, object]] = [(_("Photographed"), book.day(timezone.localdate(visit.captured_at)))]
    if reading:
        rows += [(grade.get_eye_display(), " · ".join(grade_in_words(grade))) for grade in reading.eyes.all()]
        rows.append((_("Graded by"), reading.reader or reading.get_type_display()))
        rows.append((_("Note"), reading.unseal_json("remarks").get("note")))
    letter.facts([*rows, *context_facts(visit)])
    if reading and sides_have_moved(visit, reading):
        letter.paragraph(
            _("A picture has been moved to the other eye since it was graded. Examine both eyes."), bold=True
        )
    return visit


def grade_in_words(grade: Graded) -> list[str]:
    quality = [_("Ungradable")] if grade.photographed and not grade.gradable else []
    return [*quality, *_found(grade)]


def _found(grade: Graded) -> Iterator[str]:
    for label, value in (
        (_("Stage"), grade.stage_label),
        (_("Oedema"), grade.oedema_label),
        (_("OCT"), grade.get_scan_display()),
    ):
        if value:
            yield f"{label}: {value}"
    if grade.laser:
        yield _("Laser scars")
    yield from grade.lesion_labels + grade.other_labels


def add_pictures(letter: Letter, visit: Visit) -> None:
    captures = without_failed_attempts(list(visit.captures.select_related("result").order_by("-eye")))
    pictures = {each: _picture(each) for each in captures}
    if any(each.image_damage for each in captures):
        letter.paragraph(_("A photograph is left out, because its stored copy is missing or damaged."))
    letter.pictures([(str(Eye(each.eye).label), jpeg) for each, jpeg in pictures.items() if jpeg])


def _picture(capture: Capture) -> bytes | None:
    """Returns the photograph, or a volume's worst slice."""
    jpegs = list(jpegs_of(capture))
    return jpegs[telling_slice(capture)] if jpegs else None
