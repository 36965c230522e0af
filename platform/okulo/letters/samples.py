"""Sample letters about nobody, in which a campaign can see its wording as it will be printed."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.campaigns.models import Campaign
from okulo.care.models import NextStep
from okulo.care.phrasebook import Phrasebook
from okulo.care.records import Chart
from okulo.clinical import reasons
from okulo.clinical.steps import Kind
from okulo.letters.page import as_pdf
from okulo.letters.subject import Subject
from okulo.letters.to_patient import patient_letter
from okulo.people.models import Person

STEPS = (
    (Kind.INVITE, reasons.NEVER_SCREENED),
    (Kind.RECALL, reasons.DISCHARGED),
    (Kind.RETAKE, reasons.UNGRADABLE),
    (Kind.REFER, reasons.OEDEMA),
    (Kind.URGENT, reasons.NEW_VESSELS),
    (Kind.HOSPITAL_CARE, reasons.UNDER_HOSPITAL),
)


def sample_letters(campaign: Campaign, book: Phrasebook) -> bytes:
    person = Person(id=UUID(int=0), campaign=campaign)
    facility = campaign.facility_set.filter(in_use=True).first()
    due_on = timezone.localdate() + timedelta(days=30)
    letters = []
    for kind, reason in STEPS:
        step = NextStep(
            person=person, campaign=campaign, kind=kind, reason=reason.name, due_on=due_on, facility=facility
        )
        letters.append(patient_letter(Subject(step, Chart(person), {"name": _("Sample")}), book).document)
    return as_pdf(_("Sample"), letters, stamp=_("Sample"))
