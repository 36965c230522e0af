"""The whole pipeline for one photograph: decode, find the field, gate, enhance, grade."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from okulo_worker.vision import verdict
from okulo_worker.vision.bundle import Bundle
from okulo_worker.vision.decode import decode
from okulo_worker.vision.field import Field, find_field
from okulo_worker.vision.manifest import DEFAULT_GRADER
from okulo_worker.vision.photo import Photo, Pixels


@dataclass(frozen=True)
class Analysis:
    quality: verdict.Quality
    disease: verdict.Disease | None
    bundle: str
    scores: dict[str, float]
    heat_map: Pixels | None = None

    @property
    def triage(self) -> verdict.Triage:
        return verdict.triage(self.quality, self.disease)

    def summary(self) -> dict[str, Any]:
        """The result as the command line prints it and the server stores it."""
        return {
            "modality": self.quality.modality,
            "gradable": self.quality.gradable,
            "p_gradable": self.quality.p_gradable,
            "fault": self.quality.fault,
            "advice": verdict.ADVICE.get(self.quality.fault or ""),
            "looks_like": self.quality.looks_like,
            "triage": self.triage,
            **(asdict(self.disease) if self.disease else {}),
            "bundle": self.bundle,
        }


class Analyser:
    def __init__(self, gate: Bundle, grader: Bundle) -> None:
        # Throughput comes from one image a core, which scales better than threads within an image.
        cv2.setNumThreads(1)
        self.gate, self.grader = gate, grader

    def analyse_bytes(self, data: bytes) -> Analysis:
        size = self.grader.manifest.size
        photo = decode(data, at_least=size)
        field = find_field(photo.rgb)
        # A small field in a large frame needs more of the file's pixels.
        if photo.reduced and (width := field.width_in(photo.rgb)) < 0.8 * size:
            photo = decode(data, at_least=min(photo.rgb.shape[:2]) * size // width)
        return self.analyse(photo, field)

    def analyse(self, photo: Photo, field: Field) -> Analysis:
        scores = self.gate.predict(photo.rgb, field).probabilities
        quality = verdict.judge_quality(scores, self.gate.manifest.thresholds, field.width_in(photo.rgb))
        quality = replace(quality, looks_like=photo.eye or quality.looks_like)
        bundle = f"{self.grader.id}+{self.gate.id}"
        if quality.modality != "fundus":
            return Analysis(quality, None, bundle, scores)
        prediction = self.grader.predict(photo.rgb, field)
        disease = verdict.judge_disease(prediction.probabilities, self.grader.manifest.thresholds)
        evidence = (prediction.evidence - np.median(prediction.evidence)).clip(0)
        # Scaled by the verdict, so that a healthy eye's map is cold and not just its warmest part.
        heat = evidence / max(evidence.max(), 1e-6) * disease.p_any * 255
        return Analysis(quality, disease, bundle, scores | prediction.probabilities, heat.astype(np.uint8))


@cache
def shared_analyser(grader: str = DEFAULT_GRADER) -> Analyser:
    return Analyser(Bundle.named("gate", "gate"), Bundle.named(grader, "grader"))
