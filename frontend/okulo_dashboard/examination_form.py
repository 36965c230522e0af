"""The fields in which a hospital reports on one eye. Whether a report is sound is for `clinical.checks` to say."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from okulo.clinical.context import ACUITIES
from okulo.clinical.examinations import ExaminedEye, Treatment
from okulo.clinical.findings import EyeFinding, OtherFinding
from okulo.clinical.schemes.scheme import Scheme
from okulo.screening.models import Eye

NOT_STATED = ("", "—")
UNSEEN = "unseen"


class ExaminedEyeForm(forms.Form):
    """One eye, in the campaign's scheme. It opens blank, so that a skipped eye can't be saved as healthy."""

    stage = forms.ChoiceField(label=_("Retinopathy"), required=False)
    oedema = forms.ChoiceField(label=_("Macular oedema"), required=False)
    acuity = forms.ChoiceField(
        label=_("Best acuity"), required=False, choices=[NOT_STATED, *zip(ACUITIES, ACUITIES, strict=True)]
    )
    treatments = forms.MultipleChoiceField(
        label=_("Treatment given"), required=False, choices=Treatment.choices, widget=forms.CheckboxSelectMultiple
    )
    others = forms.MultipleChoiceField(
        label=_("Other conditions"), required=False, choices=OtherFinding.choices, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: QueryDict | None, eye: Eye, scheme: Scheme) -> None:
        super().__init__(data, prefix=eye, label_suffix="")
        self.eye = eye
        self.scheme = scheme
        stages = [(level.stored_as.value, level.label) for level in scheme.retinopathy]
        maculas = [(level.stored_as.value, level.label) for level in scheme.macula]
        self.fields["stage"].choices = [NOT_STATED, *stages, (UNSEEN, _("The retina could not be seen"))]  # type: ignore[attr-defined]
        self.fields["oedema"].choices = [NOT_STATED, *maculas]  # type: ignore[attr-defined]

    def start_from(self, earlier: ExaminedEye) -> None:
        """Shows an earlier account in the terms of this scheme, which may not be the one that it was given in."""
        finding = earlier.finding
        shown: dict[str, Any] = {"acuity": earlier.acuity, "treatments": earlier.treatments, "others": finding.others}
        if finding.stage is not None:
            shown["stage"] = self.scheme.retinopathy_level(finding.stage).stored_as.value
        elif finding.is_unclear:
            shown["stage"] = UNSEEN
        if finding.oedema:
            shown["oedema"] = self.scheme.macula_level(finding.oedema).stored_as.value
        self.initial = shown

    def examined(self) -> ExaminedEye | None:
        """Gives what was said of the eye, or None if nothing was. Call it on a valid form."""
        given = self.cleaned_data
        if not any(given.values()):
            return None
        is_graded = given["stage"].isdecimal()
        finding = EyeFinding(
            gradable=is_graded,
            stage=int(given["stage"]) if is_graded else None,
            oedema=given["oedema"],
            others=given["others"],
            photographed=bool(given["stage"]),
        )
        return ExaminedEye(finding, given["acuity"], given["treatments"])
