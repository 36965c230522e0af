"""What the viewer shows of a case, to this reader, now."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from okulo.analysis.captures import flags_of, model_result_of, without_failed_attempts
from okulo.analysis.visit_results import whole_verdict_of
from okulo.campaigns.protocols import present_protocol
from okulo.clinical.findings import Lesion
from okulo.clinical.model_results import Modality, ModelResult
from okulo.common.errors import Refusal, RefusedError
from okulo.field.mistakes import objections_to
from okulo.grading.models import FinalGrade, Reading
from okulo.grading.readings import Submission, changed_meanwhile
from okulo.pictures.damage import read_stored
from okulo.pictures.sides import proposed_side
from okulo.pictures.stray_pictures import deletions_from, may_be_covered_again, may_be_deleted
from okulo.screening.models import BOTH_EYES, Capture, Eye, Skip, Visit
from okulo_dashboard.case_history import Entry, Mark, history_of
from okulo_dashboard.grade_form import CaseForm, eye_forms
from okulo_dashboard.model_wording import model_opinion, visit_opinion
from okulo_dashboard.patient_facts import describe_patient, describe_sight


@dataclass(frozen=True)
class Shown:
    """Which parts of the case are on the page."""

    form: bool = False
    model: bool = False
    readings: bool = False
    history: bool = True
    # The reading that the form opens with and will replace: on an amendment, or a second look.
    replaces: Reading | None = None


def read_submission(visit: Visit, data: QueryDict) -> Submission:
    """Reads what the case page sent, or refuses it with words for the reader."""
    form = CaseForm(data)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid, " ".join(str(each) for errors in form.errors.values() for each in errors))
    if form.cleaned_data["revision"] != visit.case.revision:
        raise changed_meanwhile()
    forms = eye_forms(list(visit.captures.all()), present_protocol(visit.campaign).scheme, data)
    if problems := [f"{eye.label}: {errors[0]}" for eye, each in forms.items() for errors in each.errors.values()]:
        raise RefusedError(Refusal.invalid, " ".join(problems))
    return form.submission({eye: each.finding() for eye, each in forms.items()})


def describe(visit: Visit, shown: Shown) -> dict[str, Any]:
    """Gives the context for `case_body.html`, apart from what depends on who the reader is."""
    return _CasePage(visit, shown).context()


class _CasePage:
    """A case's rows, loaded once for all the parts of its page."""

    def __init__(self, visit: Visit, shown: Shown) -> None:
        self.visit = visit
        self.shown = shown
        self.captures = _captures_of(visit)
        self.retaken = set(self.captures) - set(without_failed_attempts(self.captures))
        earlier = shown.replaces.findings() if shown.replaces else None
        self.forms = eye_forms(self.captures, present_protocol(visit.campaign).scheme, earlier=earlier)
        readings = visit.readings.select_related("reader", "final", "amendment").prefetch_related("eyes")
        self.history = history_of(readings) if shown.readings else []
        self.unamended = [each for each in self.history if not hasattr(each.reading, "amendment")]
        self.objections = objections_to(visit)
        self.previous = _previous_grade(visit) if shown.history else None

    def context(self) -> dict[str, Any]:
        own_remarks = self.shown.replaces.unseal_json("remarks") if self.shown.replaces else {}
        has_no_sides = list(self.forms) == [Eye.UNKNOWN]
        eyes = [eye for eye in Eye if eye in self.forms or (eye in BOTH_EYES and not has_no_sides)]
        return {
            "visit": self.visit,
            "shown": self.shown,
            "patient": describe_patient(self.visit),
            "eyes": [self._eye(eye) for eye in eyes],
            "sides": BOTH_EYES,
            "objections": self.objections,
            "deletions": deletions_from(self.visit),
            "revision": self.visit.case.revision,
            "seen": len(self.history) if self.shown.readings else "",
            "history": self.history,
            "previous": self.previous,
            "own_note": own_remarks.get("note", ""),
            "own_marks": json.dumps(own_remarks.get("marks", [])),
            "visit_opinion": visit_opinion(whole_verdict_of(self.visit, self.captures)) if self.shown.model else "",
            "has_lesions": self.shown.model and any(hasattr(each, "lesion_map") for each in self.captures),
        }

    def _eye(self, eye: Eye) -> dict[str, Any]:
        visit = self.visit
        captures = [each for each in self.captures if each.eye == eye]
        captures.sort(key=lambda each: (each in self.retaken, _poorness(each)))
        standing = [each.reading for each in self.unamended if each.reading.revision == visit.case.revision]
        panel: dict[str, Any] = {
            "eye": eye,
            "sight": describe_sight(visit, eye),
            "absent": eye in visit.absent_eyes,
            "skipped": Skip(visit.skipped_eyes[eye]).label if eye in visit.skipped_eyes else "",
            "photographs": [self._photograph(each) for each in captures],
            "form": self.forms.get(eye) if self.shown.form else None,
            "may_be_scanned": any(map(_may_be_a_scan, captures)),
            "grades": [grade for reading in standing for grade in reading.eyes.all() if grade.eye == eye],
        }
        if self.previous:
            earlier = self.previous.visit.captures.exclude(image="").filter(eye=eye, slices=0, covered=False)
            panel["earlier_images"] = list(earlier)
            panel["earlier_grade"] = self.previous.reading.eyes.filter(eye=eye).first()
        return panel

    def _photograph(self, capture: Capture) -> dict[str, Any]:
        result = model_result_of(capture) if self.shown.model else None
        has_lesions = self.shown.model and hasattr(capture, "lesion_map")
        lesions = capture.lesion_map.lesion_result if has_lesions else None
        # The reader's own marks are drawn by the form, where she can change them.
        marks = _marks_on(capture, [each for each in self.unamended if each.reading != self.shown.replaces])
        pins = [{"number": mark.number, "x": mark.x, "y": mark.y, "slice": mark.slice} for mark in marks]
        return {
            "capture": capture,
            "retaken": capture in self.retaken,
            "flags": flags_of(capture),
            "objection": self.objections.get(str(capture.id)),
            "deletable": may_be_deleted(capture),
            "coverable": may_be_covered_again(capture),
            "proposed_side": proposed_side(capture),
            "result": result,
            "opinion": model_opinion(result),
            "first_slice": _first_slice(capture, result, _marks_on(capture, self.unamended)),
            "lesions": lesions,
            "lesion_counts": [(Lesion(kind), counts) for kind, counts in lesions.counts.items()] if lesions else [],
            "landmarks": json.dumps(lesions.landmarks if lesions else {}),
            "marks": marks,
            "pins": json.dumps(pins),
        }


def _captures_of(visit: Visit) -> list[Capture]:
    with_results = visit.captures.select_related("result", "lesion_map", "page_of")
    captures = list(with_results.defer("result__sealed_heat_map", "lesion_map__sealed_layers"))
    for capture in captures:
        # The file may have been put back since.
        if capture.image_damage:
            read_stored(capture, "image")
    return captures


def _previous_grade(visit: Visit) -> FinalGrade | None:
    earlier = FinalGrade.objects.filter(visit__person=visit.person_id, visit__captured_at__lt=visit.captured_at)
    return earlier.filter(latest=True).select_related("visit", "reading__visit").order_by("visit__captured_at").last()


def _marks_on(capture: Capture, entries: Sequence[Entry]) -> list[Mark]:
    return [mark for entry in entries for mark in entry.marks if mark.capture == str(capture.id)]


def _may_be_a_scan(capture: Capture) -> bool:
    result = model_result_of(capture)
    return result is None or result.modality != Modality.FUNDUS


def _poorness(capture: Capture) -> float:
    """Puts the best of several poor attempts first, and leaves good photographs in the order they were taken."""
    result = model_result_of(capture)
    return 2 - result.p_gradable if result and result.fault else 0


def _first_slice(capture: Capture, result: ModelResult | None, marks: Sequence[Mark]) -> int:
    """Picks the slice that a volume opens on: one that a reader marked, or else the model's worst, or the middle."""
    for mark in marks:
        if mark.slice is not None and mark.slice < capture.slices:
            return mark.slice
    return result.scan.slice if result and result.scan else capture.slices // 2
