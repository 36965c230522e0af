"""What the field worker recorded about a person, in words."""

from django.utils.translation import gettext as _

from okulo.screening.models import Diabetes, Visit

# Snellen fractions in metres, then counting fingers, hand movements, light perception and none.
ACUITIES = ("6/6", "6/9", "6/12", "6/18", "6/24", "6/36", "6/60", "3/60", "CF", "HM", "PL", "NPL")


def context_facts(visit: Visit) -> list[tuple[str, str]]:
    known = visit.context
    yes_or_no = {True: _("Yes"), False: _("No")}
    facts = {
        _("Diabetes"): "diabetes" in known and Diabetes(known["diabetes"]).label,
        _("Years with diabetes"): str(known.get("diabetes_years", "")),
        _("Pregnant"): yes_or_no.get(known.get("pregnant")),
        _("Acuity, right"): known.get("acuity_right"),
        _("Acuity, left"): known.get("acuity_left"),
        _("Dilated"): yes_or_no.get(known.get("dilated")),
    }
    return [(label, str(value)) for label, value in facts.items() if value]
