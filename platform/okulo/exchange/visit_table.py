"""One row a visit, under the person's code."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from django.utils import timezone

from okulo.campaigns.models import Campaign
from okulo.campaigns.protocols import protocol_of
from okulo.care.models import VisitStep
from okulo.exchange.streams import Row
from okulo.grading.models import EyeGrade, FinalGrade
from okulo.people.models import code_of
from okulo.screening.models import Eye

CONTEXT = ("diabetes", "diabetes_years", "pregnant", "dilated", "acuity_right", "acuity_left")
EYE = ("gradable", "stage", "oedema", "scan", "laser", "others")
FINAL = ("basis", "model_stage", "model_score", "models_used")
FOLLOW_UP = ("kind", "reason", "due_on", "facility__name", "status", "appointment_on", "outcome")
HEADER = (
    *("visit", "participant", "date", "site", "camera", "field_worker", "erased", "awaiting_reader"),
    *CONTEXT,
    *(f"{eye}_{name}" for eye in Eye.values for name in EYE),
    *FINAL,
    *(f"follow_up_{name.partition('__')[0]}" for name in FOLLOW_UP),
    *("protocol_version", "scheme"),
)
BATCH = 900


def visit_rows(campaign: Campaign) -> Iterator[Row]:
    yield HEADER
    own = ("id", "person", "captured_at", "site__name", "camera__name", "worker__username", "erased")
    visits = campaign.visits.order_by("captured_at").values_list(*own, "case__unread", "context").iterator(BATCH)
    while batch := list(islice(visits, BATCH)):
        ids = [visit[0] for visit in batch]
        finals = _by_key(FinalGrade.objects.filter(visit__in=ids, latest=True), ["visit"], FINAL)
        grades = EyeGrade.objects.filter(reading__visit__in=ids, reading__final__latest=True)
        eyes = _by_key(grades, ["reading__visit", "eye"], EYE)
        follow_ups = _by_key(VisitStep.objects.filter(visit__in=ids), ["visit"], FOLLOW_UP)
        versions = _by_key(
            FinalGrade.objects.filter(visit__in=ids, latest=True), ["visit"], ["reading__protocol_version"]
        )
        for visit_id, person, captured_at, *rest, context in batch:
            cells = [str(visit_id), code_of(person), timezone.localdate(captured_at), *rest]
            cells += map(context.get, CONTEXT)
            for eye in Eye.values:
                cells += eyes.get((visit_id, eye), [None] * len(EYE))
            cells += finals.get((visit_id,), [None] * len(FINAL))
            cells += follow_ups.get((visit_id,), [None] * len(FOLLOW_UP))
            [version] = versions.get((visit_id,), [None])
            cells += [version, protocol_of(campaign.id, version).scheme.name if version else None]
            yield [" ".join(cell) if isinstance(cell, list) else cell for cell in cells]


def _by_key(rows: Any, key: Sequence[str], columns: Sequence[str]) -> dict[tuple[object, ...], tuple[Any, ...]]:  # noqa: ANN401
    return {row[: len(key)]: row[len(key) :] for row in rows.values_list(*key, *columns)}
