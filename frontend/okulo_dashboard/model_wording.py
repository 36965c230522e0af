"""The model's opinion of a picture, in a few words."""

from django.utils.translation import gettext as _

from okulo.clinical.findings import Oedema, OtherFinding
from okulo.clinical.model_results import ModelResult, PhotographResult, ScanResult, Triage
from okulo.common.wording import translatable

SCAN_CLASSES = {
    "normal": translatable("Normal"),
    "dme": translatable("Macular oedema"),
    "cnv": translatable("Neovascularisation"),
    "drusen": translatable("Drusen"),
}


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
    return parts + [OtherFinding(name).label for name in seen.others]
