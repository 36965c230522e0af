"""The coordinator's day: who to ring, and one click for how each call went."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.care.models import Fact, NextStep
from okulo.clinical.checks import CONTACTS
from okulo.clinical.record import Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.streams import Row
from okulo.people.models import Person
from okulo.recall import calls
from okulo.recall.briefs import Brief, briefs_of
from okulo.recall.call_lists import CallOrder, call_lists
from okulo.recall.filters import ListFilter
from okulo.recall.models import Call
from okulo.screening.models import ScreeningDay
from okulo_dashboard.http import SignedInRequest, from_script, named_in, onward, page_of
from okulo_dashboard.list_copies import Sheet, copy_of, wants_copy
from okulo_dashboard.list_filter import FilterForm
from okulo_dashboard.listed_people import listed, person_header
from okulo_dashboard.step_lists import step_cells, step_header
from okulo_dashboard.views.letters import write_to_list

CARDS_A_PAGE = 25
# A list is worked from the top, and each call takes its card off it.
MOST_PAGES = 40
MOST_MADE_SHOWN = 30


class CallForm(forms.Form):
    call = forms.UUIDField()
    result = forms.TypedChoiceField(choices=[(each.value, each.value) for each in CONTACTS], coerce=Happening)
    note = forms.CharField(max_length=500, required=False)
    version = forms.CharField(required=False, empty_value=None)


def today(request: SignedInRequest) -> HttpResponseBase:
    user = request.user
    days = ScreeningDay.objects.filter(campaign__in=require_anywhere(user, Ability.follow_up))
    form = FilterForm(request)
    narrowed = form.narrowed
    day = named_in(days, request.GET.get("day"))
    lists = call_lists(user, narrowed, day)
    tab = request.GET["tab"] if request.GET.get("tab") in lists else ""
    order = CallOrder([lists[tab]] if tab else list(lists.values()))
    if tab and "write" in request.GET:
        return write_to_list(request, lists[tab].steps, lists[tab].label)
    if wants_copy(request):
        title = lists[tab].label if tab else _("Calls to make")
        return copy_of(request, _sheet(user, title, order), form)
    page = page_of(request, order, CARDS_A_PAGE, MOST_PAGES)
    made = list(calls.calls_made_today(user)[:MOST_MADE_SHOWN])
    held_today = days.to_come().filter(ListFilter(narrowed.clinic, until=timezone.localdate()).of_days())
    context = {
        "form": form,
        "may_write": bool(tab),
        "only_day": day,
        "tab": tab,
        "tabs": [(name, each.label, each.size) for name, each in lists.items() if each.head or name == tab],
        "page": page,
        "cards": _cards(user, briefs_of(user, page.rows)),
        "made": _named(user, made),
        "days": held_today.select_related("site").order_by("site__name", "opens_at"),
        "some_are_hidden": NextStep.objects.hidden_from(user).exists(),
        "here": request.get_full_path(),
    }
    return render(request, "dashboard/calls.html", context)


@require_POST
def record(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    person = get_object_or_404(Person, id=person_id, campaign__in=campaigns_for(request.user, Ability.follow_up))
    form = CallForm(request.POST)
    if not form.is_valid():
        raise RefusedError(Refusal.invalid)
    given = form.cleaned_data
    call = calls.record_call(request.user, person, given["call"], given["result"], given["note"], given["version"])
    if from_script(request):
        [(call, who)] = _named(request.user, [call])
        return render(
            request, "dashboard/calls.html#made", {"call": call, "who": who, "here": onward(request, "calls")}
        )
    messages.success(request, _("Recorded. You can undo it under “Calls made today”."))
    return redirect(onward(request, "calls"))


@require_POST
def undo(request: SignedInRequest, call_id: UUID) -> HttpResponse:
    campaigns = campaigns_for(request.user, Ability.follow_up)
    call = get_object_or_404(Call, id=call_id, fact__person__campaign__in=campaigns)
    calls.undo_call(request.user, call)
    if from_script(request):
        [card] = _cards(request.user, briefs_of(request.user, [call.fact.person_id]))
        return render(request, "dashboard/calls.html#card", {"card": card, "here": onward(request, "calls")})
    messages.success(request, _("Retracted. It stays in the history, struck out."))
    return redirect(onward(request, "calls"))


def _cards(user: User, briefs: Sequence[Brief]) -> list[dict[str, Any]]:
    names = listed(user, [brief.step.person for brief in briefs], "calls")
    return [{"brief": brief, "who": names[brief.step.person_id], "call_id": uuid4()} for brief in briefs]


def _named(user: User, made: Sequence[Call]) -> list[tuple[Call, object]]:
    names = listed(user, list({call.fact.person: None for call in made}), "calls")
    return [(call, names[call.fact.person_id]) for call in made]


def _sheet(user: User, title: object, order: CallOrder) -> Sheet:
    def rows_of(ids: Sequence[UUID]) -> Iterator[Row]:
        briefs = briefs_of(user, ids)
        names = listed(user, [brief.step.person for brief in briefs], "calls, copy", is_copy=True)
        for brief in briefs:
            who = names[brief.step.person_id]
            yield *who.cells(), *step_cells(brief.step), " ".join(brief.errands), _in_words(brief.last_time)

    header = (*person_header(), *step_header(), _("Why ring"), _("Last time"))
    return Sheet("calls", title, order, header, rows_of, to_write_in=_("Result"))


def _in_words(fact: Fact | None) -> str:
    if fact is None:
        return ""
    day = formats.date_format(timezone.localdate(fact.at), "j M Y")
    return " · ".join(filter(None, (day, fact.get_what_display(), fact.note)))
