"""The reading queue, and taking the next case from it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.analysis.captures import flags_of, without_failed_attempts
from okulo.campaigns.access import Ability, require_anywhere
from okulo.campaigns.models import Campaign, Site
from okulo.grading import queue
from okulo.grading.models import AwaitedRead, Case, Priority
from okulo_dashboard.http import SignedInRequest, from_script, page_of, quick_count
from okulo_dashboard.views.case import readable, show_case

ANY = ("", gettext_lazy("All"))
LOOKUPS = {"site": "visit__site", "turn": "awaited_read"}


class FilterForm(forms.Form):
    """Narrows the queue, both as it is listed and as cases are taken from it."""

    campaign = forms.ChoiceField(label=gettext_lazy("Campaign"), required=False)
    site = forms.ChoiceField(label=gettext_lazy("Site"), required=False)
    priority = forms.ChoiceField(label=gettext_lazy("Priority"), choices=[ANY, *Priority.choices], required=False)
    turn = forms.ChoiceField(label=gettext_lazy("Needs"), choices=lambda: [ANY, *AwaitedRead.choices()], required=False)

    def __init__(self, data: QueryDict, campaigns: list[Campaign]) -> None:
        super().__init__(data, label_suffix="")
        sites = list(Site.objects.filter(campaign__in=campaigns).values_list("id", "name"))
        for name, choices in [("campaign", [(each.id, each.name) for each in campaigns]), ("site", sites)]:
            self.fields[name].choices = [ANY, *choices]  # type: ignore[attr-defined]
            if len(choices) < 2:
                del self.fields[name]

    @property
    def chosen(self) -> dict[str, str]:
        """The choices that were made, as they go into an address."""
        return {name: value for name, value in self.cleaned_data.items() if value} if self.is_valid() else {}

    @property
    def filters(self) -> dict[str, str]:
        """The same choices, as the queue takes them."""
        return {LOOKUPS.get(name, name): value for name, value in self.chosen.items()}


class AheadForm(forms.Form):
    """Asks for the case that comes after the one that a page is showing."""

    beside = forms.UUIDField()
    ticket = forms.UUIDField(required=False)


def waiting(request: SignedInRequest) -> HttpResponse:
    """Shows the cases that wait for this reader."""
    return render(request, "dashboard/queue.html", _queue(request))


def rows(request: SignedInRequest) -> HttpResponse:
    """Gives the same list alone, with which the page keeps itself up to date."""
    return render(request, "dashboard/queue_rows.html", _queue(request))


def _queue(request: SignedInRequest) -> dict[str, Any]:
    campaigns = require_anywhere(request.user, Ability.grade)
    form = FilterForm(request.GET, campaigns)
    cases = queue.waiting_for(request.user, form.filters)
    page = page_of(request, cases.prefetch_related("visit__captures__result"))
    holders = dict(queue.held_by_others(request.user).values_list("visit", "reader__username"))
    names = {campaign.id: campaign.name for campaign in campaigns}
    listed = [
        _row(case) | {"campaign": names[case.campaign_id], "holder": holders.get(case.visit_id)} for case in page.rows
    ]
    counts = [(str(priority.label), quick_count(cases.filter(priority=priority))) for priority in Priority]
    adjudications = cases.filter(awaited_read=AwaitedRead.ADJUDICATION)
    counts.append((AwaitedRead.ADJUDICATION.label, quick_count(adjudications)))
    counts.append((_("Still arriving"), quick_count(Case.objects.filter(campaign__in=campaigns).arriving())))
    return {"page": page, "rows": listed, "counts": counts, "form": form}


def _row(case: Case) -> dict[str, object]:
    captures = without_failed_attempts(case.visit.captures.all())
    notes = sorted({flag.label for capture in captures for flag in flags_of(capture)})
    if case.visit.missing_eyes(captures):
        notes.append(_("Incomplete"))
    if case.doubtful:
        notes.append(_("In doubt"))
    return {"case": case, "images": len(captures), "notes": notes}


@require_POST
def next_case(request: SignedInRequest) -> HttpResponse:
    """Leases the next case, and sends the reader to it. The viewer asks for it ahead, and gets its body."""
    form = FilterForm(request.GET, require_anywhere(request.user, Ability.grade))
    filters = form.filters
    if from_script(request) and (ahead := AheadForm(request.POST)).is_valid():
        beside = readable(request, ahead.cleaned_data["beside"])
        ticket = ahead.cleaned_data["ticket"]
        visit = queue.take_next(request.user, filters, beside=beside, ticket=ticket)
        return show_case(request, visit, "dashboard/case_body.html", ticket) if visit else HttpResponse(status=204)
    if visit := queue.take_next(request.user, filters):
        return redirect(reverse("case", args=[visit.id], query=form.chosen | {"onward": 1}))
    messages.success(request, _("No more cases are waiting for you."))
    return redirect(reverse("queue", query=form.chosen))
