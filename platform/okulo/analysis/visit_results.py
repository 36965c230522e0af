"""What the model makes of a whole visit, and of each eye in it."""

from collections.abc import Sequence
from dataclasses import replace

from okulo.analysis.grading_models import manifest_of, models_at_any_threshold, models_in_use
from okulo.analysis.thresholds import default_threshold, thresholds_of
from okulo.clinical.findings import Stage
from okulo.clinical.model_results import Modality, ModelResult, PhotographResult, Triage
from okulo.screening.models import BOTH_EYES, Capture, Visit
from okulo_vision.visit import EyeVerdict, VisitVerdict, judge_visit, side_of


def threshold_of(visit: Visit) -> float:
    """Gives the chance from which the model refers this visit."""
    return thresholds_of(visit.campaign).of(visit.camera_id) if visit.camera_id else default_threshold(visit.campaign)


def verdict_of(visit: Visit, captures: Sequence[Capture]) -> VisitVerdict:
    """Judges a visit from those of its captures that have been analysed. Each eye that the person has must be seen."""
    pictures = [(each.eye, each.result.summary) for each in _analysed(captures)]
    expected = [eye.value for eye in BOTH_EYES if eye not in visit.absent_eyes]
    thresholds = manifest_of(visit.campaign.grading_model).thresholds
    verdict = judge_visit(pictures, thresholds, threshold_of(visit), expected)
    chance = verdict.refers_up_to
    if chance is not None and chance < verdict.threshold and _was_referred_by_other_weights(visit, captures):
        return verdict.at(chance)
    return verdict


def whole_verdict_of(visit: Visit, captures: Sequence[Capture]) -> VisitVerdict | None:
    """Gives the verdict only once every capture has been analysed."""
    return verdict_of(visit, captures) if captures and len(_analysed(captures)) == len(captures) else None


def eye_results_of(visit: Visit, captures: Sequence[Capture]) -> list[tuple[str, ModelResult]]:
    """Gives one result for all the photographs of each eye, and one for each scan, with the side that readers see."""
    analysed = _analysed(captures)
    scans = [each for each in analysed if each.result.model_result.modality == Modality.OCT]
    photographs = [each for each in analysed if each not in scans]
    results = [(each.eye, each.result.model_result) for each in scans]
    if photographs:
        verdict = verdict_of(visit, photographs)
        for side, eye in verdict.eyes.items():
            if own := [each for each in photographs if side_of(each.eye, each.result.summary) == side]:
                gravest = max(own, key=lambda each: _gravity(each.result.model_result))
                results.append((gravest.eye, _for_eye(gravest.result.model_result, eye, verdict.threshold)))
    return results


def _analysed(captures: Sequence[Capture]) -> list[Capture]:
    return [each for each in captures if hasattr(each, "result")]


def _was_referred_by_other_weights(visit: Visit, captures: Sequence[Capture]) -> bool:
    """A threshold means nothing for another model's scores, so what that model referred stays referred."""
    results = [each.result.model_result for each in _analysed(captures)]
    bundles = {each.bundle for each in results if each.would_refer and each.photograph}
    if not bundles or bundles == {models_in_use(visit.campaign)}:
        return False
    return not bundles <= models_at_any_threshold(visit.campaign)


def _gravity(result: ModelResult) -> tuple[bool, float]:
    return result.triage != Triage.RETAKE, result.photograph.p_referable if result.photograph else -1


def _for_eye(gravest: ModelResult, eye: EyeVerdict, threshold: float) -> ModelResult:
    """Restates an eye's gravest photograph as the eye's result. It keeps its own chance, which no fellow eye lowers."""
    result = replace(gravest, triage=Triage(eye.triage_at(threshold)), gradable=eye.gradable, doubtful=False)
    if gravest.photograph is None or eye.grade is None:
        return result
    referable = eye.is_referable_at(threshold)
    seen = PhotographResult.of(eye.grade, gravest.photograph.p_referable, eye.oedema, eye.findings, referable=referable)
    return replace(result, photograph=seen, doubtful=referable and eye.grade < Stage.MODERATE)
