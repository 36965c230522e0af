"""The JSON that the API reads and writes."""

from typing import Any

from rest_framework import serializers as fields

from okulo.errors import Refusal
from okulo.referrals.rules import Kind
from okulo.screening.models import BOTH_EYES, Consent, Eye


class Document(fields.Serializer[Any]):
    @classmethod
    def read(cls, data: object) -> dict[str, Any]:
        document = cls(data=data)
        document.is_valid(raise_exception=True)
        return dict(document.validated_data)


class Problem(Document):
    code = fields.ChoiceField([refusal.name for refusal in Refusal])
    message = fields.CharField()


class SignIn(Document):
    username = fields.CharField(max_length=150)
    password = fields.CharField(max_length=1000, trim_whitespace=False)
    device_name = fields.CharField(max_length=80, default="Phone")
    campaign = fields.UUIDField(required=False, help_text="Needed by a field worker in several campaigns.")


class DeviceState(Document):
    username = fields.CharField()
    campaign = fields.UUIDField()
    campaign_name = fields.CharField()
    key_id = fields.CharField()
    public_key = fields.CharField(help_text="The uncompressed P-256 point to seal to, in hexadecimal.")


class Enrolment(DeviceState):
    token = fields.CharField()


class Identity(Document):
    name = fields.CharField(max_length=500)
    phone = fields.CharField(max_length=40, required=False, allow_blank=True)
    date_of_birth = fields.DateField(required=False)


class VisitStart(Document):
    participant = fields.UUIDField()
    identity = Identity()
    consent = fields.ChoiceField(Consent.choices)
    captured_at = fields.DateTimeField()


class CaptureHeader(Document):
    visit = fields.UUIDField()
    eye = fields.ChoiceField(Eye.choices)


class VisitFinish(Document):
    absent_eyes = fields.ListField(child=fields.ChoiceField(BOTH_EYES), max_length=1, default=list)


class Receipt(Document):
    id = fields.UUIDField()
    sha256 = fields.CharField(help_text="Of the envelope received. Delete your copy only if it matches.")
    duplicate = fields.BooleanField()


class CaptureState(Document):
    id = fields.UUIDField()
    eye = fields.ChoiceField(Eye.choices)
    error = fields.CharField(allow_null=True)
    result = fields.DictField(allow_null=True, help_text="As `okulo analyse` prints it. Null until analysed.")


class FollowUpState(Document):
    kind = fields.ChoiceField(Kind.choices)
    reason = fields.CharField(source="get_reason_display")
    due_on = fields.DateField()


class VisitState(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    captures = CaptureState(many=True)
    follow_up = FollowUpState(allow_null=True, help_text="Null until a reader has graded all that was sent.")
