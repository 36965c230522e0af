"""Uploading a roster, seeing what it would do, and importing it."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as fields
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import PAGE_SIZE, CampaignView, Paged, Paging, call
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Scope
from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.common.tables import HEADER_WITHIN
from okulo.exchange.roster import drafts
from okulo.exchange.roster.columns import COLUMNS
from okulo.exchange.roster.outcomes import Outcome
from okulo.exchange.roster.report import UNTIDY, notes_on
from okulo.exchange.roster.rows import Row
from okulo.exchange.roster.sheet import Options, check_size
from okulo.people.models import RosterDraft


@extend_schema_field(OpenApiTypes.BINARY)
class UploadField(fields.FileField):
    pass


class RosterFile(StrictDocument):
    file = UploadField(help_text="CSV or XLSX.")


class RosterOptions(StrictDocument):
    encoding = fields.ChoiceField(["utf-8-sig", "cp1252", "cp1256", "utf-16"], required=False)
    heading_row = fields.IntegerField(min_value=0, max_value=HEADER_WITHIN, required=False, help_text="0 for none.")
    columns = fields.DictField(
        child=fields.ChoiceField(list(COLUMNS), allow_blank=True),
        required=False,
        help_text="What a column holds, by its heading or its number from 1. An empty value leaves it out.",
    )
    date_order = fields.ChoiceField(["day_first", "month_first"], required=False)
    overwrite = fields.BooleanField(required=False, help_text="Whether the file's details replace the register's.")


class RowsQuery(Paging):
    show = fields.ChoiceField([*(each.value for each in Outcome), UNTIDY], required=False)


class RosterColumn(Document):
    heading = fields.CharField()
    holds = fields.CharField()
    example = fields.CharField()


class RosterSummary(Document):
    error = fields.CharField(help_text="Why the file couldn't be read or imported. It is empty otherwise.")
    has_names = fields.BooleanField(help_text="A file can't be imported until a column holds the names.")
    columns = RosterColumn(many=True)
    remarks = fields.ListField(child=fields.CharField())
    counts = fields.DictField(child=fields.IntegerField(), help_text="The number of rows with each outcome.")
    untidy = fields.IntegerField(help_text="The number of rows with a cell that wasn't taken.")


class RosterRow(Document):
    line = fields.IntegerField()
    outcome = fields.CharField(source="outcome.value")
    identity = fields.DictField()
    notes = fields.SerializerMethodField()

    def get_notes(self, row: Row) -> list[str]:
        return list(map(str, notes_on(row)))


class RosterReport(Paged):
    id = fields.UUIDField(source="draft.id")
    stage = fields.CharField(source="draft.stage", help_text="`to_preview`, `previewed`, `to_import` or `imported`.")
    summary = RosterSummary(allow_null=True, help_text="Null while the file is being read or imported.")
    results = RosterRow(many=True)


class RosterView(CampaignView):
    scope = Scope.REGISTER

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        require(self.user, Ability.coordinate, self.campaign.id)

    def draft(self, draft_id: UUID) -> RosterDraft:
        return get_object_or_404(self.campaign.roster_drafts.defer("sealed_file", "sealed_report"), id=draft_id)

    def report(self, draft_id: UUID, show: str = "", page: int = 1, status: int = 200) -> Response:
        draft = self.draft(draft_id)
        answer: dict[str, object] = {"draft": draft, "summary": None, "results": [], "more": False}
        if draft.stage in drafts.WAITING:
            return Response(RosterReport(answer).data, status)
        summary, rows = drafts.open_report(self.user, draft, show, (page - 1) * PAGE_SIZE, PAGE_SIZE + 1)
        found = {"summary": summary, "results": rows[:PAGE_SIZE], "more": len(rows) > PAGE_SIZE}
        return Response(RosterReport(answer | found).data, status)


class Rosters(RosterView):
    parser_classes = (MultiPartParser,)

    @call("upload_roster", takes=RosterFile, gives=RosterReport, status=201)
    def post(self, request: Request) -> Response:
        """Upload a roster, and have it previewed. Nothing is imported yet."""
        file = RosterFile.read(request.data)["file"]
        try:
            check_size(file.size)
        except OperatorError as error:
            raise RefusedError(Refusal.too_large, str(error)) from error
        return self.report(drafts.save_draft(self.user, self.campaign, file.read()).id, status=201)


class OneRoster(RosterView):
    @call("get_roster", query=RowsQuery, gives=RosterReport)
    def get(self, _request: Request, draft_id: UUID) -> Response:
        """Get what will happen to each row, or has."""
        return self.report(draft_id, **self.query(RowsQuery))

    @call("preview_roster", takes=RosterOptions, gives=RosterReport)
    def put(self, request: Request, draft_id: UUID) -> Response:
        """Have the file read another way, and previewed again."""
        drafts.preview_again(self.user, self.draft(draft_id), Options(**RosterOptions.read(request.data)))
        return self.report(draft_id)


class ImportRoster(RosterView):
    @call("import_roster", gives=RosterReport)
    def post(self, _request: Request, draft_id: UUID) -> Response:
        """Import a roster as it was last previewed. Asking twice changes nothing."""
        drafts.import_draft(self.user, self.draft(draft_id))
        return self.report(draft_id)
