"""What makes one eye's grade sound. Every grade passes through here, from a page or from the API."""

from dataclasses import replace

from okulo.clinical.findings import STAGE_IMPLIED, EyeFinding, Lesion, Oedema, OtherFinding, Scan, Stage
from okulo.clinical.schemes.scheme import Scheme
from okulo.common.wording import translate


class UnsoundGradeError(ValueError):
    """Says, in the reader's language, what they must change in an eye's grade."""


def checked_finding(finding: EyeFinding, scheme: Scheme) -> EyeFinding:
    """Gives a grade as it is stored, or raises `UnsoundGradeError`."""
    _check_names(finding)
    if finding.stage is None:
        if finding.gradable:
            raise UnsoundGradeError(translate("Choose a stage, or mark this eye ungradable."))
    elif finding.stage not in stages_of(scheme):
        raise UnsoundGradeError(translate("This campaign's grading scheme has no such stage."))

    # Lesions have other causes too, so a lower stage is allowed where another finding refers the person.
    implied = max((stage_implied(Lesion(name), scheme) for name in finding.lesions), default=Stage.NONE)
    if implied > (finding.stage or Stage.NONE) and not finding.others:
        raise UnsoundGradeError(
            translate("The ticked lesions mean a higher stage. Raise it, or tick another finding that explains them.")
        )

    finding = replace(finding, others=sorted(set(finding.others)), lesions=sorted(set(finding.lesions)))
    if finding.gradable:
        return replace(finding, oedema=finding.oedema or Oedema.NONE.value)
    # A poor image can show disease, but can't show its absence.
    oedema = "" if finding.oedema == Oedema.NONE else finding.oedema
    return replace(finding, stage=finding.stage or None, oedema=oedema)


def stages_of(scheme: Scheme) -> list[Stage]:
    """Lists the stages that a scheme's levels are stored as."""
    return [Stage(int(level.stored_as)) for level in scheme.retinopathy]


def least_stage(stage: int, scheme: Scheme) -> Stage:
    """Gives the level that an international stage is sure to reach in a scheme. Moderate may be only R1."""
    return max(each for each in stages_of(scheme) if each <= stage)


def stage_implied(lesion: Lesion, scheme: Scheme) -> Stage:
    """Gives the lowest stage that an eye with this lesion can have."""
    return least_stage(STAGE_IMPLIED[lesion], scheme)


def _check_names(finding: EyeFinding) -> None:
    is_known = (
        finding.oedema in {"", *Oedema}
        and finding.scan in {"", *Scan}
        and set(finding.others) <= set(OtherFinding)
        and set(finding.lesions) <= set(Lesion)
    )
    if not is_known:
        raise UnsoundGradeError(translate("The request is not valid."))
