"""Letters about a referral or recall: to the patient in plain words, and to the hospital with the images."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.care.models import FollowUp
from okulo.care.rules import Kind, Reason
from okulo.care.states import Outcome, Status
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.exchange.page import Page
from okulo.grading.models import EyeGrade, Reading
from okulo.people.identity import open_identity
from okulo.pictures.images import jpegs_of
from okulo.screening.context import context_facts
from okulo.screening.models import Capture, Eye
from okulo.screening.priority import without_failed_attempts

_LEAKING = translatable("Diabetes may be causing swelling at the back of your eye. Treatment can protect your sight.")
_DAMAGE = translatable(
    "Diabetes has damaged small blood vessels at the back of your eye. Treatment can protect your sight."
)
_NEW_VESSELS = translatable(
    "Fragile new blood vessels are growing in your eye. They can cause blindness, but treatment can prevent that."
)
PLAIN_WORDS = {
    Reason.NONE: translatable("We saw no damage from diabetes in your eyes."),
    Reason.MILD: translatable("We saw small, early changes from diabetes. They need no treatment now."),
    Reason.MODERATE: _DAMAGE,
    Reason.SEVERE: _DAMAGE,
    Reason.PROLIFERATIVE: _NEW_VESSELS,
    Reason.NEW_VESSELS: _NEW_VESSELS,
    Reason.OEDEMA: _LEAKING,
    Reason.CENTRE_OEDEMA: _LEAKING,
    Reason.OTHER: translatable("We saw something that an eye doctor should look at. It may not come from diabetes."),
    Reason.UNGRADABLE: translatable("The photographs were not clear enough to show whether your eyes are healthy."),
    Reason.INCOMPLETE: translatable(
        "We do not have photographs of both eyes, so we can't yet say that they are healthy."
    ),
    Reason.RETURN: translatable("You are back on our list for regular eye screening."),
}
WHAT_TO_DO = {
    Kind.URGENT: translatable("Please see an eye doctor as soon as you can, and by %(date)s at the latest."),
    Kind.REFER: translatable("Please see an eye doctor by %(date)s, even if your sight seems fine."),
    Kind.RETAKE: translatable("Please come back for new photographs by %(date)s."),
    Kind.RECALL: translatable("Please come for your next screening by %(date)s."),
}


def patient_letter(user: User, follow_up: FollowUp, language: str = "") -> bytes:
    identity = _open(user, follow_up, "patient letter")
    with translation.override(language or identity.get("language") or follow_up.campaign.language):
        page = _start(_("The result of your eye screening"), follow_up, identity)
        page.paragraph(_(PLAIN_WORDS[Reason(follow_up.reason)]), size=13)
        page.paragraph(_(WHAT_TO_DO[Kind(follow_up.kind)]) % {"date": _day(follow_up.due_on)}, size=13, style="B")
        if facility := follow_up.facility:
            booked = follow_up.status == Status.BOOKED and follow_up.appointment_on
            page.facts(
                [
                    (_("Where to go"), facility.name),
                    (_("Address"), facility.address),
                    (_("Phone"), facility.phone),
                    (_("Appointment"), booked and _day(booked)),
                ]
            )
        page.paragraph(_("If your sight suddenly gets worse, or you see new dark spots, get help the same day."))
        page.paragraph(_("Keeping your blood sugar and blood pressure under control protects your eyes."))
        page.paragraph(_("Keep this letter, and bring it with you."))
        return bytes(page.output())


def hospital_letter(user: User, follow_up: FollowUp, language: str = "") -> bytes:
    identity, visit = _open(user, follow_up, "hospital letter"), follow_up.visit
    # What raised the referral, which after a retake or during adjudication is not the newest reading.
    readings = visit.readings.filter(amendment=None)
    grounds = readings.filter(reason=follow_up.reason)
    reading = grounds.filter(final__isnull=False).last() or grounds.last() or readings.last()
    with translation.override(language or follow_up.campaign.language):
        page = _start(str(follow_up.get_kind_display()), follow_up, identity)
        page.facts(
            [
                (_("Date of birth"), identity.get("date_of_birth")),
                (_("Phone"), identity.get("phone", "")),
                (_("Record number"), identity.get("reference")),
                *context_facts(visit),
            ]
        )
        page.facts(
            [
                (_("Facility"), follow_up.facility),
                (_("Reason"), follow_up.get_reason_display()),
                (_("Due by"), _day(follow_up.due_on)),
                *(_grades(reading) if reading else ()),
            ]
        )
        captures = without_failed_attempts(list(visit.captures.select_related("result").order_by("-eye")))
        pictures = {each: _picture(each) for each in captures}
        if any(each.image_damage for each in captures):
            page.paragraph(_("A photograph is left out, because its stored copy is missing or damaged."))
        page.pictures([(str(Eye(each.eye).label), jpeg) for each, jpeg in pictures.items() if jpeg])
        return bytes(page.output())


def _open(user: User, follow_up: FollowUp, what: str) -> dict[str, Any]:
    identity = open_identity(user, follow_up.visit.person)
    if follow_up.outcome in {Outcome.SUPERSEDED, Outcome.ERASED} or follow_up.visit.erased:
        raise RefusedError(Refusal.stale, _("This decision no longer stands, so it has no letter."))
    if follow_up.visit.unread and not follow_up.is_referral:
        raise RefusedError(Refusal.stale, _("This visit is being read again. Wait for the final grade."))
    log.record(Action.EXPORTED, user, follow_up.campaign_id, follow_up.visit_id, what)
    return identity


def _start(title: str, follow_up: FollowUp, identity: dict[str, Any]) -> Page:
    campaign, visit = follow_up.campaign, follow_up.visit
    footnote = _("Screening looks for diabetic eye disease. It does not replace a full eye examination.")
    page = Page(title, " · ".join(filter(None, (campaign.name, campaign.contact))), footnote)
    photographed = _day(timezone.localdate(visit.captured_at))
    page.facts([(_("Name"), identity.get("name")), (_("Code"), visit.code), (_("Photographed"), photographed)])
    return page


def _grades(reading: Reading) -> Iterator[tuple[object, object]]:
    for grade in reading.eyes.all():
        yield grade.get_eye_display(), " · ".join(map(str, _described(grade)))
    yield _("Graded by"), reading.reader or reading.get_part_display()
    yield _("Note"), reading.unseal_json("remarks").get("note")
    if reading.visit.unread:
        yield _("Status"), _("Provisional: further readers will see this case.")


def _described(grade: EyeGrade) -> Iterator[object]:
    if grade.photographed and not grade.gradable:
        yield _("Ungradable")
    for label, value in (
        (_("Stage"), grade.get_stage_display()),
        (_("Oedema"), grade.get_oedema_display()),
        (_("OCT"), grade.get_scan_display()),
    ):
        if value:
            yield f"{label}: {value}"
    yield from [_("Laser scars")] * grade.laser + grade.lesion_labels + grade.other_labels


def _picture(capture: Capture) -> bytes | None:
    """Returns the photograph, or a volume's worst slice."""
    jpegs = list(jpegs_of(capture))
    worst = capture.result.summary.get("oct_slice", 0) if hasattr(capture, "result") else 0
    return jpegs[worst] if jpegs else None


def _day(day: date) -> str:
    return formats.date_format(day, "j F Y")
