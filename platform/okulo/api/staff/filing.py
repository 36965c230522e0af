"""The tray of photographs that wait to be matched, and undoing an import of camera files."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, Paged, Paging, call, page_of
from okulo.campaigns.models import Scope
from okulo.filing import imports, tray


class WaitingEntry(Document):
    id = fields.UUIDField(source="entry.id")
    code = fields.CharField(source="entry.person.code")
    doubt = fields.CharField(source="entry.doubt")
    is_urgent = fields.BooleanField(source="entry.is_urgent")
    created_at = fields.DateTimeField(source="entry.created_at")
    identity = fields.DictField(default=dict, help_text="What the files say of the person.")
    files = fields.DictField(child=fields.CharField(), default=dict, help_text="Each file's name, by its picture's id.")


class WaitingEntries(Paged):
    results = WaitingEntry(many=True)


class TrayMatch(StrictDocument):
    person = fields.UUIDField()


class FolderImport(Document):
    id = fields.UUIDField()
    sender = fields.CharField(source="sender.username")
    created_at = fields.DateTimeField()
    undone_at = fields.DateTimeField(allow_null=True)
    pictures = fields.IntegerField(help_text="Those that are still here.")
    people = fields.IntegerField()


class ImportUndone(Document):
    finished = fields.BooleanField(help_text="Ask again until it is true.")
    visits_left = fields.IntegerField(help_text="Once finished, the referred visits that only a doctor may delete.")


class Tray(CampaignView):
    scope = Scope.REGISTER

    @call("list_tray", query=Paging, gives=WaitingEntries)
    def get(self, _request: Request) -> Response:
        """List the photographs that wait to be matched, with the urgent first."""
        page, more = page_of(self.campaign.tray_entries.waiting().for_lists(), self.query(Paging)["page"])
        opened = zip(page, tray.open_details(self.user, page), strict=True)
        results = [details | {"entry": entry} for entry, details in opened]
        return Response(WaitingEntries({"results": results, "more": more}).data)


class MatchEntry(CampaignView):
    scope = Scope.REGISTER

    @call("match_tray_entry", takes=TrayMatch)
    def post(self, request: Request, entry_id: UUID) -> Response:
        """Give an entry's photographs, with any grades and referral, to someone on the register."""
        entry = get_object_or_404(self.campaign.tray_entries, id=entry_id)
        tray.match(self.user, [entry], self.person(TrayMatch.read(request.data)["person"]))
        return Response(status=204)


class UndoMatch(CampaignView):
    scope = Scope.REGISTER

    @call("undo_tray_match")
    def post(self, _request: Request, entry_id: UUID) -> Response:
        """Put matched photographs back in the tray."""
        tray.undo_match(self.user, get_object_or_404(self.campaign.tray_entries, id=entry_id))
        return Response(status=204)


class Imports(CampaignView):
    scope = Scope.ADMINISTER

    @call("list_imports", gives=FolderImport(many=True))
    def get(self, _request: Request) -> Response:
        """List the latest imports of camera files, newest first."""
        return Response(FolderImport(imports.recent_imports(self.campaign), many=True).data)


class UndoImport(CampaignView):
    scope = Scope.ADMINISTER

    @call("undo_import", gives=ImportUndone)
    def post(self, _request: Request, import_id: UUID) -> Response:
        """Delete an import's pictures, from some of its visits at a time."""
        batch = get_object_or_404(self.campaign.imports, id=import_id)
        finished = imports.undo_import(self.user, batch, imports.UNDONE_AT_ONCE)
        return Response(ImportUndone({"finished": finished, "visits_left": imports.visits_of(batch).count()}).data)
