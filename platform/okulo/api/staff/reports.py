"""A campaign's measures, the people behind each, its exports and its audit log."""

from collections.abc import Mapping
from typing import Any

from django.http import Http404, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import PAGE_SIZE, CampaignView, DayField, Paged, Paging, call, chosen, download, page_of
from okulo.api.staff.lists import NamedPerson, named
from okulo.campaigns.models import Scope
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.exports import EXPORTS, start_export
from okulo.people.models import Sex
from okulo.privacy.audit_search import AuditSearch
from okulo.reporting import groups
from okulo.reporting.ledger import NotReadyError
from okulo.reporting.measures import MEASURES, Answer
from okulo.reporting.people_behind import people_behind
from okulo.reporting.periods import Period
from okulo.reporting.programme_report import Finding, findings_of
from okulo.reporting.snapshots import figures_of, ledger_of
from okulo.reporting.tallies import Selection, entries_behind

ANSWERS = {each.name.lower(): each for each in Answer if each}
YEARS = range(1990, 2100)


class PeopleCounted(StrictDocument):
    first = DayField(required=False, help_text="With no dates, it is the last twelve months.")
    last = DayField(required=False)
    clinic = fields.UUIDField(required=False)
    sex = fields.ChoiceField(Sex.values, required=False)
    age_from = fields.ChoiceField(groups.AGES, required=False, help_text="The age at which a band starts.")


class MeasuresQuery(PeopleCounted):
    broken_down = fields.BooleanField(default=False, help_text="Adds each measure by clinic, sex and age.")


class CountedQuery(PeopleCounted, Paging):
    answer = fields.ChoiceField(list(ANSWERS), required=False, help_text="Those of most concern, unless given.")


class Count(Document):
    numerator = fields.IntegerField(source="yes")
    denominator = fields.IntegerField(source="whole")
    share = fields.FloatField(allow_null=True)
    too_early = fields.IntegerField()
    left_out = fields.IntegerField()


class CountedGroup(Document):
    title = fields.CharField(source="label")
    count = Count(source="tally")


class CountedBy(Document):
    by = fields.CharField(source="name")
    groups = CountedGroup(many=True)


class Measured(Document):
    name = fields.CharField(source="measure.name")
    title = fields.CharField(source="measure.label")
    numerator_counts = fields.CharField(source="measure.numerator")
    denominator_counts = fields.CharField(source="measure.denominator")
    count = Count(source="tally")
    months = fields.SerializerMethodField(help_text="The count for each month, by its first day.")
    breakdowns = CountedBy(many=True)

    def get_months(self, finding: Finding) -> dict[str, Any]:
        return {str(month.first): Count(tally).data for month, tally in finding.trend}


class Measures(Document):
    first = fields.DateField()
    last = fields.DateField()
    as_of = fields.DateTimeField()
    measures = Measured(many=True)


class CountedPerson(Document):
    person = NamedPerson(allow_null=True, help_text="Null for someone whose case awaits your own reading.")
    on = fields.DateField()


class CountedPeople(Paged):
    results = CountedPerson(many=True)


class Overview(Document):
    as_of = fields.DateTimeField()
    figures = fields.DictField(help_text="The Overview tab's, such as its `funnel`.")


class ExportWanted(StrictDocument):
    export = fields.ChoiceField(list(EXPORTS))
    record_numbers = fields.BooleanField(default=False, help_text="For `fhir` and `dicom`.")


class AuditQuery(StrictDocument):
    action = fields.CharField(default="")
    actor = fields.CharField(default="")
    subject = fields.CharField(default="", help_text="A person's code or id, or the id of anything else.")
    since = DayField(required=False)
    until = DayField(required=False)
    before = fields.IntegerField(
        min_value=1, max_value=2**62, required=False, help_text="The last number that you got."
    )


class AuditEvent(Document):
    number = fields.IntegerField()
    at = fields.DateTimeField()
    actor = fields.CharField()
    action = fields.CharField()
    subject = fields.CharField()
    detail = fields.CharField()
    digest = fields.CharField()


class AuditEvents(Paged):
    results = AuditEvent(many=True)


class ReportView(CampaignView):
    scope = Scope.REPORTS

    def selection(self, given: Mapping[str, Any]) -> Selection:
        usual = Period.year_to(given.get("last", timezone.localdate()))
        period = Period(given.get("first", usual.first), usual.last)
        if period.last < period.first:
            raise RefusedError(Refusal.invalid, _("The end can't be before the start."))
        if period.first.year not in YEARS or period.last.year not in YEARS:
            raise RefusedError(Refusal.invalid, _("Check the year."))
        clinic = chosen(self.campaign.site_set.all(), given, "clinic")
        return Selection(
            period,
            clinic=str(clinic.id) if clinic else None,
            sex=groups.SEXES.index(given["sex"]) if "sex" in given else None,
            age=groups.AGES.index(given["age_from"]) + 1 if "age_from" in given else None,
        )

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, NotReadyError):
            exc = RefusedError(Refusal.unavailable, _("The figures are still being worked out. Try again shortly."))
        return super().handle_exception(exc)


class AllMeasures(ReportView):
    @call("get_measures", query=MeasuresQuery, gives=Measures)
    def get(self, _request: Request) -> Response:
        """Get every measure of the Report tab."""
        given = self.query(MeasuresQuery)
        selection = self.selection(given)
        ledger = ledger_of(self.campaign)
        found = findings_of(self.campaign, ledger, list(MEASURES.values()), selection, broken_down=given["broken_down"])
        return Response(Measures(vars(selection.period) | {"as_of": ledger.at, "measures": found}).data)


class PeopleBehind(ReportView):
    @call("list_people_counted", query=CountedQuery, gives=CountedPeople)
    def get(self, _request: Request, name: str) -> Response:
        """List the people behind one measure."""
        if name not in MEASURES:
            raise Http404
        given = self.query(CountedQuery)
        answer = ANSWERS.get(given.get("answer", ""), MEASURES[name].of_concern)
        entries = entries_behind(ledger_of(self.campaign), MEASURES[name], self.selection(given), answer)
        page, more = page_of(entries, given["page"])
        counted = people_behind(self.user, self.campaign, page)
        names = named(self.user, [each.person for each in counted if each.person], "report")
        results = [{"person": each.person and names[each.person.id], "on": each.day} for each in counted]
        return Response(CountedPeople({"results": results, "more": more}).data)


class CampaignOverview(ReportView):
    @call("get_overview", gives=Overview)
    def get(self, _request: Request) -> Response:
        """Get how far the campaign has come, from invitation to treatment."""
        figures, as_of = figures_of(self.campaign, "overview")
        return Response(Overview({"as_of": as_of or timezone.now(), "figures": figures}).data)


class Exports(CampaignView):
    scope = Scope.ADMINISTER

    @call("export", takes=ExportWanted, gives="application/octet-stream")
    def post(self, request: Request) -> HttpResponseBase:
        """Download one of the campaign's exports."""
        given = ExportWanted.read(request.data)
        export = EXPORTS[given["export"]]
        items = start_export(self.user, self.campaign, given["export"], record_numbers=given["record_numbers"])
        return download(export.file_name, export.write(items), "application/octet-stream")


class Audit(CampaignView):
    scope = Scope.AUDIT

    @call("list_audit_events", query=AuditQuery, gives=AuditEvents)
    def get(self, _request: Request) -> Response:
        """Search the audit log, newest first."""
        events = AuditSearch([self.campaign.id], **self.query(AuditQuery)).newest(PAGE_SIZE + 1)
        return Response(AuditEvents({"results": events[:PAGE_SIZE], "more": len(events) > PAGE_SIZE}).data)
