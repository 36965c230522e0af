"""Writing to one person, and dealing with a message that has not reached them."""

from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import call, download
from okulo.api.staff.care import CareView
from okulo.campaigns.access import Ability, require
from okulo.campaigns.languages import languages_of
from okulo.care import mailing, notices
from okulo.care.models import Addressee, NextStep, Notice
from okulo.common.errors import Refusal, RefusedError
from okulo.letters.printing import print_letter

NOTICE_ACTIONS = {"resend": notices.resend, "dismiss": notices.dismiss, "undo_dismissal": notices.undo_dismissal}


class LetterWanted(StrictDocument):
    to = fields.ChoiceField(Addressee.values)
    language = fields.CharField(default="", help_text="Their own, unless given.")


class SentNotice(Document):
    id = fields.UUIDField()
    topic = fields.CharField()
    channel = fields.CharField()
    delivery = fields.CharField()
    facility = fields.UUIDField(source="facility_id", allow_null=True, help_text="Null if it is to the patient.")
    sent_at = fields.DateTimeField(allow_null=True)


class NoticeChange(StrictDocument):
    action = fields.ChoiceField(list(NOTICE_ACTIONS), help_text="`dismiss` says that they were told another way.")


class Letters(CareView):
    @call("print_letter", takes=LetterWanted, gives="application/pdf")
    def post(self, request: Request, person_id: UUID) -> HttpResponseBase:
        """Print a letter, which then counts as sent."""
        person = self.step_of(person_id).person
        given = LetterWanted.read(request.data)
        if given["language"] not in {"", *languages_of(self.campaign.id)}:
            raise RefusedError(Refusal.invalid, f"language: {_('This is not one of the choices.')}")
        pdf = print_letter(self.user, person, Addressee(given["to"]), given["language"])
        return download(f"{person.code}-{given['to']}.pdf", [pdf], "application/pdf")


class Notices(CareView):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        require(self.user, Ability.follow_up, self.campaign.id)

    @call("list_notices", gives=SentNotice(many=True))
    def get(self, _request: Request, person_id: UUID) -> Response:
        """List the letters, texts and emails about a person, oldest first."""
        return Response(SentNotice(self.step_of(person_id).person.notices.order_by("due_at"), many=True).data)

    @call("text_person")
    def post(self, _request: Request, person_id: UUID) -> Response:
        """Text a person about their next step."""
        if not mailing.text_people(self.user, NextStep.objects.filter(person=self.step_of(person_id).person_id)):
            raise RefusedError(Refusal.stale, _("This person can't be sent a text now."))
        return Response(status=204)


class OneNotice(CareView):
    @call("change_notice", takes=NoticeChange)
    def post(self, request: Request, notice_id: UUID) -> Response:
        """Send an undelivered message again, or take it off the list."""
        require(self.user, Ability.follow_up, self.campaign.id)
        notice = get_object_or_404(Notice, id=notice_id)
        self.step_of(notice.person_id)
        NOTICE_ACTIONS[NoticeChange.read(request.data)["action"]](self.user, notice)
        return Response(status=204)
