"""Judges a person's visit from the results of all its pictures. It is pure, and the phone applies the same rules."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from okulo_vision.outputs import LASER, PARTS, STAGE_OUTPUTS
from okulo_vision.verdict import SEEN_DESPITE_POOR_IMAGE, Scores, Triage

# What `Analysis.summary` gives. That of a failed analysis has only a triage.
type Summary = Mapping[str, Any]

SIDES = ("right", "left")
UNKNOWN = "unknown"
TRIAGES: tuple[Triage, ...] = get_args(Triage)
OEDEMAS = (None, "none", "non_centre", "centre")
SEVERE = 1 + STAGE_OUTPUTS.index("severe")
# The model is never taken to be surer than this, so one very healthy image can't cancel a diseased one.
LEAST_CHANCE = 0.001


@dataclass(frozen=True)
class EyeVerdict:
    """Holds what all the pictures of one eye add up to."""

    # The parts of the retina that no photograph shows clearly.
    missing: tuple[str, ...]
    # False for an eye that has only scans.
    photographed: bool
    # What the eye calls for whatever the threshold: clear disease, another finding, a scan's result or a retake.
    least_triage: Triage
    grade: int | None
    oedema: str | None
    findings: tuple[str, ...]
    p_referable: float | None = None
    # The highest threshold at which the eye is referable, or None if no photograph is good enough to refer it.
    refers_up_to: float | None = None

    @property
    def gradable(self) -> bool:
        return not self.missing

    def is_referable_at(self, threshold: float) -> bool:
        return self.refers_up_to is not None and self.refers_up_to >= threshold

    def triage_at(self, threshold: float) -> Triage:
        if self.least_triage != "urgent" and self.is_referable_at(threshold):
            return "refer"
        return self.least_triage


@dataclass(frozen=True)
class VisitVerdict:
    """Holds one person's result. Nothing stored depends on `threshold`, so judging at another costs next to nothing."""

    # By side. Pictures whose side neither the sender nor the gate could tell are under "unknown".
    eyes: Mapping[str, EyeVerdict]
    threshold: float

    @property
    def p_referable(self) -> float | None:
        """Gives the chance of referable retinopathy in either eye, or None if no retina was photographed."""
        return max((eye.p_referable for eye in self.eyes.values() if eye.p_referable is not None), default=None)

    @property
    def refers_up_to(self) -> float | None:
        """Gives `p_referable`, or None if it rests on images too poor to refer anyone."""
        return max((eye.refers_up_to for eye in self.eyes.values() if eye.refers_up_to is not None), default=None)

    @property
    def least_triage(self) -> Triage:
        """Gives the triage that no threshold can lower."""
        return _most_pressing([eye.least_triage for eye in self.eyes.values()] or ["retake"])

    @property
    def triage(self) -> Triage:
        return self.triage_at(self.threshold)

    @property
    def needs(self) -> dict[str, tuple[str, ...]]:
        """Lists, by side, the parts of the retina that still need a photograph."""
        return {side: eye.missing for side, eye in self.eyes.items() if eye.photographed and eye.missing}

    @property
    def gradable(self) -> bool:
        return bool(self.eyes) and not self.needs

    def triage_at(self, threshold: float) -> Triage:
        return _most_pressing([eye.triage_at(threshold) for eye in self.eyes.values()] or ["retake"])

    def at(self, threshold: float) -> Self:
        return replace(self, threshold=threshold)

    def summary(self) -> dict[str, Any]:
        """Returns the result as the command line prints it and the API gives it."""
        eyes = {
            side: {
                "triage": eye.triage_at(self.threshold),
                "p_referable": eye.p_referable,
                "gradable": eye.gradable,
                "grade": eye.grade,
                "oedema": eye.oedema,
                "findings": list(eye.findings),
            }
            for side, eye in self.eyes.items()
        }
        return {
            "triage": self.triage,
            "p_referable": self.p_referable,
            "threshold": self.threshold,
            "gradable": self.gradable,
            "needs": {side: list(parts) for side, parts in self.needs.items()},
            "eyes": eyes,
        }


def visit_threshold(thresholds: Scores) -> float:
    """Gives a grading model's own threshold on a visit's `p_referable`."""
    return thresholds.get("visit", thresholds["refer"])


def judge_visit(
    pictures: Iterable[tuple[str | None, Summary]],
    thresholds: Scores,
    threshold: float | None = None,
    expected: Collection[str] = (),
) -> VisitVerdict:
    """Judges a visit from each picture's side and summary, and the `thresholds` of the grading model's manifest.

    `threshold` takes the place of the model's own. The sides in `expected` need a photograph even if none was given.
    """
    by_side: dict[str, list[Summary]] = {side: [] for side in expected}
    for side, summary in pictures:
        by_side.setdefault(side_of(side, summary), []).append(summary)
    eyes = {side: _judge_eye(by_side[side], expected=side in expected) for side in SIDES if side in by_side}
    if UNKNOWN in by_side:
        both_seen = all(side in eyes and eyes[side].gradable for side in SIDES)
        eyes[UNKNOWN] = _judge_unplaced(by_side[UNKNOWN], both_seen=both_seen)
    return VisitVerdict(
        _score(eyes, by_side, thresholds), visit_threshold(thresholds) if threshold is None else threshold
    )


def side_of(given: str | None, summary: Summary) -> str:
    """Gives the side that a picture counts for: the one it came with, or else the one that the gate is sure of."""
    return given if given and given in SIDES else summary.get("looks_like") or UNKNOWN


def _most_pressing(triages: Iterable[Triage]) -> Triage:
    return min(triages, key=TRIAGES.index)


def _shows(summary: Summary) -> set[str]:
    if "grade" not in summary:
        return set()
    return set(summary.get("shows", PARTS if summary["gradable"] else ()))


def _with_a_say(summaries: Sequence[Summary]) -> list[Summary]:
    """Picks the photographs that count: good ones, and poor ones that show clear disease or a part still unseen."""
    graded = [each for each in summaries if "grade" in each]
    seen_well = {part for each in graded if each["gradable"] for part in _shows(each)}
    return [each for each in graded if each["gradable"] or _is_clear(each) or _shows(each) - seen_well]


def _is_clear(summary: Summary) -> bool:
    return bool(summary["p_referable"] >= SEEN_DESPITE_POOR_IMAGE or summary["triage"] == "urgent")


def _is_scan(summary: Summary) -> bool:
    return summary.get("modality") == "oct"


def _judge_eye(summaries: Sequence[Summary], *, expected: bool) -> EyeVerdict:
    shown = {part for each in summaries for part in _shows(each)}
    photographed = expected or not all(map(_is_scan, summaries))
    return _eye(summaries, shown, photographed=photographed)


def _judge_unplaced(summaries: Sequence[Summary], *, both_seen: bool) -> EyeVerdict:
    """Judges pictures of no known side. Each may be the only one of its eye, unless both eyes are seen without them."""
    photographs = [each for each in summaries if not _is_scan(each)]
    shown = set(PARTS) if both_seen else set(PARTS).intersection(*map(_shows, photographs))
    return _eye(summaries, shown if photographs else set(), photographed=bool(photographs))


def _eye(summaries: Sequence[Summary], shown: Collection[str], *, photographed: bool) -> EyeVerdict:
    missing = tuple(part for part in PARTS if part not in shown)
    counted = _with_a_say(summaries)
    findings = tuple(sorted({name for each in counted for name in each["findings"]}))
    triages: list[Triage] = ["routine", *(each["triage"] for each in summaries if _is_scan(each))]
    if any(each["triage"] == "urgent" for each in counted):
        triages.append("urgent")
    if findings or any(each["grade"] >= SEVERE and _is_clear(each) for each in counted):
        triages.append("refer")
    # Scars on a poor image may be noise, so they refer nobody. But they lie where another field may not reach.
    if (photographed and missing) or any(LASER in each.get("findings", ()) for each in summaries):
        triages.append("retake")
    return EyeVerdict(
        missing=missing,
        photographed=photographed,
        least_triage=_most_pressing(triages),
        grade=max((each["grade"] for each in counted), default=None),
        oedema=max((each["oedema"] for each in counted), key=OEDEMAS.index, default=None),
        findings=findings,
    )


def _score(
    eyes: Mapping[str, EyeVerdict], by_side: Mapping[str, Sequence[Summary]], thresholds: Scores
) -> dict[str, EyeVerdict]:
    """Gives each eye its chance, from the mean of its own logit and the average of both eyes'."""
    counted = {side: _with_a_say(by_side[side]) for side in eyes}
    may_refer = any(counted.values())
    if not may_refer:
        counted = {side: [each for each in by_side[side] if "grade" in each] for side in eyes}
    # An eye's worst field speaks for it, so no number of further photographs can water it down.
    logits = {side: _logit(max(each["p_referable"] for each in counted[side])) for side in eyes if counted[side]}
    worst = _worst_two(logits, counted.get(UNKNOWN, ()))

    def chance(logit: float) -> float:
        return 1 / (1 + math.exp(-thresholds.get("visit_scale", 1) * logit - thresholds.get("visit_shift", 0)))

    scored = dict(eyes)
    for side, own in logits.items():
        p_referable = chance((own + sum(worst) / len(worst)) / 2)
        # An eye that looks well is not called referable for its fellow's sake.
        refers_up_to = min(p_referable, chance(own))
        scored[side] = replace(eyes[side], p_referable=p_referable, refers_up_to=refers_up_to if may_refer else None)
    return scored


def _worst_two(logits: Mapping[str, float], unplaced: Sequence[Summary]) -> list[float]:
    """Gives the logits of the person's two eyes. Each photograph of no known side may be either of them."""
    placed = [logits[side] for side in SIDES if side in logits]
    return sorted([*placed, *{_logit(each["p_referable"]) for each in unplaced}])[-len(SIDES) :]


def _logit(chance: float) -> float:
    chance = min(max(chance, LEAST_CHANCE), 1 - LEAST_CHANCE)
    return math.log(chance / (1 - chance))
