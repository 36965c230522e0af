"""How soon a case should be read."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from okulo.analysis.captures import is_in_question, without_failed_attempts
from okulo.clinical.model_results import ModelResult, Triage
from okulo.clinical.rules import reasons_in_context
from okulo.clinical.steps import Kind
from okulo.grading.models import Case, Priority
from okulo.screening.context import circumstances_of
from okulo.screening.models import Capture, Visit

# A visit whose phone or worker goes quiet is read with what it has.
LONGEST_WAIT = timedelta(minutes=15)
BY_TRIAGE = {
    Triage.URGENT: Priority.URGENT,
    Triage.REFER: Priority.REFER,
    Triage.RETAKE: Priority.UNCERTAIN,
    Triage.ROUTINE: Priority.ROUTINE,
}
BY_STEP = {Kind.URGENT: Priority.URGENT, Kind.REFER: Priority.REFER}
# Cases are read in order of capture time plus this. So waiting overtakes any priority but urgent.
MAY_WAIT = {
    Priority.URGENT: timedelta(days=-10_000),
    Priority.REFER: timedelta(days=3),
    Priority.UNCERTAIN: timedelta(days=10),
    Priority.ROUTINE: timedelta(days=21),
}
HEAD_START_FOR_DOUBT = timedelta(days=2)


def priority_before_reading(visit: Visit, captures: Sequence[Capture], results: Sequence[ModelResult]) -> Priority:
    """Gives the priority that the model's results for each eye and the field worker's notes call for."""
    counted = without_failed_attempts(captures)
    priorities = [Priority.ROUTINE, *(BY_TRIAGE[result.triage] for result in results)]
    if any(result.doubtful for result in results) or visit.missing_eyes(counted) or any(map(is_in_question, counted)):
        priorities.append(Priority.UNCERTAIN)
    if reasons_in_context(circumstances_of(visit)):
        priorities.append(Priority.REFER)
    return min(priorities)


def priority_of_step(kind: Kind) -> Priority:
    """Gives the priority of a case in which a reader found what calls for this kind of step."""
    return BY_STEP.get(kind, Priority.ROUTINE)


def sort_key_of(case: Case) -> datetime:
    """Gives a case's place in the queue: the earlier, the sooner it is read."""
    key = case.captured_at + MAY_WAIT[Priority(case.priority)]
    return key - HEAD_START_FOR_DOUBT if case.doubtful else key
