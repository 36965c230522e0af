"""What the model made of one picture, as types. It is stored, and printed, as the JSON that `from_summary` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from okulo.clinical.findings import EyeFinding, Scan, Stage
from okulo_vision.outputs import LASER

# The probability from which the model counts as confident of referable disease.
CONFIDENT = 0.9
# Any other class of scan is another condition to refer.
SCAN_FINDINGS = {"normal": Scan.NORMAL, "dme": Scan.NON_CENTRE, "cnv": Scan.NEW_VESSELS}


class Triage(StrEnum):
    """What the model would do about a picture, most pressing first."""

    URGENT = "urgent"
    REFER = "refer"
    RETAKE = "retake"
    ROUTINE = "routine"


class Modality(StrEnum):
    """What kind of picture the model took it for."""

    FUNDUS = "fundus"
    OCT = "oct"
    OTHER = "other"


@dataclass(frozen=True)
class PhotographResult:
    """The disease that the model sees in a photograph of a retina."""

    stage: Stage
    p_referable: float
    referable: bool
    # Empty where the model was not shown to be good enough to say.
    oedema: str = ""
    others: Sequence[str] = ()
    laser: bool = False

    @classmethod
    def of(
        cls, grade: int, p_referable: float, oedema: str | None, findings: Sequence[str], *, referable: bool
    ) -> Self:
        """Reads the model's own words, in which laser scars are one more finding."""
        others = tuple(name for name in findings if name != LASER)
        return cls(Stage(grade), p_referable, referable, oedema or "", others, laser=LASER in findings)


@dataclass(frozen=True)
class ScanResult:
    """The class that the model gives an OCT volume, and the slice that shows it best."""

    label: str
    probability: float
    slice: int


@dataclass(frozen=True)
class ModelResult:
    """The model's result for one capture, or for an eye's photographs. A failed analysis has only a triage."""

    triage: Triage
    modality: Modality | None = None
    gradable: bool = False
    p_gradable: float = 0.0
    fault: str = ""
    advice: str = ""
    # The side of the eye, where the model is sure of it.
    looks_like: str = ""
    doubtful: bool = False
    bundle: str = ""
    photograph: PhotographResult | None = None
    scan: ScanResult | None = None

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Self:
        """Reads what `okulo_vision.analyser.Analysis.summary` gives, or what a failed analysis stores."""
        return cls(
            triage=Triage(summary["triage"]),
            modality=Modality(summary["modality"]) if "modality" in summary else None,
            gradable=summary.get("gradable", False),
            p_gradable=summary.get("p_gradable", 0.0),
            fault=summary.get("fault") or "",
            advice=summary.get("advice") or "",
            looks_like=summary.get("looks_like") or "",
            doubtful=summary.get("doubtful", False),
            bundle=summary.get("bundle", ""),
            photograph=_photograph_in(summary),
            scan=_scan_in(summary),
        )

    @property
    def would_refer(self) -> bool:
        return self.triage in {Triage.URGENT, Triage.REFER}

    @property
    def is_sight_threatening(self) -> bool:
        is_severe = self.photograph is not None and self.photograph.stage >= Stage.SEVERE
        return self.triage == Triage.URGENT or (self.triage == Triage.REFER and is_severe)

    @property
    def is_confident_of_disease(self) -> bool:
        """Whether a reader who finds less than the model should look again."""
        if self.is_sight_threatening:
            return True
        if self.triage != Triage.REFER or self.doubtful:
            return False
        if self.scan:
            return self.scan.probability >= CONFIDENT
        return self.photograph is not None and self.photograph.p_referable >= CONFIDENT

    def as_finding(self) -> EyeFinding:
        """Puts the result as a reader would, so that a protocol's rules can be applied to it."""
        if self.scan:
            scan = SCAN_FINDINGS.get(self.scan.label, Scan.OTHER)
            return EyeFinding(gradable=False, stage=None, scan=scan, photographed=False)
        if self.photograph:
            seen = self.photograph
            return EyeFinding(self.gradable, seen.stage, seen.oedema, others=seen.others, laser=seen.laser)
        return EyeFinding(gradable=False, stage=None)


def _photograph_in(summary: Mapping[str, Any]) -> PhotographResult | None:
    if "grade" not in summary:
        return None
    return PhotographResult.of(
        summary["grade"], summary["p_referable"], summary["oedema"], summary["findings"], referable=summary["referable"]
    )


def _scan_in(summary: Mapping[str, Any]) -> ScanResult | None:
    if "oct_label" not in summary:
        return None
    return ScanResult(summary["oct_label"], summary["oct_probability"], summary["oct_slice"])


@dataclass(frozen=True)
class LesionResult:
    """What the lesion map of a photograph shows."""

    # By kind of lesion, the number in each quadrant.
    counts: Mapping[str, Sequence[int]]
    # The disc and the fovea, as shares of the picture's width and height.
    landmarks: Mapping[str, Sequence[float]]
    # From the fovea to the nearest hard exudate, in disc diameters.
    exudate_to_fovea: float | None
