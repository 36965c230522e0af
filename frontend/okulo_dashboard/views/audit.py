"""The audit log's page, with its filters and its export."""

from collections.abc import Iterator
from itertools import islice

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require_anywhere
from okulo.exchange.streams import Row, csv_chunks
from okulo.privacy.audit_search import AuditSearch
from okulo.privacy.audit_trail import codes_of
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
    search = AuditSearch(list(campaigns), **form.cleaned_data)
    # An export or a backup names no one person, so its row gets the code of whoever was searched for.
    sought = search.people[0].code if search.people else ""
    if request.method == "POST":
        log.record(Action.EXPORTED, request.user, subject=request.user, detail="audit log")
        return download("audit.csv", csv_chunks(_csv_rows(search.everything(), sought)), "text/csv")
    shown = search.newest(PAGE_SIZE + 1)
    codes = codes_of(event.subject for event in shown)
    rows = [
        (event, codes.get(event.subject, sought), campaigns[event.campaign_id] if event.campaign_id else None)
        for event in shown[:PAGE_SIZE]
    ]
    older = shown[PAGE_SIZE - 1].number if shown[PAGE_SIZE:] else None
    return render(request, "dashboard/audit.html", {"rows": rows, "form": form, "older": older})


def _csv_rows(found: QuerySet[Event], sought: str) -> Iterator[Row]:
    yield (*COLUMNS, "code")
    rows = found.order_by("number").values_list(*COLUMNS, named=True).iterator()
    while batch := list(islice(rows, EXPORTED_AT_ONCE)):
        codes = codes_of(row.subject for row in batch)
        yield from ((*row, codes.get(row.subject, sought)) for row in batch)
