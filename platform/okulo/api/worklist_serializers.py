"""The JSON of a field worker's list."""

from rest_framework import serializers as fields

from okulo.api.device_serializers import STEP_KINDS, Facility
from okulo.api.serializers import FAULTS, Document
from okulo.clinical.context import ACUITIES, Diabetes
from okulo.clinical.progress import Status
from okulo.field.retakes import Why
from okulo.people.models import Sex
from okulo.screening.models import BOTH_EYES

STATUSES = [status.value for status in Status]


class WorklistQuery(Document):
    names = fields.BooleanField(default=False, help_text="Whether to give each person's details, which is audited.")


class ListedDay(Document):
    id = fields.UUIDField()
    date = fields.DateField()
    site = fields.UUIDField()
    site_name = fields.CharField()
    opens_at = fields.TimeField(allow_null=True)
    closes_at = fields.TimeField(allow_null=True)


class PersonDetails(Document):
    name = fields.CharField()
    reference = fields.CharField(help_text="Their record number.")
    phones = fields.ListField(child=fields.CharField(), help_text="The main one first.")
    village = fields.CharField()
    age = fields.IntegerField(allow_null=True)
    date_of_birth = fields.DateField(allow_null=True, required=False, help_text="Null if only the year is known.")
    sex = fields.ChoiceField(Sex.values, allow_null=True)
    language = fields.CharField(allow_null=True)
    diabetes = fields.ChoiceField(Diabetes.choices(), allow_null=True)
    diabetes_since = fields.IntegerField(allow_null=True)


class Decided(Document):
    kind = fields.ChoiceField(STEP_KINDS)
    reason = fields.CharField(help_text="The stable name of the protocol's rule, or of the way they left.")
    label = fields.CharField(help_text="The same in words.")  # type: ignore[assignment]


class PresentStep(Decided):
    due_on = fields.DateField(allow_null=True, help_text="Null only for someone who has left the programme.")
    provisional = fields.BooleanField(help_text="Whether it rests on a read that is not yet final.")
    status = fields.ChoiceField(STATUSES)
    appointment_on = fields.DateField(allow_null=True)
    facility = Facility(allow_null=True)


class LastResult(Decided):
    on = fields.DateField(help_text="The day of the photographs.")


class EyeToRetake(Document):
    eye = fields.ChoiceField(BOTH_EYES)
    why = fields.ChoiceField([why.value for why in Why])
    label = fields.CharField(help_text="Why, in words.")  # type: ignore[assignment]
    fault = fields.ChoiceField(FAULTS, allow_null=True, help_text="What the model found wrong in its last picture.")


class Retake(Document):
    visit = fields.UUIDField(allow_null=True, help_text="The visit to add to. With none, start one for both eyes.")
    due_on = fields.DateField()
    eyes = EyeToRetake(many=True, help_text="Each stays until it has a usable picture, or a reader has decided.")


class ExplainedSight(Document):
    right = fields.ChoiceField(ACUITIES, required=False)
    left = fields.ChoiceField(ACUITIES, required=False)


class History(Document):
    is_retake = fields.BooleanField(help_text="Whether another unclear photograph would refer them.")
    treated_before = fields.BooleanField()
    explained_sight = ExplainedSight(help_text="Poor sight that a doctor has explained.")


class ListedPerson(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    aliases = fields.ListField(child=fields.UUIDField(), help_text="The ids of records that were joined to this one.")
    details = PersonDetails(allow_null=True)
    day = fields.UUIDField(allow_null=True, help_text="The screening day on which they have a place.")
    must_contact = fields.BooleanField()
    step = PresentStep()
    last_result = LastResult(allow_null=True)
    retake = Retake(allow_null=True)
    history = History()
    visits = fields.ListField(child=fields.UUIDField(), help_text="This worker's own, newest first.")


class Worklist(Document):
    expires_at = fields.DateTimeField(help_text="When a device must forget the people's details.")
    days = ListedDay(many=True)
    people = ListedPerson(many=True)
    more = fields.BooleanField(help_text="Whether more people belong on the list than its 5,000.")
