"""The model's opinion of a picture or a visit, in a few words."""

from django.utils.translation import gettext as _

from okulo.clinical.findings import Oedema, OtherFinding
from okulo.clinical.model_results import ModelResult, PhotographResult, ScanResult, Triage
from okulo.common.wording import translatable
from okulo_vision.visit import VisitVerdict

SCAN_CLASSES = {
    "normal": translatable("Normal"),
    "dme": translatable("Macular oedema"),
    "cnv": translatable("Neovascularisation"),
    "drusen": translatable("Drusen"),
}
TRIAGES = {
    Triage.URGENT: translatable("Urgent"),
    Triage.REFER: translatable("Refer"),
    Triage.RETAKE: translatable("An eye is missing or unclear"),
    Triage.ROUTINE: translatable("Nothing to refer"),
}


def visit_opinion(verdict: VisitVerdict | None) -> str:
    """Says what the model would do about the person."""
    if verdict is None:
        return ""
    parts = [_(TRIAGES[Triage(verdict.triage)])]
    if Triage(verdict.triage) != Triage.RETAKE and verdict.refers_up_to is not None:
        parts.append(_("%(chance)s referable") % {"chance": f"{verdict.p_referable:.0%}"})
    return " · ".join(parts)


def model_opinion(result: ModelResult | None) -> str:
    """Says what the model saw. It says nothing of a picture that was not analysed, or shows no retina."""
    if result and result.scan:
        if result.triage == Triage.RETAKE:
            return _("Uncertain")
        parts = _of_scan(result.scan)
    elif result and result.photograph:
        if result.triage == Triage.RETAKE:
            return _("Too poor to judge")
        parts = _of_photograph(result.photograph)
    else:
        return ""
    if result.doubtful:
        parts.append(_("In doubt"))
    return " · ".join(parts)


def _of_scan(scan: ScanResult) -> list[str]:
    name = _(SCAN_CLASSES[scan.label]) if scan.label in SCAN_CLASSES else scan.label.capitalize()
    return [name, f"{scan.probability:.0%}"]


def _of_photograph(seen: PhotographResult) -> list[str]:
    parts = [seen.stage.label, _("%(chance)s referable") % {"chance": f"{seen.p_referable:.0%}"}]
    if seen.oedema in {Oedema.CENTRE, Oedema.NON_CENTRE}:
        parts.append(_("Suspected macular oedema"))
    if seen.laser:
        parts.append(_("Laser scars"))
    return parts + [OtherFinding(name).label for name in seen.others]
