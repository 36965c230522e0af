"""Turns the networks' probabilities into what a person is told. It is pure, so each rule has a table of tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from okulo_vision.outputs import FAULTS, FINDINGS, PARTS, PROLIFERATIVE, REFERABLE, STAGE_CUTS, STAGE_OUTPUTS
from okulo_vision.photo import Side
from okulo_vision.wording import translatable

Modality = Literal["fundus", "oct", "other"]
Triage = Literal["urgent", "refer", "retake", "routine"]
Oedema = Literal["none", "non_centre", "centre"]
Scores = Mapping[str, float]

# Fewer pixels than this across the field can't show a haemorrhage, however sharp they look.
SMALLEST_FIELD = 128
# The referral threshold is low, to miss little. Noise on a poor image can reach it, so there we ask for more.
SEEN_DESPITE_POOR_IMAGE = 0.7
SURE_OF_SIDE = 0.95
# A good photograph shows the macula and the disc unless the gate thinks not. A poor one shows only what it is sure of.
SHOWN_IN_GOOD_IMAGE = 0.3
SHOWN_IN_POOR_IMAGE = 0.8
# B-scans are so alike that the gate is all but certain of real ones. Less is some other layered picture.
SURE_OF_OCT = 0.9
# On `val`, bfloat16 moves the odds of a stage by less than this factor 99 times in 100.
ROUNDING_ODDS = 1.16
# Any other class of scan but `normal` refers.
URGENT_SCANS = ("cnv",)
# The phone applies the same rules, and takes their numbers from here.
LIMITS = {
    "smallest_field": SMALLEST_FIELD,
    "seen_despite_poor_image": SEEN_DESPITE_POOR_IMAGE,
    "sure_of_side": SURE_OF_SIDE,
    "shown_in_good_image": SHOWN_IN_GOOD_IMAGE,
    "shown_in_poor_image": SHOWN_IN_POOR_IMAGE,
    "sure_of_oct": SURE_OF_OCT,
}

ADVICE = {
    "blurred": translatable("The image is blurred or hazy. Clean the lens, refocus and hold still."),
    "dark": translatable("The image is too dark. Dim the room, let the pupil widen and centre the light on it."),
    "glare": translatable("Glare hides the retina. Lower the light, or change the distance or angle a little."),
    "off_centre": translatable("The disc and macula are not both in view. Ask the person to look at the target."),
    "small": translatable("The retina is too small in the image. Move closer, or send the full-size file."),
    "no_retina": translatable(
        "No retina shows in this picture. Check that it is the right file and that the light was on."
    ),
    "unfamiliar": translatable("The model is unsure of this scan, or knows none like it. A person must read it."),
}


@dataclass(frozen=True)
class Quality:
    """Holds the gate's verdict: what the picture shows, what is wrong with it, and which eye it seems to be."""

    modality: Modality
    p_gradable: float
    fault: str | None
    looks_like: Side | None = None
    # The parts of the retina that are in view and clear.
    shows: tuple[str, ...] = ()

    @property
    def gradable(self) -> bool:
        return self.fault is None


@dataclass(frozen=True)
class Disease:
    """Holds the grading model's verdict. It is `doubtful` when referable by probability but not by stage."""

    grade: int
    p_any: float
    p_referable: float
    referable: bool
    oedema: Oedema | None = None
    findings: list[str] = field(default_factory=list)
    doubtful: bool = False


@dataclass(frozen=True)
class ScanClass:
    """Holds the scan classifier's verdict, and the index of the slice that decided it."""

    oct_label: str
    oct_probability: float
    oct_slice: int
    doubtful: bool


def judge_quality(scores: Scores, thresholds: Scores, field_width: int) -> Quality:
    """Decides from the gate's scores what a picture shows, and whether it can be graded."""
    if scores["fundus"] >= 0.5:
        return _judge_fundus(scores, thresholds, field_width)
    if scores["oct"] >= SURE_OF_OCT:
        return Quality("oct", 0.0, "unfamiliar")
    return Quality("other", 0.0, "no_retina")


def _judge_fundus(scores: Scores, thresholds: Scores, field_width: int) -> Quality:
    if field_width < SMALLEST_FIELD:
        return Quality("fundus", 0.0, "small")
    p_gradable = scores["gradable"] * scores["fundus"]
    if p_gradable < thresholds["gradable"]:
        return Quality(
            "fundus", p_gradable, max(FAULTS, key=scores.__getitem__), None, _shown(scores, SHOWN_IN_POOR_IMAGE)
        )
    return Quality("fundus", p_gradable, None, _side(scores["left_eye"]), _shown(scores, SHOWN_IN_GOOD_IMAGE))


def _shown(scores: Scores, least: float) -> tuple[str, ...]:
    return tuple(part for part in PARTS if scores.get(part, scores["gradable"]) >= least)


def _side(p_left: float) -> Side | None:
    if p_left > SURE_OF_SIDE:
        return "left"
    if p_left < 1 - SURE_OF_SIDE:
        return "right"
    return None


def judge_disease(scores: Scores, thresholds: Scores) -> Disease:
    """Decides the stage, oedema and other findings from a grading model's scores.

    An output without a threshold was not shown to be good enough, and is not reported.
    """

    def reached(name: str) -> bool:
        return name in thresholds and scores[name] >= thresholds[name]

    expected_stage = sum(scores.get(name, 0) for name in STAGE_OUTPUTS)
    grade = sum(expected_stage >= thresholds[cut] for cut in STAGE_CUTS if cut in thresholds)
    # A model that knows only "any retinopathy" must refer all of it.
    p_referable = scores.get("referable", scores["any"])
    referable = p_referable >= thresholds["refer"] or grade >= REFERABLE
    oedema: Oedema | None = None
    if reached("oedema"):
        oedema = "centre" if reached("centre_oedema") else "non_centre"
    elif "oedema" in thresholds:
        oedema = "none"
    findings = [name for name in FINDINGS if reached(name)]
    doubtful = referable and grade < REFERABLE
    return Disease(grade, scores["any"], p_referable, referable, oedema, findings, doubtful)


def triage(quality: Quality, disease: Disease | None) -> Triage:
    """Decides a photograph's triage. A poor image is never routine, but clear disease in one still counts."""
    if disease is None or (not quality.gradable and disease.p_referable < SEEN_DESPITE_POOR_IMAGE):
        return "retake"
    if disease.grade == PROLIFERATIVE or disease.oedema == "centre":
        return "urgent"
    if disease.referable or disease.oedema == "non_centre" or disease.findings:
        return "refer"
    return "routine" if quality.gradable else "retake"


def is_close_call(quality: Quality, scores: Scores, thresholds: Scores) -> bool:
    """Tells whether rounding in the network could have decided the triage."""

    def triage_at(odds: float) -> Triage:
        moved = {name: odds * chance / (1 - chance + odds * chance) for name, chance in scores.items()}
        return triage(quality, judge_disease(moved, thresholds))

    return triage_at(ROUNDING_ODDS) != triage_at(1 / ROUNDING_ODDS)


def judge_scans(slices: Sequence[Scores], thresholds: Scores) -> ScanClass:
    """Classifies a volume by its worst slice: first as normal or not, then by disease.

    A normal volume is left in doubt if any slice is unlike the training scans.
    """
    index = min(range(len(slices)), key=lambda at: slices[at]["normal"])
    worst = slices[index]
    diseases = [name for name in worst if name not in {"normal", "familiar"}]
    label = "normal" if worst["normal"] >= 0.5 else max(diseases, key=worst.__getitem__)
    counted = slices if label == "normal" else [worst]
    unfamiliar = any(scores["familiar"] < thresholds["familiar"] for scores in counted)
    return ScanClass(label, worst[label], index, unfamiliar or 0.5 <= worst["normal"] < thresholds["normal"])


def triage_scan(scan: ScanClass) -> Triage:
    if scan.oct_label == "normal":
        return "retake" if scan.doubtful else "routine"
    return "urgent" if scan.oct_label in URGENT_SCANS else "refer"
