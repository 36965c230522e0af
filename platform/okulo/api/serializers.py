"""The JSON that devices read and write."""

from typing import Any

from rest_framework import serializers as fields

from okulo.api.wire import MOST_IDS_ASKED
from okulo.clinical.context import ACUITIES, Diabetes, Symptoms
from okulo.clinical.steps import GRADED_KINDS
from okulo.common.errors import Refusal
from okulo.people.models import Sex
from okulo.screening.models import BOTH_EYES, Consent, Eye, RetinalField, Skip


class Document(fields.Serializer[Any]):
    # No docstring, which the OpenAPI document would repeat for every subclass.
    @classmethod
    def read(cls, data: object) -> dict[str, Any]:
        """Checks a request's JSON, and gives its values."""
        document = cls(data=data)
        document.is_valid(raise_exception=True)
        return dict(document.validated_data)


class Problem(Document):
    code = fields.ChoiceField([refusal.name for refusal in Refusal])
    message = fields.CharField()


class SignIn(Document):
    enrolment_code = fields.CharField(max_length=100, required=False, help_text="In place of username and password.")
    username = fields.CharField(max_length=150, default="")
    password = fields.CharField(max_length=1000, trim_whitespace=False, default="")
    second_factor = fields.CharField(max_length=40, allow_blank=True, default="")
    device_name = fields.CharField(max_length=80, default="Phone")
    campaign = fields.UUIDField(required=False, help_text="Needed by a field worker in several campaigns.")


class Named(Document):
    id = fields.UUIDField()
    name = fields.CharField()


class CameraState(Named):
    lens_adapter = fields.BooleanField()
    file_pattern = fields.CharField(allow_blank=True, help_text="How it names its files, if that has been saved.")
    threshold = fields.FloatField(help_text="The chance from which the model refers a visit with this camera.")


class DeviceState(Document):
    username = fields.CharField()
    campaign = fields.UUIDField()
    campaign_name = fields.CharField()
    key_id = fields.CharField()
    public_key = fields.CharField(help_text="The uncompressed P-256 point to seal to, in hexadecimal.")
    sites = Named(many=True)
    cameras = CameraState(many=True)
    models = fields.DictField(help_text="The manifests of the `gate` and the `grader`, and the verdict's `limits`.")


class Enrolment(DeviceState):
    token = fields.CharField()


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


class VisitStart(Document):
    participant = fields.UUIDField(source="person")
    identity = Identity(required=False)
    consent = fields.ChoiceField(Consent.choices)
    captured_at = fields.DateTimeField()
    context = ClinicalContext(required=False)  # type: ignore[assignment]
    site = fields.UUIDField(required=False)
    camera = fields.UUIDField(required=False)


class CaptureHeader(Document):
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


class VisitFinish(Document):
    absent_eyes = fields.ListField(child=fields.ChoiceField(BOTH_EYES), max_length=1, default=list)
    skipped_eyes = SkippedEyes(default=dict)


class Receipt(Document):
    id = fields.UUIDField()
    sha256 = fields.CharField(help_text="Of the envelope received. Delete your copy only if it matches.")
    duplicate = fields.BooleanField()
    set_aside = fields.DictField(
        child=fields.CharField(), required=False, help_text="For a visit: each detail that can't be right, and why."
    )


class CaptureState(Document):
    id = fields.UUIDField()
    eye = fields.ChoiceField(Eye.choices)
    error = fields.CharField(allow_null=True)
    result = fields.DictField(allow_null=True, help_text="As `okulo analyse` prints it. Null until analysed.")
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
    erased = fields.BooleanField()
    captures = CaptureState(many=True)
    result = fields.DictField(
        allow_null=True, help_text="The model's, as `okulo analyse --by-visit` prints it. Null until all is analysed."
    )
    follow_up = FollowUpState(allow_null=True, help_text="Null until there is a final grade, or a referral.")
