"""What the hospital is shown of a referral: who the patient is, and each eye's grade and pictures."""

from dataclasses import dataclass

from okulo.accounts.models import User
from okulo.care.contact import open_contact
from okulo.care.models import NextStep
from okulo.care.referred_visits import ReferredVisit, referred_visits, telling_slice
from okulo.grading.models import EyeGrade
from okulo.screening.models import BOTH_EYES, Capture, Eye
from okulo_dashboard.patient_facts import Sight, describe_patient, describe_sight


@dataclass(frozen=True)
class ShownEye:
    """One eye of a referred visit."""

    eye: Eye
    is_absent: bool
    sight: Sight | None
    grade: EyeGrade | None
    # Each with the slice to show first.
    pictures: list[tuple[Capture, int]]


def describe_referral(user: User, step: NextStep) -> dict[str, object]:
    """Gives the template's context, and records that the patient's identity was shown."""
    if step.person.erased_at:
        return {}
    visits = [
        {
            "referred": each,
            "patient": describe_patient(each.visit),
            "note": each.reading.unseal_json("remarks").get("note") if each.reading else "",
            "eyes": _eyes(each),
        }
        for each in referred_visits(user, step)
    ]
    return {"identity": open_contact(user, step.person), "referred_visits": visits}


def _eyes(referred: ReferredVisit) -> list[ShownEye]:
    visit = referred.visit
    grades = {grade.eye: grade for grade in referred.reading.eyes.all()} if referred.reading else {}
    eyes = []
    for eye in Eye:
        pictures = [(each, telling_slice(each)) for each in referred.captures if each.eye == eye]
        if pictures or eye in BOTH_EYES or eye in grades:
            eyes.append(ShownEye(eye, eye in visit.absent_eyes, describe_sight(visit, eye), grades.get(eye), pictures))
    return eyes
