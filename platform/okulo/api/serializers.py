"""The JSON that devices read and write."""

from typing import Any, get_args

from rest_framework import serializers as fields

from okulo.api.wire import MOST_IDS_ASKED
from okulo.clinical.context import ACUITIES, Diabetes, Symptoms
from okulo.clinical.steps import GRADED_KINDS
from okulo.common.errors import Refusal
from okulo.people.models import Sex
from okulo.screening.models import BOTH_EYES, Consent, Eye, RetinalField, Skip
from okulo_vision import outputs, verdict

FAULTS = list(verdict.ADVICE)
PARTS = list(outputs.PARTS)
TRIAGES = get_args(verdict.Triage)
OEDEMAS = get_args(verdict.Oedema)
MODALITIES = get_args(verdict.Modality)


class Document(fields.Serializer[Any]):
    # No docstring, which the OpenAPI document would repeat for every subclass.
    @classmethod
    def read(cls, data: object) -> dict[str, Any]:
        """Checks a request's JSON, and gives its values."""
        document = cls(data=data)
        document.is_valid(raise_exception=True)
        return dict(document.validated_data)


class Choice(Document):
    id = fields.UUIDField()
    name = fields.CharField()


class Problem(Document):
    code = fields.ChoiceField([refusal.name for refusal in Refusal])
    message = fields.CharField()
    campaigns = Choice(many=True, required=False, help_text="With `choose_campaign`.")
    suspended = fields.BooleanField(
        required=False, help_text="With `unauthorised`: the token will work again once its worker is enabled."
    )


class Sealed(Document):
    made_by = fields.CharField(
        max_length=200, required=False, help_text="From the state of the device that did the work, whichever sends it."
    )


class Identity(Document):
    name = fields.CharField(max_length=500, required=False)
    phone = fields.CharField(max_length=40, required=False, allow_blank=True)
    other_phones = fields.ListField(child=fields.CharField(), required=False)
    date_of_birth = fields.DateField(required=False)
    year_of_birth = fields.IntegerField(required=False, help_text="Where the date is not known.")
    sex = fields.ChoiceField(Sex.values, required=False)
    reference = fields.CharField(max_length=500, required=False, allow_blank=True)
    email = fields.EmailField(required=False)
    village = fields.CharField(required=False)
    home_clinic = fields.UUIDField(required=False, help_text="A site's id.")
    language = fields.CharField(required=False)
    messages = fields.ChoiceField(("yes", "no"), required=False, help_text="Whether they agree to be sent messages.")

    def to_internal_value(self, data: object) -> dict[str, Any]:
        """Takes an unreadable detail as text, for the register to set aside: a refusal would strand the photographs."""
        if not isinstance(data, dict):
            self.fail("invalid", datatype=type(data).__name__)
        details: dict[str, Any] = {}
        for name, field in self.fields.items():
            if data.get(name) is None:
                continue
            try:
                details[name] = field.run_validation(data[name])
            except fields.ValidationError:
                text = str(data[name]).replace("\0", " ").encode(errors="replace").decode().strip()
                details[name] = [text] if name == "other_phones" else text
        return details


class Sought(Document):
    code = fields.CharField(max_length=40, required=False)
    name = fields.CharField(max_length=500, required=False, allow_blank=True)
    phone = fields.CharField(max_length=40, required=False, allow_blank=True)
    date_of_birth = fields.DateField(required=False)
    reference = fields.CharField(max_length=500, required=False, allow_blank=True)


class Found(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    last_visit_at = fields.DateTimeField(allow_null=True)
    sex = fields.ChoiceField(Sex.values, allow_null=True)
    birth_year = fields.IntegerField(allow_null=True)
    name_agrees = fields.BooleanField(allow_null=True, help_text="Null unless you gave a name, and they have one.")


class ExpectedIds(Document):
    ids = fields.ListField(child=fields.UUIDField())


class Ids(Document):
    ids = fields.ListField(child=fields.UUIDField(), max_length=MOST_IDS_ASKED)


class ClinicalContext(Document):
    diabetes = fields.ChoiceField(Diabetes.choices(), required=False)
    diabetes_years = fields.IntegerField(min_value=0, max_value=100, required=False)
    pregnant = fields.BooleanField(required=False)
    pregnancy_weeks = fields.IntegerField(min_value=1, max_value=45, required=False)
    symptoms = fields.ChoiceField(Symptoms.choices(), required=False)
    treated_before = fields.BooleanField(required=False, help_text="Laser, injections or surgery for retinopathy.")
    dilated = fields.BooleanField(required=False)
    acuity_right = fields.ChoiceField(ACUITIES, required=False)
    acuity_left = fields.ChoiceField(ACUITIES, required=False)
    pinhole_right = fields.ChoiceField(ACUITIES, required=False)
    pinhole_left = fields.ChoiceField(ACUITIES, required=False)


class VisitStart(Sealed):
    participant = fields.UUIDField(source="person")
    code = fields.CharField(
        max_length=40,
        required=False,
        allow_blank=True,
        help_text="For a new `participant`: the code that they gave. They are joined with its owner.",
    )
    identity = Identity(required=False, help_text="For a new `participant`.")
    consent = fields.ChoiceField(Consent.choices)
    captured_at = fields.DateTimeField()
    context = ClinicalContext(required=False)  # type: ignore[assignment]
    site = fields.UUIDField(required=False)
    camera = fields.UUIDField(required=False)


class VisitEdit(Sealed):
    visit = fields.UUIDField()
    identity = Identity(required=False, help_text="Only the details that change. A blank clears one.")
    context = ClinicalContext(required=False, help_text="The whole of it.")  # type: ignore[assignment]
    site = fields.UUIDField(required=False)
    camera = fields.UUIDField(required=False)


class VisitCancellation(Sealed):
    visit = fields.UUIDField()
    forget_person = fields.BooleanField(required=False, help_text="Erases them too, if only this visit knows of them.")


class CaptureChange(Sealed):
    capture = fields.UUIDField()
    visit = fields.UUIDField(required=False, help_text="The visit to move it to, once that has been sent.")
    eye = fields.ChoiceField(Eye.choices, required=False)
    field = fields.ChoiceField(RetinalField.choices, required=False)
    remove = fields.BooleanField(required=False)


class CaptureHeader(Sealed):
    visit = fields.UUIDField()
    eye = fields.ChoiceField(Eye.choices)
    field = fields.ChoiceField(RetinalField.choices, required=False)
    bulk = fields.BooleanField(default=False)


class FileHeader(Document):
    participant = fields.UUIDField(source="person")
    identity = Identity()
    visit = fields.UUIDField()
    captured_at = fields.DateTimeField()
    eye = fields.ChoiceField(Eye.choices)
    camera = fields.UUIDField(required=False, allow_null=True)
    bulk = fields.BooleanField(default=False)


class SkippedEyes(Document):
    right = fields.ChoiceField(Skip.choices, required=False)
    left = fields.ChoiceField(Skip.choices, required=False)


class VisitFinish(Sealed):
    absent_eyes = fields.ListField(child=fields.ChoiceField(BOTH_EYES), max_length=1, default=list)
    skipped_eyes = SkippedEyes(default=dict)


class Receipt(Document):
    id = fields.UUIDField()
    sha256 = fields.CharField(help_text="Of the envelope received. Delete your copy only if it matches.")
    duplicate = fields.BooleanField()
    set_aside = fields.DictField(
        child=fields.CharField(), required=False, help_text="For a visit: each detail that can't be right, and why."
    )
    not_applied = fields.CharField(required=False, help_text="For a correction: what was not done, for the worker.")


class CaptureResult(Document):
    triage = fields.ChoiceField(TRIAGES, help_text="A failed analysis has nothing else.")
    modality = fields.ChoiceField(MODALITIES, required=False)
    gradable = fields.BooleanField(required=False)
    p_gradable = fields.FloatField(required=False)
    fault = fields.ChoiceField(FAULTS, required=False, allow_null=True)
    advice = fields.CharField(required=False, allow_null=True)
    looks_like = fields.ChoiceField(BOTH_EYES, required=False, allow_null=True)
    shows = fields.ListField(child=fields.ChoiceField(PARTS), required=False)
    grade = fields.IntegerField(required=False)
    p_any = fields.FloatField(required=False)
    p_referable = fields.FloatField(required=False)
    referable = fields.BooleanField(required=False)
    oedema = fields.ChoiceField(OEDEMAS, required=False, allow_null=True)
    findings = fields.ListField(child=fields.CharField(), required=False)
    doubtful = fields.BooleanField(required=False)
    oct_label = fields.CharField(required=False)
    oct_probability = fields.FloatField(required=False)
    oct_slice = fields.IntegerField(required=False)
    bundle = fields.CharField(required=False)
    page = fields.IntegerField(required=False)
    pages = fields.IntegerField(required=False)

    def to_representation(self, instance: dict[str, Any]) -> dict[str, Any]:
        """Gives the result just as it was stored, whichever version stored it."""
        return instance


class EyeResult(Document):
    triage = fields.ChoiceField(TRIAGES)
    p_referable = fields.FloatField(allow_null=True)
    gradable = fields.BooleanField()
    grade = fields.IntegerField(allow_null=True)
    oedema = fields.ChoiceField(OEDEMAS, allow_null=True)
    findings = fields.ListField(child=fields.CharField())


class VisitResult(Document):
    triage = fields.ChoiceField(TRIAGES)
    p_referable = fields.FloatField(allow_null=True)
    threshold = fields.FloatField()
    gradable = fields.BooleanField()
    needs = fields.DictField(child=fields.ListField(child=fields.ChoiceField(PARTS)), help_text="By side.")
    eyes = fields.DictField(child=EyeResult(), help_text="By side.")


class CaptureState(Document):
    id = fields.UUIDField()
    eye = fields.ChoiceField(Eye.choices)
    field = fields.ChoiceField(RetinalField.choices, allow_null=True)
    error = fields.CharField(allow_null=True)
    result = CaptureResult(allow_null=True, help_text="As `okulo analyse` prints it. Null until analysed.")
    site = fields.UUIDField(allow_null=True, required=False, help_text="Only from `capture-states/`, as is `tray`.")
    tray = fields.CharField(allow_null=True, required=False, help_text="Why it waits to be matched with a person.")


class FollowUpState(Document):
    kind = fields.ChoiceField([kind.value for kind in GRADED_KINDS])
    reason = fields.CharField(source="get_reason_display")
    due_on = fields.DateField()
    facility = fields.CharField(allow_null=True)


class VisitState(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    participant = fields.UUIDField()
    captured_at = fields.DateTimeField()
    site = fields.UUIDField(allow_null=True)
    camera = fields.UUIDField(allow_null=True)
    context = ClinicalContext()  # type: ignore[assignment]
    finished = fields.BooleanField()
    absent_eyes = fields.ListField(child=fields.ChoiceField(BOTH_EYES))
    skipped_eyes = SkippedEyes()
    graded = fields.BooleanField(help_text="Whether it has a final grade, as it now is.")
    erased = fields.BooleanField()
    captures = CaptureState(many=True)
    result = VisitResult(
        allow_null=True, help_text="The model's, as `okulo analyse --by-visit` prints it. Null until all is analysed."
    )
    follow_up = FollowUpState(allow_null=True, help_text="What this visit led to. The worklist has the present step.")
