"""The provisional result of a visit: the server's verdict on its pictures, put through the campaign's protocol."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from okulo.clinical.findings import SIDES, EyeFinding, Scan, Stage
from okulo.clinical.model_results import ModelResult, Triage
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.rules import Circumstances, decide
from okulo.station.outbox import Check
from okulo_vision.outputs import LASER
from okulo_vision.visit import TRIAGES, EyeVerdict, Summary, VisitVerdict, judge_visit, side_of


@dataclass(frozen=True)
class Provisional:
    """What the model makes of a visit, and the step that would follow if a reader agreed."""

    # None if no picture has been checked.
    verdict: VisitVerdict | None
    decision: Decision


def provisional_result(
    checks: Sequence[tuple[str, Check]], circumstances: Circumstances, protocol: Protocol
) -> Provisional:
    """Judges a visit from the side and the check of each of its files."""
    if not checks:
        return Provisional(None, decide({}, circumstances, protocol))
    pictures = [(side, page) for side, check in checks for page in check.pages]
    expected = [side for side in SIDES if side not in circumstances.absent_eyes]
    # Files may have been checked by different models, or at different cameras' thresholds. The gravest view stands.
    verdicts = [judge_visit(pictures, check.thresholds, check.threshold, expected) for _side, check in checks]
    verdict = min(verdicts, key=lambda each: TRIAGES.index(each.triage))
    findings = {}
    for side, eye in verdict.eyes.items():
        if own := [page for given, page in pictures if side_of(given, page) == side]:
            findings[side] = _as_finding(eye, verdict.threshold, own)
    return Provisional(verdict, decide(findings, circumstances, protocol))


def _as_finding(eye: EyeVerdict, threshold: float, pages: Sequence[Summary]) -> EyeFinding:
    """Puts an eye's verdict as a reader would. The threshold, and not the likeliest stage, says if it is referable."""
    triage = Triage(eye.triage_at(threshold))
    is_referred = triage in {Triage.URGENT, Triage.REFER}
    stage = eye.grade
    if stage is not None and eye.is_referable_at(threshold):
        stage = max(stage, Stage.MODERATE)
    elif stage is not None and not is_referred:
        stage = min(stage, Stage.MILD)
    return EyeFinding(
        gradable=eye.gradable and triage != Triage.RETAKE,
        stage=stage,
        oedema=(eye.oedema or "") if is_referred else "",
        scan=_gravest_scan(map(ModelResult.from_summary, pages)),
        others=[name for name in eye.findings if name != LASER],
        laser=LASER in eye.findings,
        photographed=any(page.get("modality") != "oct" for page in pages),
    )


def _gravest_scan(results: Iterable[ModelResult]) -> str:
    scans = sorted((each for each in results if each.scan), key=lambda each: TRIAGES.index(each.triage.value))
    if not scans:
        return ""
    return Scan.UNREADABLE if scans[0].triage == Triage.RETAKE else scans[0].as_finding().scan
