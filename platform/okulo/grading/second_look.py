"""What a campaign's only ophthalmologist is shown, when the model or a colleague found more than she did."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from okulo.analysis.visit_results import eye_results_of
from okulo.clinical.consensus import model_objects
from okulo.clinical.model_results import ModelResult, Triage
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import Reading
from okulo.screening.models import Capture, Eye


class SecondLookError(RefusedError):
    """Asks a reader to look again, and then to change her grades or confirm them. Nothing is final yet."""

    def __init__(self, reading: Reading, captures: Sequence[Capture]) -> None:
        results = eye_results_of(reading.visit, captures)
        # By side, the gravest of the model's results.
        self.model_results = dict(sorted(results, key=lambda pair: _gravity(pair[1])))
        # The visit's other readings that no amendment has replaced, with her own from before it last changed.
        others = reading.visit.readings.filter(amendment=None).exclude(id=reading.id)
        self.other_readings = list(others.select_related("reader").prefetch_related("eyes"))
        disputed = {
            side for side, result in results if model_objects(reading.findings(), [(side, result)], reading.protocol)
        }
        if disputed and reading.amends_id and reading.visit.case.unread:
            eyes = ", ".join(str(eye.label) for eye in Eye if eye in disputed)
            message = _("Not final yet. The model found more than you did in: %(eyes)s. Change that, or confirm it.")
            message %= {"eyes": eyes}
        elif disputed:
            message = _("The model found more than you did. Look again, then change your grades or confirm them.")
        else:
            message = _("Another reading differs from yours. Look again, then change your grades or confirm them.")
        said = {side: _in_brief(result) for side, result in self.model_results.items()}
        super().__init__(Refusal.conflict, message, model=said)


def _gravity(result: ModelResult) -> tuple[int, int]:
    return -list(Triage).index(result.triage), result.photograph.stage if result.photograph else 0


def _in_brief(result: ModelResult) -> dict[str, object]:
    finding = result.as_finding()
    return {"triage": result.triage, "stage": finding.stage, "oedema": finding.oedema, "scan": finding.scan}
