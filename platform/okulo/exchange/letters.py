"""Letters about a person's next step: to the patient in plain words, and to the hospital with the images."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db import transaction
from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.captures import model_result_of, without_failed_attempts
from okulo.campaigns.protocols import protocol_of
from okulo.care.contact import lock_step, note_letter, open_contact
from okulo.care.models import NextStep
from okulo.care.records import chart_of
from okulo.clinical.progress import Status
from okulo.clinical.rules import decide
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.exchange.page import Page
from okulo.grading.models import EyeGrade, Reading
from okulo.people.models import Person
from okulo.pictures.images import jpegs_of
from okulo.screening.context import context_facts
from okulo.screening.models import Capture, Eye, Visit

WHAT_TO_DO = {
    Kind.URGENT: translatable("Please see an eye doctor as soon as you can, and by %(date)s at the latest."),
    Kind.REFER: translatable("Please see an eye doctor by %(date)s, even if your sight seems fine."),
    Kind.RETAKE: translatable("Please come back for new photographs by %(date)s."),
    Kind.RECALL: translatable("Please come for your next screening by %(date)s."),
}


def patient_letter(user: User, person: Person, language: str = "") -> bytes:
    """Sets out the result, and what to do by when, in the patient's own language unless another is named."""
    step, identity = _open(user, person, to_hospital=False)
    with translation.override(language or identity.get("language") or step.campaign.language):
        page = _start(_("The result of your eye screening"), step, identity, step.visit)
        page.paragraph(step.ground.plain_words, size=13)
        page.paragraph(_(WHAT_TO_DO[Kind(step.kind)]) % {"date": _day(step.due_on)}, size=13, style="B")
        if step.is_referral and (facility := step.facility):
            appointment_on = step.appointment_on if step.status == Status.BOOKED else None
            page.facts(
                [
                    (_("Where to go"), facility.name),
                    (_("Address"), facility.address),
                    (_("Phone"), facility.phone),
                    (_("Appointment"), _day(appointment_on)),
                ]
            )
        page.paragraph(_("If your sight suddenly gets worse, or you see new dark spots, get help the same day."))
        page.paragraph(_("Keeping your blood sugar and blood pressure under control protects your eyes."))
        page.paragraph(_("Keep this letter, and bring it with you."))
        return bytes(page.output())


def hospital_letter(user: User, person: Person, language: str = "") -> bytes:
    """Sets out a referral with the standing grades, the context and the images of the visit that led to it."""
    step, identity = _open(user, person, to_hospital=True)
    # A referral that a doctor chose has no visit of its own.
    graded = step.person.visits.filter(erased=False, case__unread=False)
    visit = step.visit or graded.order_by("captured_at").last()
    reading = _grounds(step, visit) if visit else None
    with translation.override(language or step.campaign.language):
        page = _start(str(step.get_kind_display()), step, identity, visit)
        context = context_facts(visit) if visit else []
        grades = list(_grades(reading)) if reading else []
        page.facts(
            [
                (_("Date of birth"), identity.get("date_of_birth")),
                (_("Phone"), identity.get("phone", "")),
                (_("Record number"), identity.get("reference")),
                *context,
            ]
        )
        page.facts(
            [
                (_("Facility"), step.facility),
                (_("Reason"), step.get_reason_display()),
                (_("Due by"), _day(step.due_on)),
                (_("Appointment"), _day(step.appointment_on if step.status == Status.BOOKED else None)),
                *grades,
                (_("Status"), _("Provisional: further readers will see this case.") if step.provisional else None),
            ]
        )
        if visit and reading and visit.case.revisions_by_sides and reading.revision != visit.case.revision:
            page.paragraph(
                _("A picture has been moved to the other eye since it was graded. Examine both eyes."), style="B"
            )
        if visit:
            _add_pictures(page, visit)
        return bytes(page.output())


@transaction.atomic
def _open(user: User, person: Person, *, to_hospital: bool) -> tuple[NextStep, dict[str, Any]]:
    step = lock_step(user, person)
    if step.kind not in GRADED_KINDS or (to_hospital and not step.is_referral):
        raise RefusedError(Refusal.stale, _("This person's next step has changed, and has no such letter."))
    identity = open_contact(user, person)
    note_letter(user, step, to_hospital=to_hospital)
    return step, identity


def _grounds(step: NextStep, visit: Visit) -> Reading | None:
    """Finds the standing read that raised the referral. After a retake, or during a dispute, it is not the newest."""
    chart = chart_of(step.person)
    circumstances = chart.plan().circumstances[visit.id]

    def suits(reading: Reading) -> tuple[bool, bool]:
        protocol = protocol_of(step.campaign_id, reading.protocol_version)
        return decide(reading.findings(), circumstances, protocol).reason == step.ground, hasattr(reading, "final")

    standing = [each for each in chart.readings[visit.id] if not hasattr(each, "amendment")]
    return max(reversed(standing), key=suits, default=None)


def _start(title: str, step: NextStep, identity: dict[str, Any], visit: Visit | None) -> Page:
    campaign = step.campaign
    footnote = _("Screening looks for diabetic eye disease. It does not replace a full eye examination.")
    page = Page(title, " · ".join(filter(None, (campaign.name, campaign.contact))), footnote)
    photographed = _day(timezone.localdate(visit.captured_at) if visit else None)
    page.facts(
        [
            (_("Name"), identity.get("name")),
            (_("Code"), step.person.code),
            (_("Photographed"), photographed),
            (_("Date of this letter"), _day(timezone.localdate())),
        ]
    )
    return page


def _add_pictures(page: Page, visit: Visit) -> None:
    captures = without_failed_attempts(list(visit.captures.select_related("result").order_by("-eye")))
    pictures = {each: _picture(each) for each in captures}
    if any(each.image_damage for each in captures):
        page.paragraph(_("A photograph is left out, because its stored copy is missing or damaged."))
    page.pictures([(str(Eye(each.eye).label), jpeg) for each, jpeg in pictures.items() if jpeg])


def _grades(reading: Reading) -> Iterator[tuple[object, object]]:
    for grade in reading.eyes.all():
        yield grade.get_eye_display(), " · ".join(map(str, _described(grade)))
    yield _("Graded by"), reading.reader or reading.get_type_display()
    yield _("Note"), reading.unseal_json("remarks").get("note")


def _described(grade: EyeGrade) -> Iterator[object]:
    if grade.photographed and not grade.gradable:
        yield _("Ungradable")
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


def _picture(capture: Capture) -> bytes | None:
    """Returns the photograph, or a volume's worst slice."""
    jpegs = list(jpegs_of(capture))
    result = model_result_of(capture)
    worst = result.scan.slice if result and result.scan else 0
    return jpegs[worst] if jpegs else None


def _day(day: date | None) -> str:
    return formats.date_format(day, "j F Y") if day else ""
