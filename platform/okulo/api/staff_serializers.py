"""The JSON that staff tokens read and write."""

import datetime

from django.utils import timezone
from rest_framework import serializers as fields

from okulo.api.serializers import Document
from okulo.care.models import NextStep
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.steps import Kind
from okulo.people.models import Sex
from okulo.people.search import MOST_PAGES
from okulo.screening.models import Visit


class SearchText(Document):
    text = fields.CharField(max_length=500, help_text="Words of a name, a code, record number, phone or date of birth.")
    page = fields.IntegerField(min_value=1, max_value=MOST_PAGES, default=1)


class NextStepState(Document):
    kind = fields.ChoiceField([kind.value for kind in Kind])
    due_on = fields.DateField(allow_null=True, help_text="Null only for someone who has left the programme.")
    reason = fields.SerializerMethodField(help_text="Why, in words.")
    rule = fields.SerializerMethodField(help_text="The stable name of the protocol's rule, or of the way they left.")
    protocol_version = fields.IntegerField()

    def get_reason(self, step: NextStep) -> str:
        return step.get_departure_display() if step.departure else step.get_reason_display()

    def get_rule(self, step: NextStep) -> str:
        return step.departure or step.reason


class PastVisit(Document):
    id = fields.UUIDField()
    date = fields.SerializerMethodField()

    def get_date(self, visit: Visit) -> datetime.date:
        return timezone.localdate(visit.captured_at)


class FoundPerson(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    name = fields.CharField()
    reference = fields.CharField(allow_null=True, help_text="Their record number.")
    sex = fields.ChoiceField(Sex.values, allow_null=True)
    birth_year = fields.IntegerField(allow_null=True)
    village = fields.CharField(allow_null=True)
    status = fields.ChoiceField([status.value for status in PersonStatus])
    visits = PastVisit(many=True, help_text="Newest first.")
    next_step = NextStepState()


class SearchResults(Document):
    results = FoundPerson(many=True)
    more = fields.BooleanField(help_text="Whether more people match than this page holds.")
