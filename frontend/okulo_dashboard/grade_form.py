import math
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from okulo.clinical.findings import EyeFinding, Findings, Lesion, Oedema, OtherFinding, Scan, Stage
from okulo.grading.readings import Submission

MOST_MARKS = 50
LONGEST_MARK_NOTE = 200
LONGEST_READING_SECONDS = 3600


class EyeForm(forms.Form):
    """No stage is ever preselected, so a skipped eye can't be saved as healthy."""

    stage = forms.TypedChoiceField(choices=Stage.choices, coerce=int, empty_value=None, required=False)
    oedema = forms.ChoiceField(choices=Oedema.choices, required=False)
    ungradable = forms.BooleanField(required=False)
    laser = forms.BooleanField(required=False)
    scan = forms.ChoiceField(choices=Scan.choices, required=False)
    lesions = forms.MultipleChoiceField(choices=Lesion.choices, required=False)
    others = forms.MultipleChoiceField(choices=OtherFinding.choices, required=False)

    def __init__(self, *arguments: Any, photographed: bool, **options: Any) -> None:  # noqa: ANN401
        super().__init__(*arguments, **options)
        self.photographed = photographed

    @staticmethod
    def initial_from(finding: EyeFinding | None) -> dict[str, object]:
        return vars(finding) | {"ungradable": not finding.gradable} if finding else {}

    def finding(self) -> EyeFinding:
        given = self.cleaned_data
        rest = {name: given[name] for name in ("stage", "oedema", "scan", "others", "lesions", "laser")}
        return EyeFinding(
            gradable=self.photographed and not given["ungradable"], photographed=self.photographed, **rest
        )


class CaseForm(forms.Form):
    revision = forms.IntegerField()
    seen = forms.IntegerField(required=False)
    seconds = forms.IntegerField(min_value=0, required=False)
    note = forms.CharField(max_length=2000, required=False)
    reason = forms.CharField(max_length=500, required=False)
    marks = forms.JSONField(required=False)
    confirmed = forms.BooleanField(required=False)

    def clean_marks(self) -> list[dict[str, object]]:
        try:
            marks = [
                {
                    "capture": str(each["capture"])[:36],
                    "x": float(each["x"]),
                    "y": float(each["y"]),
                    "note": str(each["note"]),
                }
                for each in self.cleaned_data["marks"] or []
            ]
        except (TypeError, KeyError, ValueError, OverflowError) as error:
            raise forms.ValidationError(_("The request is not valid.")) from error
        if len(marks) > MOST_MARKS or not all(map(_is_sound, marks)):
            raise forms.ValidationError(_("A case can have 50 marks, each with a note of 200 letters."))
        return marks

    def submission(self, findings: Findings) -> Submission:
        given = self.cleaned_data
        seconds = given["seconds"] and min(given["seconds"], LONGEST_READING_SECONDS)
        remarks = {name: given[name] for name in ("note", "reason", "marks")}
        return Submission(given["revision"], findings, given["seen"], seconds, remarks, given["confirmed"])


def _is_sound(mark: dict[str, Any]) -> bool:
    return math.isfinite(mark["x"] + mark["y"]) and len(mark["note"]) <= LONGEST_MARK_NOTE
