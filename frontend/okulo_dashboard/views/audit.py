"""The audit log's page, with its filters and its export."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Max, Min, Q, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require_anywhere
from okulo.campaigns.oversight import audit_scopes
from okulo.exchange.streams import Row, csv_chunks
from okulo.people.matching import people_matching, with_code
from okulo.people.models import Person
from okulo.privacy.audit_trail import as_id, codes_of, events_about
from okulo_dashboard.http import PAGE_SIZE, DateInput, SignedInRequest, download

COLUMNS = ("number", "at", "actor", "action", "campaign_id", "subject", "detail", "digest")
EXPORTED_AT_ONCE = 2000


class FilterForm(forms.Form):
    action = forms.ChoiceField(label=_("What"), choices=[("", _("All")), *Action.choices], required=False)
    actor = forms.CharField(label=_("Who"), required=False)
    subject = forms.CharField(label=_("Patient code or id"), required=False)
    since = forms.DateField(label=_("From"), required=False, widget=DateInput())
    until = forms.DateField(label=_("To"), required=False, widget=DateInput())
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)


def events(request: SignedInRequest) -> HttpResponseBase:
    """Shows the newest events that match the filter, or on a POST, exports them all."""
    campaigns = {campaign.id: campaign for campaign in require_anywhere(request.user, Ability.administer)}
    # Export sends the filter as it is typed, which may not be the one in the address.
    form = FilterForm(request.GET.dict() | request.POST.dict(), label_suffix="")
    if not form.is_valid():
        return render(request, "dashboard/audit.html", {"form": form})
    given = form.cleaned_data
    people = _people_named(given["subject"], list(campaigns))
    found = _filtered(given, people)
    scopes = audit_scopes(list(campaigns))
    # An export or a backup names no one person, so its row gets the code of whoever was searched for.
    sought = people[0].code if people else ""
    if request.method == "POST":
        log.record(Action.EXPORTED, request.user, subject=request.user, detail="audit log")
        return download("audit.csv", csv_chunks(_csv_rows(found.filter(reduce(or_, scopes)), sought)), "text/csv")
    shown = _newest(found, scopes, given)
    codes = codes_of(event.subject for event in shown)
    rows = [
        (event, codes.get(event.subject, sought), campaigns[event.campaign_id] if event.campaign_id else None)
        for event in shown[:PAGE_SIZE]
    ]
    older = shown[PAGE_SIZE - 1].number if shown[PAGE_SIZE:] else None
    return render(request, "dashboard/audit.html", {"rows": rows, "form": form, "older": older})


def _people_named(text: str, campaign_ids: Sequence[UUID]) -> list[Person]:
    """Returns whoever has this code or id, or had it before a merge."""
    if not text:
        return []
    condition = Q(id=identifier) if (identifier := as_id(text)) else with_code(text)
    return [person for campaign_id in campaign_ids for person in people_matching(campaign_id, condition)]


def _filtered(given: dict[str, Any], people: Sequence[Person]) -> QuerySet[Event]:
    found = Event.objects.all()
    if people:
        found = reduce(or_, map(events_about, people))
    elif given["subject"]:
        found = found.filter(subject=given["subject"])
    if given["action"]:
        found = found.filter(action=given["action"])
    if actor := given["actor"]:
        found = found.filter(actor=str(User.objects.filter(username__iexact=actor).first() or actor))
    if given["since"] or given["until"]:
        found = found.filter(_between(given["since"], given["until"]))
    return found


def _between(since: date | None, until: date | None) -> Q:
    """Matches the events of these days. Dates are out of order wherever the clock has jumped."""
    zone = timezone.get_current_timezone()
    dated = Q()
    if since:
        dated &= Q(at__gte=datetime.combine(since, time.min, zone))
    if until:
        dated &= Q(at__lte=datetime.combine(until, time.max, zone))
    # Every other index is in order of number, so these bounds are what keeps a search short.
    bounds = Event.objects.filter(dated).aggregate(first=Min("number", default=0), last=Max("number", default=0))
    return dated & Q(number__range=(bounds["first"], bounds["last"]))


def _newest(found: QuerySet[Event], scopes: list[Q], given: dict[str, Any]) -> list[Event]:
    """Returns a page of events, and one more if there are older ones."""
    if given["before"]:
        found = found.filter(number__lt=given["before"])
    # A filter has an index of its own. With none, each scope is read by its index, or SQLite would sort the whole log.
    if given["subject"] or given["action"] or given["actor"]:
        scopes = [reduce(or_, scopes)]
    newest = [event for scope in scopes for event in found.filter(scope).order_by("-number")[: PAGE_SIZE + 1]]
    return sorted(newest, key=lambda event: event.number, reverse=True)[: PAGE_SIZE + 1]


def _csv_rows(found: QuerySet[Event], sought: str) -> Iterator[Row]:
    yield (*COLUMNS, "code")
    rows = found.order_by("number").values_list(*COLUMNS, named=True).iterator()
    while batch := list(islice(rows, EXPORTED_AT_ONCE)):
        codes = codes_of(row.subject for row in batch)
        yield from ((*row, codes.get(row.subject, sought)) for row in batch)
