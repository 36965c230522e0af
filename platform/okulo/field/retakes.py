"""Which eyes a person must have photographed again, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from okulo.analysis.captures import is_in_question, model_result_of
from okulo.campaigns.protocols import present_protocol
from okulo.care.records import Chart
from okulo.clinical.findings import SIDES, Findings, Scan
from okulo.clinical.labelled import Labelled
from okulo.clinical.next_step import plan_care
from okulo.clinical.protocols import Decision
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable
from okulo.screening.models import Capture, Skip, Visit


class Why(Labelled):
    """Why an eye needs another photograph."""

    NOT_PHOTOGRAPHED = "not_photographed", translatable("It was not photographed.")
    NO_VIEW = "no_view", translatable("The retina could not be seen")
    UNGRADABLE = "ungradable", translatable("The picture was not clear enough.")
    UNREADABLE_SCAN = "unreadable_scan", translatable("An OCT scan could not be read")
    ASKED_FOR = "asked_for", translatable("New photographs were asked for.")


@dataclass(frozen=True)
class EyeToRetake:
    """One eye that is still wanted, with what the model found wrong in its last picture."""

    eye: str
    why: Why
    fault: str | None = None


@dataclass(frozen=True)
class Retake:
    """A retake that no usable picture has answered yet. One that a doctor chose has no visit."""

    decision: Decision
    visit: Visit | None
    eyes: Sequence[EyeToRetake]


def retake_of(chart: Chart) -> Retake | None:
    """Gives a person's open retake. Any new picture goes to a reader, but only a usable one of that eye answers it."""
    stored = chart.person.next_step
    has_been_read = any(chart.readings.values())
    if not (stored.kind == Kind.RETAKE or (stored.kind == Kind.AWAITING_GRADE and has_been_read)):
        return None
    record = chart.record()
    as_last_read = replace(record, screenings=[replace(each, awaits_reader=False) for each in record.screenings])
    step = plan_care(as_last_read, present_protocol(chart.person.campaign)).step
    if step is None or step.decision.kind != Kind.RETAKE:
        return None

    visit = chart.visits[step.visit] if step.visit else None
    finals = [each for each in chart.readings[visit.id] if hasattr(each, "final")] if visit else []
    if visit and finals:
        reading = max(finals, key=lambda each: each.created_at)
        wanted = _wanted(visit, reading.findings())
        asked_at = reading.created_at
    else:
        wanted = dict.fromkeys(SIDES, Why.ASKED_FOR)
        asked_at = max((each.recorded_at for each in chart.facts if each.chosen_kind), default=stored.since)
    since = [each for each in chart.visits.values() if visit is None or each.captured_at >= visit.captured_at]
    captures = list(Capture.objects.filter(visit__in=since).select_related("result").defer("result__sealed_heat_map"))
    eyes = [
        EyeToRetake(eye, why, _last_fault(eye, captures))
        for eye, why in wanted.items()
        if stored.kind == Kind.RETAKE or not any(_answers(each, eye, why, asked_at) for each in captures)
    ]
    return Retake(step.decision, visit, eyes) if eyes else None


def _wanted(visit: Visit, findings: Findings) -> dict[str, Why]:
    present = [side for side in SIDES if side not in visit.absent_eyes]
    wanted = {}
    for side in present:
        eye = findings.get(side)
        if eye is None or not eye.photographed:
            wanted[side] = Why.NO_VIEW if visit.skipped_eyes.get(side) == Skip.NO_VIEW else Why.NOT_PHOTOGRAPHED
        elif eye.is_unclear:
            wanted[side] = Why.UNGRADABLE
        elif eye.scan == Scan.UNREADABLE:
            wanted[side] = Why.UNREADABLE_SCAN
    # What was unclear may be a picture whose side nobody knows.
    return wanted or dict.fromkeys(present, Why.ASKED_FOR)


def _answers(capture: Capture, eye: str, why: Why, asked_at: datetime) -> bool:
    result = model_result_of(capture)
    if result is None or capture.eye != eye or capture.received_at <= asked_at or is_in_question(capture):
        return False
    return not result.fault and bool(capture.slices) == (why == Why.UNREADABLE_SCAN)


def _last_fault(eye: str, captures: Sequence[Capture]) -> str | None:
    results = [result for each in captures if each.eye == eye and (result := model_result_of(each))]
    return (results[-1].fault or None) if results else None
