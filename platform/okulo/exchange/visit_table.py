"""One row a visit, under the person's code."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import batched
from typing import Any
from uuid import UUID

from django.utils import timezone

from okulo.campaigns.models import Campaign
from okulo.campaigns.protocols import protocol_of
from okulo.care.histories import histories_of
from okulo.care.models import VisitStep
from okulo.clinical.history import referrals_of
from okulo.exchange.streams import Row
from okulo.grading.models import EyeGrade, FinalGrade
from okulo.people.identity import age_from, readable_identity
from okulo.people.models import Person, code_of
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
    *("age", "sex", "record_number", "graded_on", "seen_on", "treated_on", "made_up"),
)
BATCH = 900


def visit_rows(campaign: Campaign) -> Iterator[Row]:
    """Yields the header, then each visit. A visit that awaits a reader, as after a retake, has no grades."""
    yield HEADER
    own = ("id", "person", "captured_at", "site__name", "camera__name", "worker__username", "erased")
    visits = (
        campaign.visits.order_by("captured_at")
        .values_list(*own, "case__unread", "context", "synthetic")
        .iterator(BATCH)
    )
    for batch in batched(visits, BATCH, strict=False):
        ids = [visit[0] for visit in batch]
        standing = FinalGrade.objects.filter(visit__in=ids).standing()
        finals = _by_key(standing, ["visit"], [*FINAL, "reading__protocol_version"])
        eyes = _by_key(EyeGrade.objects.filter(reading__in=standing.values("reading")), ["reading__visit", "eye"], EYE)
        follow_ups = _by_key(VisitStep.objects.filter(visit__in=ids), ["visit"], FOLLOW_UP)
        people = Person.objects.filter(id__in={visit[1] for visit in batch}).only("sealed_identity")
        identities = {person.id: readable_identity(person) for person in people}
        dates = _dates_by_visit(identities)
        for visit_id, person, captured_at, *rest, context, is_made_up in batch:
            day = timezone.localdate(captured_at)
            *final, version = finals.get((visit_id,), [None] * (len(FINAL) + 1))
            identity = identities[person]
            cells = [str(visit_id), code_of(person), day, *rest]
            cells += map(context.get, CONTEXT)
            for eye in Eye.values:
                cells += eyes.get((visit_id, eye), [None] * len(EYE))
            cells += final
            cells += follow_ups.get((visit_id,), [None] * len(FOLLOW_UP))
            cells += [version, protocol_of(campaign.id, version).scheme.name if version else None]
            cells += [age_from(identity, day), identity.get("sex"), identity.get("reference")]
            # A merge may have given the visit to someone else since the export began.
            cells += dates.get(visit_id, [None] * 3)
            cells.append(is_made_up)
            yield [" ".join(cell) if isinstance(cell, list) else cell for cell in cells]


def _dates_by_visit(person_ids: Collection[UUID]) -> dict[UUID, list[date | None]]:
    """Gives the days on which each visit was graded, and on which its referral was seen and treated."""
    dates: dict[UUID, list[date | None]] = {}
    for history in histories_of(person_ids).values():
        referred = {visit: [each.seen_on, each.treated_on] for each in referrals_of(history) for visit in each.visits}
        dates |= {visit.id: [visit.graded_on, *referred.get(visit.id, [None, None])] for visit in history.visits}
    return dates


def _by_key(rows: Any, key: Sequence[str], columns: Sequence[str]) -> dict[tuple[object, ...], tuple[Any, ...]]:  # noqa: ANN401
    return {row[: len(key)]: row[len(key) :] for row in rows.values_list(*key, *columns)}
