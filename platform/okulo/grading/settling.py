"""What follows from a new reading: another read, an adjudication, or a final grade and its referral."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from okulo.care import follow_ups
from okulo.care.rules import Decision, Kind, Reason, is_referable
from okulo.clinical.stages import SIGHT_THREATENING
from okulo.grading import protocol
from okulo.grading.models import Basis, FinalGrade, Reading, ReadingType
from okulo.screening.models import AwaitedRead, Capture, Clearance, Priority, Visit
from okulo.screening.priority import missing_eyes, set_priority, without_failed_attempts

BY_KIND = {Kind.URGENT: Priority.URGENT, Kind.REFER: Priority.REFER}


def standing_readings(visit: Visit) -> list[Reading]:
    """Of the visit as it now is, and not replaced by an amendment."""
    return list(visit.readings.filter(revision=visit.revision, amendment=None).prefetch_related("eyes"))


def decision_of(reading: Reading) -> Decision:
    return Decision(Kind(reading.kind), reading.months, Reason(reading.reason))


def settle(newest: Reading, captures: Sequence[Capture]) -> None:
    visit = newest.visit
    standing = standing_readings(visit)
    turn = _next_turn(visit, standing, captures) if newest.part == ReadingType.READ else None
    was_final = not visit.unread
    visit.unread = turn is not None
    decision = decision_of(newest)
    if turn:
        visit.turn, visit.ready_at = turn, timezone.now()
        set_priority(visit, min(Priority(visit.priority), BY_KIND.get(decision.kind, Priority.ROUTINE)))
    visit.save()
    if turn is None:
        _finalise(newest, standing, captures)
        follow_ups.follow(newest.reader, visit, _with_earlier_disease(visit, decision), may_relax=True)
        follow_ups.close_answered(newest.reader, visit)
        return
    visit.final_grades.filter(revision=visit.revision).delete()
    # Neither an urgent eye, nor one that has already been told that it is well, can wait for colleagues.
    if decision.kind == Kind.URGENT or (was_final and decision.for_disease):
        follow_ups.follow(newest.reader, visit, decision, may_relax=False)


def _next_turn(visit: Visit, standing: Sequence[Reading], captures: Sequence[Capture]) -> AwaitedRead | None:
    settled = visit.final_grades.order_by("revision").values_list("revision", flat=True).last() or -1
    unsettled = visit.readings.filter(revision__gt=settled, revision__lt=visit.revision, amendment=None)
    turn = protocol.next_turn(
        visit.campaign.protocol,
        [each.findings() for each in standing],
        sampled=protocol.is_sampled("second read", visit.id),
        alarming_eyes={each.eye for each in captures if _is_alarming(_summary(each))},
        found_before=any(decision_of(each).for_disease for each in unsettled),
    )
    # Amending a lone read to "normal" mustn't call off the second read that it had earned.
    owed = visit.unread and visit.turn == AwaitedRead.FURTHER and len(standing) == 1
    return AwaitedRead.FURTHER if owed else turn


def _summary(capture: Capture) -> dict[str, Any]:
    return dict(capture.result.summary) if hasattr(capture, "result") else {}


def _is_alarming(summary: dict[str, Any]) -> bool:
    severe = summary.get("triage") == "refer" and (summary.get("grade") or 0) >= SIGHT_THREATENING
    return severe or summary.get("triage") == "urgent"


def _with_earlier_disease(visit: Visit, decision: Decision) -> Decision:
    """A new photograph that misses what an earlier one showed must not cancel or delay a referral."""
    earlier = visit.final_grades.filter(revision__lt=visit.revision).select_related("reading")
    for_disease = [each for each in (decision_of(final.reading) for final in earlier) if each.for_disease]
    return min([decision, *for_disease], key=lambda each: each.rank)


def _finalise(reading: Reading, standing: Sequence[Reading], captures: Sequence[Capture]) -> None:
    visit, eyes = reading.visit, list(reading.findings().values())
    counted = without_failed_attempts(captures)
    summaries = [_summary(each) for each in counted]
    graded = [summary for summary in summaries if summary.get("grade") is not None]
    models_used = {summary.get("bundle", "") for summary in summaries if summary.get("modality") == "fundus"}
    basis = {ReadingType.ADJUDICATION: Basis.ADJUDICATED, ReadingType.CLEARANCE: Basis.MODEL}.get(
        ReadingType(reading.part)
    )
    routine = all(summary.get("triage") == "routine" and not summary["doubtful"] for summary in summaries)
    values = {
        "campaign_id": visit.campaign_id,
        "reading": reading,
        "basis": basis or (Basis.AGREED if len(standing) > 1 else Basis.SINGLE),
        "stage": max((eye.stage for eye in eyes if eye.stage is not None), default=None),
        "gradable": bool(eyes) and all(eye.gradable for eye in eyes if eye.photographed) and bool(graded),
        "referable": any(map(is_referable, eyes)),
        "models_used": models_used.pop() if len(models_used) == 1 else "",
        "model_stage": max((summary["grade"] for summary in graded), default=None),
        "model_score": max((summary["p_referable"] for summary in graded), default=None),
        "model_routine": routine and not missing_eyes(visit, counted),
        "independent": visit.readings.filter(revision=visit.revision, assisted=False).exists(),
        "weight": protocol.ONE_IN if visit.clearance == Clearance.SPOT_CHECK else 1,
    }
    visit.final_grades.filter(revision__lt=visit.revision).update(latest=False)
    FinalGrade.objects.update_or_create(
        visit=visit, revision=visit.revision, defaults=values, create_defaults=values | {"decided_at": timezone.now()}
    )
