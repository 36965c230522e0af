"""The named lists of next steps, and whose names a user may see on them."""

from collections.abc import Sequence

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaign_ids
from okulo.care.models import HAS_AN_UNTOLD_RESULT, IS_REFERRAL, NEEDS_A_DOCTOR, NextStep, NextStepQuerySet
from okulo.care.telling import NEAR
from okulo.clinical.progress import Status
from okulo.clinical.steps import Kind
from okulo.people.models import Person

LISTS = {
    "referrals": (_("Referrals"), IS_REFERRAL),
    "urgent": (_("Urgent"), Q(kind=Kind.URGENT)),
    "set-aside": (_("Set aside"), Q(status=Status.SET_ASIDE)),
    "doctor": (_("For a doctor"), NEEDS_A_DOCTOR),
    "hospital": (_("Under hospital care"), Q(kind=Kind.HOSPITAL_CARE)),
    "awaiting": (_("Awaiting a grade"), Q(kind=Kind.AWAITING_GRADE)),
    "results": (_("Results to send"), HAS_AN_UNTOLD_RESULT),
    "retakes": (_("Retakes"), Q(kind=Kind.RETAKE)),
    "recalls": (_("Recalls"), Q(kind=Kind.RECALL)),
    "invited": (_("First screening"), Q(kind=Kind.INVITE)),
    "left": (_("Left the programme"), Q(kind=Kind.NONE)),
}
HOSPITAL_LISTS = {
    "referrals": LISTS["referrals"],
    "urgent": LISTS["urgent"],
    "to-book": (_("To book"), Q(status=Status.MISSED) | IS_REFERRAL & Q(status__in=(Status.OPEN, Status.SENT))),
    "booked": (_("Appointments"), Q(status=Status.BOOKED)),
    "report-due": (_("Report due"), Q(status=Status.ATTENDED)),
    # Someone under its care who has been photographed again awaits a grade, and is still its patient.
    "hospital": (_("Under hospital care"), Q(kind__in=(Kind.HOSPITAL_CARE, Kind.AWAITING_GRADE))),
    "discharged": (_("Discharged"), Q(kind=Kind.RECALL)),
}


def in_order(name: str, steps: NextStepQuerySet) -> NextStepQuerySet:
    """Most lists go by due date. Results go oldest first, for as long as a letter would still give them."""
    if name == "results":
        return steps.filter(since__gte=timezone.now() - NEAR).order_by("since", "person_id")
    return steps.order_by("appointment_on", "person_id") if name == "booked" else steps


def people_to_name(user: User, steps: Sequence[NextStep]) -> list[Person]:
    """Leaves out anyone whose photographs the user may yet have to read."""
    graded = set(campaign_ids(user, Ability.grade))
    return [step.person for step in steps if step.kind != Kind.AWAITING_GRADE or step.campaign_id not in graded]
