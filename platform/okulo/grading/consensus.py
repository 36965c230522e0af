"""Putting a case's stored readings to `clinical.consensus`, and recording the final grade that comes of them."""

from collections.abc import Sequence

from django.db.models import Max
from django.utils import timezone

from okulo.analysis.captures import model_result_of, without_failed_attempts
from okulo.analysis.visit_results import eye_results_of, verdict_of
from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.models import ReadingPolicy
from okulo.campaigns.protocols import present_protocol
from okulo.clinical import consensus
from okulo.clinical.calibration import GradedPerson
from okulo.clinical.consensus import AwaitedRead, Evidence, Opinion
from okulo.clinical.model_results import Modality, Triage
from okulo.grading import sampling
from okulo.grading.models import Basis, Clearance, FinalGrade, Reading, ReadingType
from okulo.screening.models import Capture, Visit

# These end a case, whatever the other readings say.
DECISIVE = (ReadingType.ADJUDICATION, ReadingType.CLEARANCE)


def awaited_read(visit: Visit, standing: Sequence[Reading], captures: Sequence[Capture]) -> AwaitedRead | None:
    """Says what a case with these standing readings waits for, or gives None if it has been read enough."""
    if standing[-1].type in DECISIVE:
        return None
    sampled = sampling.is_sampled("second read", visit.id)
    model = eye_results_of(visit, captures)
    needs_a_check = sampled or any(result.would_refer for _side, result in model)
    evidence = Evidence(
        protocol=present_protocol(visit.campaign),
        standing=[_opinion_in(each) for each in standing],
        reads_wanted=_reads_wanted(visit, standing, needs_a_check=needs_a_check),
        sampled=sampled,
        model=model,
        unsettled=[_opinion_in(each) for each in _unsettled_readings(visit)],
    )
    return consensus.awaited_read(evidence)


def _opinion_in(reading: Reading) -> Opinion:
    return Opinion(reading.findings(), reading.by_doctor)


def _reads_wanted(visit: Visit, standing: Sequence[Reading], *, needs_a_check: bool) -> int:
    policy = visit.campaign.reading_policy
    if policy == ReadingPolicy.SINGLE:
        return 1
    readers = [each.reader_id for each in standing if each.reader_id]
    if not staff_of(visit.campaign_id, Ability.grade).exclude(id__in=readers).exists():
        return len(standing)
    if policy == ReadingPolicy.TRIPLE:
        return 3
    # Amended reads count, so that amending a lone read to normal doesn't call off the second read that it earned.
    reads = visit.readings.filter(revision=visit.case.revision).prefetch_related("eyes")
    is_normal = all(consensus.is_normal(each.findings(), each.protocol) for each in reads)
    return 1 if is_normal and not needs_a_check else 2


def _unsettled_readings(visit: Visit) -> list[Reading]:
    revision = visit.case.revision
    settled = visit.final_grades.filter(revision__lt=revision).aggregate(last=Max("revision", default=-1))["last"]
    readings = visit.readings.filter(revision__gt=settled, revision__lt=revision, amendment=None)
    return list(readings.prefetch_related("eyes"))


def deciding_reading(standing: Sequence[Reading]) -> Reading:
    """Picks the reading that is to be final: the last by an ophthalmologist, if there is one."""
    return next((each for each in reversed(standing) if each.by_doctor), standing[-1])


def record_final_grade(visit: Visit, standing: Sequence[Reading], captures: Sequence[Capture]) -> None:
    """Makes the deciding reading final, and notes beside it what the model had said."""
    revision = visit.case.revision
    reading = deciding_reading(standing)
    eyes = list(reading.findings().values())
    counted = without_failed_attempts(captures)
    results = [model_result_of(capture) for capture in counted]
    graded = [result.photograph for result in results if result and result.photograph]
    models_used = {result.bundle for result in results if result and result.modality == Modality.FUNDUS}
    verdict = verdict_of(visit, captures)
    is_whole = all(result and result.modality for result in results) and not visit.missing_eyes(counted)
    person = GradedPerson.of(verdict, referable=reading.is_referable)
    stages = [result.photograph.stage for _side, result in eye_results_of(visit, captures) if result.photograph]
    values = {
        "campaign_id": visit.campaign_id,
        "reading": reading,
        "latest": True,
        "basis": _basis_of(reading, standing),
        "stage": max((eye.stage for eye in eyes if eye.stage is not None), default=None),
        "gradable": bool(eyes) and bool(graded) and not any(eye.is_unclear for eye in eyes),
        "referable": reading.is_referable,
        "models_used": models_used.pop() if len(models_used) == 1 else "",
        "model_stage": max(stages, default=None),
        "model_score": verdict.p_referable,
        "model_routine": is_whole and Triage(verdict.triage) == Triage.ROUTINE,
        "refers_up_to": person.score,
        "triage_anyway": Triage.RETAKE if person.can_be_cleared and not is_whole else person.triage_anyway,
        "independent": _is_independent(visit, reading),
        "weight": sampling.ONE_IN if visit.case.clearance == Clearance.SPOT_CHECK else 1,
    }
    visit.final_grades.filter(revision__lt=revision).update(latest=False)
    FinalGrade.objects.update_or_create(
        visit=visit, revision=revision, defaults=values, create_defaults=values | {"decided_at": timezone.now()}
    )


def _basis_of(reading: Reading, standing: Sequence[Reading]) -> Basis:
    if reading.type == ReadingType.CLEARANCE:
        return Basis.MODEL
    is_agreed = consensus.agree([each.findings() for each in standing], reading.protocol)
    if reading.type == ReadingType.ADJUDICATION or not is_agreed:
        return Basis.ADJUDICATED
    return Basis.AGREED if len(standing) > 1 else Basis.SINGLE


def _is_independent(visit: Visit, final: Reading) -> bool:
    """Says whether a reader came to the final answer, referable or not, without having seen the model's."""
    blind = visit.readings.filter(revision=final.revision, assisted=False).prefetch_related("eyes")
    return any(each.is_referable == final.is_referable for each in blind)
