"""What the field worker recorded about a person at a visit: for the rules, and in words."""

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.clinical.context import Context, Diabetes, Symptoms
from okulo.clinical.rules import Circumstances
from okulo.screening.models import Skip, Visit


def circumstances_of(visit: Visit) -> Circumstances:
    """Gives what a visit itself says, without what the rest of the person's record adds."""
    return Circumstances(
        taken_on=timezone.localdate(visit.captured_at),
        context=Context.from_stored(visit.context, visit.absent_eyes),
        absent_eyes=visit.absent_eyes,
        unseen_eyes=[eye for eye, why in visit.skipped_eyes.items() if why == Skip.NO_VIEW],
    )


def context_facts(visit: Visit) -> list[tuple[str, str]]:
    """Gives a label and a value for each thing that was recorded."""
    known = visit.context
    yes_or_no = {True: _("Yes"), False: _("No")}
    facts = {
        _("Diabetes"): Diabetes(known["diabetes"]).label if "diabetes" in known else None,
        _("Years with diabetes"): str(known.get("diabetes_years", "")),
        _("Pregnant"): yes_or_no.get(known.get("pregnant")),
        _("Weeks of pregnancy"): known.get("pregnancy_weeks"),
        _("Symptoms"): Symptoms(known["symptoms"]).label if "symptoms" in known else None,
        _("Treated before"): yes_or_no.get(known.get("treated_before")),
        _("Acuity, right"): known.get("acuity_right"),
        _("Pinhole, right"): known.get("pinhole_right"),
        _("Acuity, left"): known.get("acuity_left"),
        _("Pinhole, left"): known.get("pinhole_left"),
        _("Dilated"): yes_or_no.get(known.get("dilated")),
    }
    return [(label, str(value)) for label, value in facts.items() if value]
