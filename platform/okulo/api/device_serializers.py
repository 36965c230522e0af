"""The JSON with which a device signs in, and learns what it needs in order to work offline."""

from rest_framework import serializers as fields

from okulo.api.serializers import Document
from okulo.clinical.steps import Kind
from okulo.field import slip_wording
from okulo_vision.verdict import LIMITS

STEP_KINDS = [kind.value for kind in Kind]


class SignIn(Document):
    enrolment_code = fields.CharField(max_length=100, required=False, help_text="In place of username and password.")
    attempt = fields.UUIDField(
        required=False, help_text="Random. The same code and attempt give a new token, until one has been used."
    )
    username = fields.CharField(max_length=150, required=False)
    password = fields.CharField(max_length=1000, trim_whitespace=False, required=False)
    second_factor = fields.CharField(max_length=40, allow_blank=True, required=False)
    device_name = fields.CharField(
        max_length=80, allow_blank=True, required=False, help_text="A name that is in use is given a number."
    )
    campaign = fields.UUIDField(required=False, help_text="Needed by a field worker in several campaigns.")


class DeviceName(Document):
    name = fields.CharField(max_length=80)


class Named(Document):
    id = fields.UUIDField()
    name = fields.CharField()


class Facility(Document):
    name = fields.CharField()
    address = fields.CharField()
    phone = fields.CharField()


class SiteState(Named):
    facility = Facility(allow_null=True, help_text="Where its people are referred.")


class CameraState(Named):
    lens_adapter = fields.BooleanField()
    file_pattern = fields.CharField(allow_blank=True, help_text="How it names its files, if that has been saved.")
    threshold = fields.FloatField(help_text="The chance from which the model refers a visit with this camera.")


class Manifest(Document):
    format = fields.IntegerField()
    name = fields.CharField()
    role = fields.CharField()
    backbone = fields.CharField()
    size = fields.IntegerField()
    enhancement = fields.ListField(child=fields.CharField())
    outputs = fields.ListField(child=fields.CharField())
    thresholds = fields.DictField(child=fields.FloatField())
    sha256 = fields.CharField()
    terms = fields.CharField()


class Limits(Document):
    def get_fields(self) -> dict[str, fields.Field]:  # type: ignore[type-arg]
        return {name: fields.FloatField() for name in LIMITS}


class Models(Document):
    gate = Manifest()
    grader = Manifest()
    limits = Limits()


class Rule(Document):
    kind = fields.ChoiceField(STEP_KINDS)
    days = fields.IntegerField()
    months = fields.IntegerField()
    concern = fields.IntegerField(help_text="From 0, for none, to 5, for a threat to sight.")
    precedence = fields.IntegerField(help_text="Of two reasons that call for the same step, the lower is named.")


class Protocol(Document):
    version = fields.IntegerField()
    rules = fields.DictField(child=Rule(), help_text="By the name of each reason.")
    retinopathy = fields.ListField(child=fields.CharField(), help_text="The reason for each stage, from 0 to 4.")
    macula = fields.DictField(child=fields.CharField(), help_text="The reason for `non_centre` and `centre` oedema.")


class DeviceState(Document):
    name = fields.CharField()
    username = fields.CharField()
    made_by = fields.CharField(help_text="Put it in each sealed document, so that the work stays this worker's.")
    campaign = fields.UUIDField()
    campaign_name = fields.CharField()
    contact = fields.CharField(help_text="The campaign's contact line, for slips.")
    language = fields.CharField(help_text="The usual language of its people.")
    key_id = fields.CharField()
    public_key = fields.CharField(help_text="The uncompressed P-256 point to seal to, in hexadecimal.")
    facility = Facility(allow_null=True, help_text="Where people are referred from a site that names no facility.")
    sites = SiteState(many=True)
    cameras = CameraState(many=True)
    models = Models()
    protocol = Protocol()


class Enrolment(DeviceState):
    token = fields.CharField()


class SlipLabels(Document):
    def get_fields(self) -> dict[str, fields.Field]:  # type: ignore[type-arg]
        return {name: fields.CharField() for name in slip_wording.LABELS}


class SlipLanguage(Document):
    code = fields.CharField()
    name = fields.CharField()
    from_right = fields.BooleanField()
    found = fields.DictField(child=fields.CharField(), help_text="By reason, what to tell the person.")
    in_an_eye = fields.DictField(child=fields.CharField(), help_text="By reason, what was seen in one eye.")
    what_to_do = fields.DictField(child=fields.CharField(), help_text="By kind of step, with a `{date}` to fill in.")
    advice = fields.ListField(child=fields.CharField())
    labels = SlipLabels()
    months = fields.ListField(child=fields.CharField())

    def get_fields(self) -> dict[str, fields.Field]:  # type: ignore[type-arg]
        return super().get_fields() | {name: fields.CharField() for name in slip_wording.SENTENCES}


class Wording(Document):
    languages = SlipLanguage(many=True)
