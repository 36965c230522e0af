"""What the model's results say about a visit's captures."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from okulo.analysis.later_copies import awaiting_copy
from okulo.clinical.model_results import ModelResult
from okulo.screening.models import Capture, Eye, Visit


@dataclass(frozen=True)
class Flag:
    """A warning that is shown beside a picture."""

    label: str
    explanation: str


def captures_with_results(visit: Visit) -> list[Capture]:
    """Loads a visit's captures and the model's results in one query."""
    return list(visit.captures.select_related("result").defer("result__sealed_heat_map"))


def model_result_of(capture: Capture) -> ModelResult | None:
    """Gives the model's result for a capture, or None until its analysis has ended."""
    return capture.result.model_result if hasattr(capture, "result") else None


def model_results_of(captures: Iterable[Capture]) -> list[tuple[str, ModelResult]]:
    """Gives the side and the result of each capture that has been analysed."""
    return [(capture.eye, result) for capture in captures if (result := model_result_of(capture))]


def flags_of(capture: Capture) -> list[Flag]:
    """Lists what a reader should know before grading. None of it gives away the model's grade."""
    result = model_result_of(capture)
    flags = []
    if capture.repeated:
        flags.append(Flag(_("Repeated"), _("This photograph was also given for another eye or person.")))
    if result is None:
        return [*flags, Flag(_("Not analysed"), _("The analysis has not run yet."))]
    if capture.result.error:
        return [*flags, Flag(_("Not analysed"), _(capture.result.error))]
    if awaiting_copy([capture]):
        flags.append(Flag(_("Not ready"), _("The copy for readers has not been made yet.")))
    if result.advice:
        flags.append(Flag(_("Poor image"), _(result.advice)))
    if _looks_like_the_other_eye(capture, result):
        flags.append(Flag(_("Check side"), _("This looks like the other eye.")))
    return flags


def is_in_question(capture: Capture) -> bool:
    """Says whether a capture has a flag that no other photograph can make up for, which is any but a poor image."""
    result = model_result_of(capture)
    if result is None or capture.result.error:
        return True
    return capture.repeated or _looks_like_the_other_eye(capture, result)


def _looks_like_the_other_eye(capture: Capture, result: ModelResult) -> bool:
    return capture.eye != Eye.UNKNOWN and result.looks_like not in {"", capture.eye}


def without_failed_attempts(captures: Iterable[Capture]) -> list[Capture]:
    """Leaves out a poor photograph that shows no disease, where the same field was taken again and passed."""
    results = {capture: model_result_of(capture) for capture in captures}
    passed = {
        (capture.eye, capture.field)
        for capture, result in results.items()
        if result and result.gradable and capture.field and not capture.slices
    }
    return [
        capture
        for capture, result in results.items()
        if not (result and _is_poor_and_clear(result) and (capture.eye, capture.field) in passed)
    ]


def _is_poor_and_clear(result: ModelResult) -> bool:
    return bool(result.fault) and not (result.photograph and result.photograph.referable)
