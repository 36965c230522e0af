"""What a reader is told about the person whose eyes she grades. None of it says who they are."""

from dataclasses import dataclass

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.clinical.context import Context, Symptoms
from okulo.common.wording import translatable
from okulo.people.identity import age_of
from okulo.screening.context import context_facts
from okulo.screening.models import BOTH_EYES, Eye, Visit

SEXES = {"female": translatable("Female"), "male": translatable("Male"), "other": translatable("Other")}


@dataclass(frozen=True)
class Patient:
    """The line above a case's images."""

    age: int | None
    sex: str
    # What changes the next step, whatever the photographs show.
    warnings: list[str]
    # The rest of what was recorded, as labels and values.
    background: list[tuple[str, str]]


@dataclass(frozen=True)
class Sight:
    """One eye's acuity, for that eye's heading."""

    wording: str
    is_poor: bool = False


def describe_patient(visit: Visit) -> Patient:
    """Gives the person as they were on the day of the visit."""
    context = Context.from_stored(visit.context)
    sex = visit.person.unseal_json("identity").get("sex")
    shown_elsewhere = {_("Acuity, right"), _("Acuity, left"), _("Pinhole, right"), _("Pinhole, left")}
    warnings = []
    if context.pregnancy_weeks:
        warnings.append(_("Pregnant, week %(week)s") % {"week": context.pregnancy_weeks})
        shown_elsewhere |= {_("Pregnant"), _("Weeks of pregnancy")}
    elif context.pregnant:
        warnings.append(_("Pregnant"))
        shown_elsewhere.add(_("Pregnant"))
    if context.symptoms and context.symptoms != Symptoms.NONE:
        warnings.append(Symptoms(context.symptoms).label)
        shown_elsewhere.add(_("Symptoms"))
    if context.treated_before:
        warnings.append(_("Treated before"))
        shown_elsewhere.add(_("Treated before"))
    return Patient(
        age=age_of(visit.person, timezone.localdate(visit.captured_at)),
        sex=_(SEXES[sex]) if sex in SEXES else "",
        warnings=warnings,
        background=[(label, value) for label, value in context_facts(visit) if label not in shown_elsewhere],
    )


def describe_sight(visit: Visit, eye: Eye) -> Sight | None:
    """Gives an eye's acuity, or says that there is none. An absent eye, or one of unknown side, has no such line."""
    if eye not in BOTH_EYES or eye in visit.absent_eyes:
        return None
    best = Context.from_stored(visit.context).acuities.get(eye)
    if best is None:
        return Sight(_("Sight not recorded"))
    parts = []
    if plain := visit.context.get(f"acuity_{eye}"):
        parts.append(_("Sight %(acuity)s") % {"acuity": plain})
    if pinhole := visit.context.get(f"pinhole_{eye}"):
        parts.append(_("Pinhole %(acuity)s") % {"acuity": pinhole})
    return Sight(" · ".join(parts), Context(acuities={eye: best}).has_poor_sight())
