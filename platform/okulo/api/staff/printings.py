"""Letters for everyone on a list of next steps, as one PDF."""

from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.serializers import Document
from okulo.api.staff.base import call, download
from okulo.api.staff.lists import ListQuery, ListView, list_named
from okulo.campaigns.access import Ability, require
from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Campaign, Scope
from okulo.care import mailing
from okulo.care.models import NextStep, Printing
from okulo.common.errors import Refusal, RefusedError
from okulo.letters import printing
from okulo.recall import step_lists


class LettersWanted(ListQuery):
    page = None  # type: ignore[assignment]
    way = fields.ChoiceField(
        list(mailing.LETTER_WAYS),
        default="letters",
        help_text="To those who have had no letter, to those who have had no text either, or to their doctors.",
    )
    language = fields.CharField(default="", help_text="Their own, unless given.")


class PrintedLetters(Document):
    id = fields.UUIDField()
    count = fields.IntegerField()
    more = fields.BooleanField(help_text="Whether the list has more people than one file holds. Ask again for them.")


class PrintingView(ListView):
    scope = Scope.REFERRALS

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        require(self.user, Ability.follow_up, self.campaign.id)

    def batch(self, printing_id: UUID) -> Printing:
        """Finds a printing that is wholly of this campaign, since one made in the dashboard may span several."""
        others = Campaign.objects.exclude(id=self.campaign.id)
        own = Printing.objects.visible_to(self.user).exclude(letters__person__campaign__in=others)
        return get_object_or_404(own, id=printing_id)


class Printings(PrintingView):
    @call("print_list", takes=LettersWanted, gives=PrintedLetters, status=201)
    def post(self, request: Request) -> Response:
        """Write to those on a list who have not lately had that letter. The letters then count as sent."""
        given = LettersWanted.read(request.data)
        if given["language"] not in {"", *languages_of(self.campaign.id)}:
            raise RefusedError(Refusal.invalid, f"language: {_('This is not one of the choices.')}")
        name = list_named(given, step_lists.LISTS, "referrals")
        _label, condition = step_lists.LISTS[name]
        steps = NextStep.objects.visible_to(self.user).filter(self.narrowed(given).of_steps(), condition).for_lists()
        to, how = mailing.LETTER_WAYS[given["way"]]
        willing = mailing.willing(step_lists.in_order(name, steps)).filter(mailing.MAY_BE_WRITTEN_TO)
        waiting = mailing.not_yet_told(willing, how)
        batch = printing.print_list(self.user, waiting, to, given["language"])
        answer = {"id": batch.id, "count": batch.letters.count(), "more": waiting.exists()}
        return Response(PrintedLetters(answer).data, 201)


class OnePrinting(PrintingView):
    @call("get_printing", gives="application/pdf")
    def get(self, _request: Request, printing_id: UUID) -> HttpResponseBase:
        """Get the letters as one PDF, without any that has since been overtaken."""
        batch = self.batch(printing_id)
        return download(f"letters-{batch.at:%Y-%m-%d}.pdf", [printing.pdf_of(self.user, batch)], "application/pdf")


class WithdrawPrinting(PrintingView):
    @call("withdraw_printing")
    def post(self, _request: Request, printing_id: UUID) -> Response:
        """Note that the letters were never posted, so that their people are written to again."""
        printing.withdraw(self.user, self.batch(printing_id))
        return Response(status=204)
