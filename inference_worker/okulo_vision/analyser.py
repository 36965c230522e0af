"""Runs the whole pipeline on one image: decode, find the field, gate, then grade a photograph or classify a scan."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any, get_args

import cv2
import numpy as np

from okulo_vision import verdict
from okulo_vision.bundle import Bundle, Prediction
from okulo_vision.decode import ImageFile, open_image
from okulo_vision.field import Field, find_field
from okulo_vision.heap import keep_freed_memory
from okulo_vision.manifest import DEFAULT_MODEL, pipeline_id
from okulo_vision.photo import Photo, Pixels, Side
from okulo_vision.scan import prepare_scan

# A file that was decoded small is decoded again if its field is narrower than this share of the model's input.
LEAST_FIELD_SHARE = 0.8


@dataclass(frozen=True)
class Analysis:
    """Holds all that the models made of one photograph, or of one stack of OCT scans."""

    quality: verdict.Quality
    disease: verdict.Disease | None
    bundle: str
    scores: dict[str, float]
    heat_map: Pixels | None = None
    scan: verdict.ScanClass | None = None
    field: Field | None = None
    # The pages of the file that this covers, from 0, and how many the file has.
    pages: tuple[int, ...] = (0,)
    page_count: int = 1

    @property
    def page(self) -> int:
        """Gives the page that decided the result."""
        return self.pages[self.scan.oct_slice] if self.scan and len(self.pages) > 1 else self.pages[0]

    @property
    def triage(self) -> verdict.Triage:
        return verdict.triage_scan(self.scan) if self.scan else verdict.triage(self.quality, self.disease)

    def summary(self) -> dict[str, Any]:
        """Returns the result as the command line prints it and the server stores it."""
        return {
            "modality": self.quality.modality,
            "gradable": self.quality.gradable,
            "p_gradable": self.quality.p_gradable,
            "fault": self.quality.fault,
            "advice": verdict.ADVICE.get(self.quality.fault or ""),
            "looks_like": self.quality.looks_like,
            "shows": list(self.quality.shows),
            "triage": self.triage,
            **(asdict(self.disease) if self.disease else {}),
            **(asdict(self.scan) if self.scan else {}),
            "bundle": self.bundle,
            "page": self.page,
            "pages": self.page_count,
        }


class Analyser:
    """Analyses images with one gate, one grading model and one scan classifier. Threads may share it."""

    def __init__(self, gate: Bundle, grading_model: Bundle, scan_classifier: str = "oct") -> None:
        # Throughput comes from one image a core, which scales better than threads within an image.
        cv2.setNumThreads(1)
        self.gate = gate
        self.grading_model = grading_model
        self._scan_classifier = scan_classifier
        self.id = pipeline_id(gate.manifest, grading_model.manifest)

    @cached_property
    def scan_classifier(self) -> Bundle:
        return Bundle.named(self._scan_classifier, "oct")

    def analyse_bytes(self, data: bytes) -> Analysis:
        """Analyse a file, and give the result of its most urgent page."""
        return self.analyse_pages(data)[0]

    def analyse_pages(self, data: bytes) -> list[Analysis]:
        """Analyse each photograph in a file, and all its OCT pages together. The most urgent comes first.

        One page that can't be read makes the whole file unreadable, since it may be the one with the disease.
        """
        with open_image(data) as file:
            if file.page_count == 1:
                return [self.analyse(*self._read_page(file, 0))]
            analyses = [replace(each, page_count=file.page_count) for each in self._analyse_stack(file)]
        return sorted(analyses, key=_urgency)

    def _analyse_stack(self, file: ImageFile) -> list[Analysis]:
        pages = []
        shapes = []
        for page in range(file.page_count):
            photo, field = self._read_page(file, page)
            pages.append(replace(self._analyse_photograph(photo, field), pages=(page,)))
            shapes.append(photo.rgb.shape)
        scan_shapes = {shapes[each.page] for each in pages if each.quality.modality == "oct"}
        # The gate is unsure of some slices of a stack. They belong with the rest, and the classifier may know them.
        scan_pages = tuple(
            each.page for each in pages if each.quality.modality != "fundus" and shapes[each.page] in scan_shapes
        )
        analyses = [each for each in pages if each.page not in scan_pages]
        if scan_pages:
            # Decoded again one by one, since a long stack would not fit in memory.
            scans = (file.photo(page).rgb for page in scan_pages)
            analyses.append(replace(classify_scans(self.scan_classifier, scans, photo.eye), pages=scan_pages))
        return analyses

    def _read_page(self, file: ImageFile, page: int) -> tuple[Photo, Field]:
        size = self.grading_model.manifest.size
        photo = file.photo(page, at_least=size)
        field = find_field(photo.rgb)
        # A small field in a large frame needs more of the file's pixels.
        if photo.reduced:
            width = field.width_in(photo.rgb)
            if width < LEAST_FIELD_SHARE * size:
                photo = file.photo(page, at_least=min(photo.rgb.shape[:2]) * size // width)
        return photo, field

    def analyse(self, photo: Photo, field: Field) -> Analysis:
        if photo.scans:
            return classify_scans(self.scan_classifier, photo.scans, photo.eye)
        analysis = self._analyse_photograph(photo, field)
        if analysis.quality.modality == "oct":
            return classify_scans(self.scan_classifier, [photo.rgb], photo.eye)
        return analysis

    def _analyse_photograph(self, photo: Photo, field: Field) -> Analysis:
        """Gate a picture, and grade it if it is a fundus."""
        scores = self.gate.predict(photo.rgb, field).probabilities
        quality = verdict.judge_quality(scores, self.gate.manifest.thresholds, field.width_in(photo.rgb))
        quality = replace(quality, looks_like=photo.eye or quality.looks_like)
        if quality.modality != "fundus":
            return Analysis(quality, None, self.id, scores)
        prediction = self.grading_model.predict(photo.rgb, field)
        thresholds = self.grading_model.manifest.thresholds
        if not self.grading_model.is_exact and verdict.is_close_call(quality, prediction.probabilities, thresholds):
            prediction = self.grading_model.exact.predict(photo.rgb, field)
        disease = verdict.judge_disease(prediction.probabilities, thresholds)
        heat_map = _heat_map(prediction, disease.p_any)
        return Analysis(quality, disease, self.id, scores | prediction.probabilities, heat_map, field=field)


def _urgency(analysis: Analysis) -> tuple[int, float]:
    p_referable = analysis.disease.p_referable if analysis.disease else 0
    return get_args(verdict.Triage).index(analysis.triage), -p_referable


def classify_scans(classifier: Bundle, scans: Iterable[Pixels], eye: Side | None = None) -> Analysis:
    """Classifies the B-scans of a volume, whose worst slice decides the result."""
    manifest = classifier.manifest
    predictions = [classifier.predict_prepared(prepare_scan(scan, manifest.size)) for scan in scans]
    scan = verdict.judge_scans([each.probabilities for each in predictions], manifest.thresholds)
    worst = predictions[scan.oct_slice]
    quality = verdict.Quality("oct", worst.probabilities["familiar"], "unfamiliar" if scan.doubtful else None, eye)
    heat_map = _heat_map(worst, 1 - worst.probabilities["normal"])
    return Analysis(quality, None, classifier.id, worst.probabilities, heat_map, scan)


def _heat_map(prediction: Prediction, p_disease: float) -> Pixels:
    evidence = (prediction.evidence - np.median(prediction.evidence)).clip(0)
    # Scaled by the verdict, so that a healthy eye's map is cold and not just its warmest part.
    return np.asarray(evidence / max(evidence.max(), 1e-6) * p_disease * 255, dtype=np.uint8)


@cache
def shared_analyser(grading_model: str = DEFAULT_MODEL, scan_classifier: str = "oct") -> Analyser:
    """Returns this process's one analyser for these bundles, loading it on first use."""
    keep_freed_memory()
    return Analyser(Bundle.named("gate", "gate"), Bundle.named(grading_model, "grader"), scan_classifier)
