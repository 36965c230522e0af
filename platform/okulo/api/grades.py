"""Turning the API's grades into findings, and back. Its stages count the levels of the campaign's scheme."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from okulo.clinical.findings import EyeFinding, Findings, Oedema
from okulo.clinical.grade_checks import least_stage, stages_of
from okulo.clinical.model_results import ModelResult
from okulo.clinical.schemes.scheme import Scheme
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.models import Capture, Eye


def findings_from(given: Mapping[str, Any], captures: Sequence[Capture], scheme: Scheme) -> dict[str, EyeFinding]:
    """Reads a grade for each eye that has a picture.

    A grade of any other eye is left out if it found nothing. If it found anything, the sides may be mixed up.
    """
    findings = {}
    for eye in Eye:
        grade = given.get(eye.value)
        pictures = [capture for capture in captures if capture.eye == eye]
        if pictures and grade:
            findings[eye.value] = _finding_from(grade, eye, pictures, scheme)
        elif pictures:
            raise _invalid(eye, _("Choose a stage, or mark this eye ungradable."))
        elif grade and _finds_anything(grade):
            raise _invalid(eye, _("This visit has no picture of this eye. Check the sides."))
    return findings


def stage_at(place: int | None, eye: Eye, scheme: Scheme) -> int | None:
    """Gives the stored stage for the place of a level in a scheme."""
    stages = stages_of(scheme)
    if place is not None and place >= len(stages):
        raise _invalid(eye, _("This campaign's grading scheme has no such stage."))
    return None if place is None else int(stages[place])


def _finding_from(grade: Mapping[str, Any], eye: Eye, pictures: Sequence[Capture], scheme: Scheme) -> EyeFinding:
    place = grade.get("stage")
    # Only an explicit null means ungradable. A stage that is merely missing is refused by the workflow.
    has_null_stage = "stage" in grade and place is None
    is_photographed = any(not capture.slices for capture in pictures)
    return EyeFinding(
        gradable=is_photographed and grade.get("gradable", not has_null_stage),
        stage=stage_at(place, eye, scheme),
        oedema=str(scheme.macula_level(grade["oedema"]).stored_as),
        scan=grade.get("scan", ""),
        others=grade["others"],
        lesions=grade["lesions"],
        laser=grade["laser"],
        photographed=is_photographed,
    )


def _finds_anything(grade: Mapping[str, Any]) -> bool:
    has_oedema = grade["oedema"] not in {"", Oedema.NONE}
    return has_oedema or any(grade.get(name) for name in ("stage", "laser", "scan", "others", "lesions"))


def _invalid(eye: Eye, message: str) -> RefusedError:
    return RefusedError(Refusal.invalid, f"{eye.label}: {message}")


def describe_findings(findings: Findings, scheme: Scheme) -> dict[str, object]:
    """Gives a reading's grades, by eye, in the form that the API takes them."""
    return {eye: describe_eye(finding, scheme) for eye, finding in findings.items()}


def describe_model(results: Mapping[str, ModelResult], scheme: Scheme) -> dict[str, object]:
    """Gives what the model saw, by eye, as grades with its triage."""
    return {
        eye: describe_eye(result.as_finding(), scheme) | {"triage": result.triage} for eye, result in results.items()
    }


def describe_eye(finding: EyeFinding, scheme: Scheme) -> dict[str, object]:
    place = None if finding.stage is None else stages_of(scheme).index(least_stage(finding.stage, scheme))
    return {
        "stage": place,
        "gradable": finding.gradable,
        "oedema": finding.oedema or None,
        "laser": finding.laser,
        "scan": finding.scan or None,
        "others": list(finding.others),
    }
