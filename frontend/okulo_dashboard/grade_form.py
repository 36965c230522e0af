from typing import Any

from django import forms

from okulo.referrals.rules import EyeFinding, Oedema, Stage


class EyeForm(forms.Form):
    """No stage is ever preselected, so a skipped eye can't be saved as healthy."""

    stage = forms.TypedChoiceField(
        choices=Stage.choices, coerce=int, empty_value=None, required=False, widget=forms.RadioSelect
    )
    oedema = forms.ChoiceField(choices=Oedema.choices, initial=Oedema.NONE, widget=forms.RadioSelect)
    ungradable = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("stage") is None and not self.cleaned_data.get("ungradable"):
            message = "Choose a stage, or mark this eye ungradable."
            raise forms.ValidationError(message)
        return self.cleaned_data

    def finding(self) -> EyeFinding:
        stage, oedema = self.cleaned_data["stage"], self.cleaned_data["oedema"]
        if self.cleaned_data["ungradable"]:
            # A poor image can show disease, but can't show its absence.
            return EyeFinding(gradable=False, stage=stage or None, oedema=None if oedema == Oedema.NONE else oedema)
        return EyeFinding(gradable=True, stage=stage, oedema=oedema)
