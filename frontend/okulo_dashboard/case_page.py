"""What the viewer shows of a case, to this reader, now."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from okulo.analysis.captures import flags_of, without_failed_attempts
from okulo.clinical.findings import STAGE_IMPLIED, Findings, Lesion, OtherFinding, Stage
from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.grading.models import FinalGrade, Reading
from okulo.grading.readings import Submission
from okulo.pictures.damage import read_stored
from okulo.pictures.stray_pictures import may_be_deleted
from okulo.screening.context import context_facts
from okulo.screening.models import BOTH_EYES, Capture, Eye, Skip, Visit
from okulo_dashboard.grade_form import CaseForm, EyeForm

SCAN_CLASSES = {
    "normal": translatable("Normal"),
    "dme": translatable("Macular oedema"),
    "cnv": translatable("Neovascularisation"),
    "drusen": translatable("Drusen"),
}


@dataclass(frozen=True)
class Shown:
    """Which parts of the case are on the page."""

    form: bool = False
    model: bool = False
    readings: bool = False
    history: bool = True
    amending: Reading | None = None


def captures_of(visit: Visit) -> list[Capture]:
    return list(
        visit.captures.select_related("result", "lesion_map", "page_of").defer(
            "result__sealed_heat_map", "lesion_map__sealed_layers"
        )
    )


def eye_forms(
    captures: Sequence[Capture], data: QueryDict | None = None, initial: Findings | None = None
) -> dict[Eye, EyeForm]:
    return {
        eye: EyeForm(
            data,
            prefix=eye,
            photographed=any(not each.slices for each in own),
            initial=EyeForm.initial_from((initial or {}).get(eye)),
        )
        for eye in Eye
        if (own := [each for each in captures if each.eye == eye])
    }


def read_submission(visit: Visit, data: QueryDict) -> Submission:
    form, forms = CaseForm(data), eye_forms(captures_of(visit), data)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid, " ".join(str(each) for errors in form.errors.values() for each in errors))
    if form.cleaned_data["revision"] != visit.case.revision:
        raise RefusedError(Refusal.stale, _("This visit changed while you had it open. Look again, then save."))
    if problems := [f"{eye.label}: {errors[0]}" for eye, each in forms.items() for errors in each.errors.values()]:
        raise RefusedError(Refusal.invalid, " ".join(problems))
    return form.submission({eye: each.finding() for eye, each in forms.items()})


def describe(visit: Visit, shown: Shown) -> dict[str, Any]:
    captures = captures_of(visit)
    for capture in captures:
        # The file may have been put back since.
        if capture.image_damage:
            read_stored(capture, "image")
    forms = eye_forms(captures, initial=shown.amending.findings() if shown.amending else None)
    everything = list(visit.readings.select_related("reader", "final", "amendment").prefetch_related("eyes"))
    readings = [(each, each.unseal_json("remarks")) for each in everything] if shown.readings else []
    own_remarks = shown.amending.unseal_json("remarks") if shown.amending else {}
    previous = _previous(visit) if shown.history else None
    earlier_images = list(previous.visit.captures.exclude(image="").filter(slices=0, covered=False)) if previous else []
    failed = set(captures) - set(without_failed_attempts(captures))
    eyes = [
        {
            "eye": eye,
            "absent": eye in visit.absent_eyes,
            "skipped": eye in visit.skipped_eyes and Skip(visit.skipped_eyes[eye]).label,
            "photographs": [
                _photograph(each, shown, readings) | {"retaken": each in failed}
                for each in sorted(captures, key=lambda each: (each in failed, _poorness(each)))
                if each.eye == eye
            ],
            "form": forms.get(eye) if shown.form else None,
            "may_be_scanned": any(each.eye == eye and _summary(each).get("modality") != "fundus" for each in captures),
            "grades": [
                (reading, grade)
                for reading, _remarks in readings
                for grade in reading.eyes.all()
                if grade.eye == eye and reading.revision == visit.case.revision and not hasattr(reading, "amendment")
            ],
            "earlier_images": [each for each in earlier_images if each.eye == eye],
            "earlier_grade": previous and next((each for each in previous.reading.eyes.all() if each.eye == eye), None),
        }
        for eye in Eye
        if eye in forms or (eye in BOTH_EYES and list(forms) != [Eye.UNKNOWN])
    ]
    return {
        "visit": visit,
        "shown": shown,
        "eyes": eyes,
        "sides": BOTH_EYES,
        "facts": context_facts(visit),
        "seen": len(readings) if shown.readings else "",
        "readings": readings,
        "previous": previous,
        "own_note": own_remarks.get("note", ""),
        "own_marks": json.dumps(own_remarks.get("marks", [])),
        "has_lesions": shown.model and any(hasattr(each, "lesion_map") for each in captures),
        "lesion_stages": [(lesion, stage.value) for lesion, stage in STAGE_IMPLIED.items()],
    }


def _previous(visit: Visit) -> FinalGrade | None:
    earlier = FinalGrade.objects.filter(visit__person=visit.person_id, visit__captured_at__lt=visit.captured_at)
    return earlier.filter(latest=True).select_related("visit", "reading").order_by("visit__captured_at").last()


def _summary(capture: Capture) -> Mapping[str, Any]:
    return dict(capture.result.summary) if hasattr(capture, "result") else {}


def _poorness(capture: Capture) -> float:
    """Puts the best of several poor attempts first, and leaves good photographs in the order they were taken."""
    summary = _summary(capture)
    return float(2 - summary["p_gradable"]) if summary.get("fault") else 0


def _photograph(
    capture: Capture, shown: Shown, readings: Sequence[tuple[Reading, Mapping[str, Any]]]
) -> dict[str, Any]:
    summary = _summary(capture) if shown.model else {}
    lesions = capture.lesion_map.summary if shown.model and hasattr(capture, "lesion_map") else None
    marks = [
        mark | {"by": str(reading.reader)}
        for reading, remarks in readings
        for mark in remarks.get("marks", ())
        if mark["capture"] == str(capture.id) and reading != shown.amending and not hasattr(reading, "amendment")
    ]
    return {
        "capture": capture,
        "flags": flags_of(capture),
        "deletable": may_be_deleted(capture),
        "opinion": model_opinion(summary),
        "bundle": summary.get("bundle"),
        "has_heat_map": "grade" in summary or "oct_label" in summary,
        "slice": summary.get("oct_slice", capture.slices // 2),
        "lesions": lesions
        and lesions | {"rows": [(Lesion(kind), counts) for kind, counts in lesions["counts"].items()]},
        "landmarks": json.dumps(lesions["landmarks"] if lesions else {}),
        "marks": json.dumps(marks),
    }


def model_opinion(summary: Mapping[str, Any]) -> str:
    if label := summary.get("oct_label"):
        name = _(SCAN_CLASSES[label]) if label in SCAN_CLASSES else label.capitalize()
        if summary["triage"] == "retake":
            return _("Uncertain")
        return " · ".join([name, f"{summary['oct_probability']:.0%}", *[_("In doubt")] * summary["doubtful"]])
    if "grade" not in summary:
        return ""
    if summary["triage"] == "retake":
        return _("Too poor to judge")
    parts = [Stage(summary["grade"]).label, _("%(chance)s referable") % {"chance": f"{summary['p_referable']:.0%}"}]
    parts += [_("In doubt")] * summary["doubtful"] + [_("Suspected macular oedema")] * (
        summary["oedema"] in {"centre", "non_centre"}
    )
    return " · ".join(map(str, [*parts, *(OtherFinding(name).label for name in summary["findings"])]))
