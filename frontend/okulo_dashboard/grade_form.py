"""The fields of the case page. Whether a grade is sound is for `clinical.grade_checks` to say."""

import math
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.clinical.findings import EyeFinding, Findings, Lesion, OtherFinding, Scan
from okulo.clinical.grade_checks import stage_implied
from okulo.clinical.schemes.scheme import Level, Scheme
from okulo.grading.readings import Submission
from okulo.screening.models import Capture, Eye

MOST_MARKS = 50
LONGEST_NOTE = 10_000
LONGEST_READING_SECONDS = 3600
TOO_LONG = gettext_lazy("A note can have 10,000 characters. Shorten it, then save again.")


class EyeForm(forms.Form):
    """One eye's grade, in the campaign's scheme. It opens with no stage, so a skipped eye can't be saved as healthy."""

    ungradable = forms.BooleanField(required=False)
    laser = forms.BooleanField(required=False)
    scan = forms.ChoiceField(choices=Scan.choices, required=False)
    lesions = forms.MultipleChoiceField(choices=Lesion.choices, required=False)
    others = forms.MultipleChoiceField(choices=OtherFinding.choices, required=False)

    def __init__(
        self, data: QueryDict | None, eye: Eye, scheme: Scheme, earlier: EyeFinding | None, *, photographed: bool
    ) -> None:
        super().__init__(data, prefix=eye, initial=_initial(earlier, scheme))
        self.photographed = photographed
        self.implied_stages = {lesion: stage_implied(lesion, scheme).value for lesion in Lesion}
        stages = [(level.stored_as.value, _with_key(place, level)) for place, level in enumerate(scheme.retinopathy)]
        maculas = [(level.stored_as.value, level.label) for level in scheme.macula]
        self.fields["stage"] = forms.TypedChoiceField(choices=stages, coerce=int, empty_value=None, required=False)
        self.fields["oedema"] = forms.ChoiceField(choices=maculas, required=False)

    def finding(self) -> EyeFinding:
        """Gives what the reader said of the eye. Call it on a valid form."""
        given = dict(self.cleaned_data)
        is_ungradable = given.pop("ungradable")
        return EyeFinding(gradable=self.photographed and not is_ungradable, photographed=self.photographed, **given)


def _with_key(place: int, level: Level) -> str:
    """Labels a level with the digit that gives it, unless its name has that digit already, as R2 does."""
    return level.label if str(place) in level.label else f"{place} {level.label}"


def _initial(earlier: EyeFinding | None, scheme: Scheme) -> dict[str, Any]:
    """Puts an earlier grade in the terms of this scheme, which may not be the one that it was given in."""
    if earlier is None:
        return {"oedema": scheme.macula[0].stored_as}
    return vars(earlier) | {
        "ungradable": not earlier.gradable,
        "stage": None if earlier.stage is None else scheme.retinopathy_level(earlier.stage).stored_as,
        "oedema": scheme.macula_level(earlier.oedema).stored_as,
    }


def eye_forms(
    captures: Sequence[Capture], scheme: Scheme, data: QueryDict | None = None, earlier: Findings | None = None
) -> dict[Eye, EyeForm]:
    """Makes a form for each eye that has a picture."""
    pictured = {capture.eye for capture in captures}
    photographed = {capture.eye for capture in captures if not capture.slices}
    return {
        eye: EyeForm(data, eye, scheme, (earlier or {}).get(eye), photographed=eye in photographed)
        for eye in Eye
        if eye in pictured
    }


class CaseForm(forms.Form):
    """All that a reader sends apart from the eyes' grades."""

    revision = forms.IntegerField()
    seen = forms.IntegerField(required=False)
    seconds = forms.IntegerField(min_value=0, required=False)
    note = forms.CharField(max_length=LONGEST_NOTE, required=False, error_messages={"max_length": TOO_LONG})
    reason = forms.CharField(max_length=LONGEST_NOTE, required=False, error_messages={"max_length": TOO_LONG})
    marks = forms.JSONField(required=False)
    confirmed = forms.BooleanField(required=False)

    def clean_marks(self) -> list[dict[str, Any]]:
        try:
            marks = [_read_mark(each) for each in self.cleaned_data["marks"] or []]
        except (TypeError, KeyError, ValueError, OverflowError) as error:
            raise forms.ValidationError(_("The request is not valid.")) from error
        if len(marks) > MOST_MARKS:
            raise forms.ValidationError(_("A case can have 50 marks. Remove some, then save again."))
        if any(len(mark["note"]) > LONGEST_NOTE for mark in marks):
            raise forms.ValidationError(TOO_LONG)
        return marks

    def submission(self, findings: Findings) -> Submission:
        """Joins these fields to the eyes' grades. Call it on a valid form."""
        given = self.cleaned_data
        seconds = None if given["seconds"] is None else min(given["seconds"], LONGEST_READING_SECONDS)
        remarks = {name: given[name] for name in ("note", "reason", "marks")}
        return Submission(given["revision"], findings, given["seen"], seconds, remarks, given["confirmed"])


def _read_mark(given: dict[str, Any]) -> dict[str, Any]:
    x = float(given["x"])
    y = float(given["y"])
    if not math.isfinite(x + y):
        raise ValueError(x + y)
    mark = {"capture": str(given["capture"])[:36], "x": x, "y": y, "note": str(given["note"])}
    if given.get("slice") is not None:
        mark["slice"] = max(int(given["slice"]), 0)
    return mark
