"""The JSON of a reading that is sent with a staff token, and of the answers to it."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as fields

from okulo.api.serializers import Document, Problem
from okulo.api.staff_serializers import NextStepState
from okulo.clinical.consensus import AwaitedRead
from okulo.clinical.findings import Lesion, Oedema, OtherFinding, Scan
from okulo.screening.models import BOTH_EYES

FINAL = "final"


class StrictDocument(Document):
    def to_internal_value(self, data: Any) -> Any:  # noqa: ANN401 - JSON
        """Refuses a field that it doesn't know, since ignoring a misspelt finding would report the eye as healthy."""
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise fields.ValidationError({name: [_("There is no such field.")] for name in sorted(unknown)})
        return super().to_internal_value(data)


@extend_schema_field({"oneOf": [{"type": "boolean"}, {"type": "string", "enum": [each.value for each in Oedema]}]})
class OedemaField(fields.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:  # noqa: ANN401 - JSON
        if isinstance(data, bool):
            return Oedema.NON_CENTRE.value if data else Oedema.NONE.value
        return super().to_internal_value(data)


class EyeGrade(StrictDocument):
    stage = fields.IntegerField(
        min_value=0,
        allow_null=True,
        required=False,
        help_text="The place of a level in the campaign's grading scheme, from 0. Null means ungradable.",
    )
    gradable = fields.BooleanField(required=False, help_text="False with a stage means disease seen on a poor image.")
    oedema = OedemaField(Oedema.choices(), default="", help_text="True means that oedema is suspected.")
    laser = fields.BooleanField(default=False)
    scan = fields.ChoiceField(Scan.choices(), required=False, help_text="Needed where the eye has an OCT scan.")
    others = fields.ListField(child=fields.ChoiceField(OtherFinding.choices()), default=list)
    lesions = fields.ListField(child=fields.ChoiceField(Lesion.choices()), default=list)


class Grades(StrictDocument):
    right = EyeGrade(required=False, allow_null=True)
    left = EyeGrade(required=False, allow_null=True)
    unknown = EyeGrade(required=False, allow_null=True, help_text="For photographs whose side can't be told.")
    confirm = fields.BooleanField(default=False, help_text="The reader stands by these grades if the model disagrees.")
    reason = fields.CharField(max_length=500, allow_blank=True, default="", help_text="Needed for an amendment.")
    note = fields.CharField(max_length=2000, allow_blank=True, default="")
    sides = fields.DictField(
        child=fields.ChoiceField(BOTH_EYES), default=dict, help_text="By capture id, the eye that a picture shows."
    )
    revision = fields.IntegerField(required=False, help_text="As a `changed` refusal gave it.")
    seen = fields.IntegerField(required=False, help_text="As an `unseen_readings` refusal gave it.")


class CaseState(Document):
    state = fields.ChoiceField(
        [FINAL, *(each.value for each in AwaitedRead)], help_text="`final`, or the read that the case still awaits."
    )
    revision = fields.IntegerField()


class SavedReading(Document):
    id = fields.UUIDField()
    duplicate = fields.BooleanField(help_text="The reader had already sent these grades, so nothing changed.")
    eyes = fields.ListField(child=fields.CharField(), help_text="The eyes whose grades were kept.")
    case = CaseState()
    next_step = NextStepState(allow_null=True, help_text="Null for a reader who doesn't follow people up.")


class ReadingProblem(Problem):
    why = fields.ChoiceField(
        ["second_look", "not_analysed", "unknown_side", "already_graded", "changed", "unseen_readings"], required=False
    )
    model = fields.DictField(required=False, help_text="By eye, what the model saw.")
    readings = fields.ListField(child=fields.DictField(), required=False, help_text="The other readers' grades.")
    proposed_sides = fields.DictField(required=False, help_text="By capture id, the side that the model proposes.")
    revision = fields.IntegerField(required=False)
    seen = fields.IntegerField(required=False)
