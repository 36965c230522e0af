from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, require_anywhere
from okulo.campaigns.models import Campaign, Site
from okulo.grading import queue
from okulo.screening.models import AwaitedRead, Priority
from okulo.screening.priority import flags_of, missing_eyes, without_failed_attempts
from okulo_dashboard.http import SignedInRequest, from_script, page_of, quick_count
from okulo_dashboard.views.case import readable, show_case

ANY = ("", gettext_lazy("All"))


class FilterForm(forms.Form):
    campaign = forms.ChoiceField(label=gettext_lazy("Campaign"), required=False)
    site = forms.ChoiceField(label=gettext_lazy("Site"), required=False)
    priority = forms.ChoiceField(label=gettext_lazy("Priority"), choices=[ANY, *Priority.choices], required=False)
    turn = forms.ChoiceField(label=gettext_lazy("Needs"), choices=[ANY, *AwaitedRead.choices], required=False)

    def __init__(self, data: QueryDict, campaigns: list[Campaign]) -> None:
        super().__init__(data, label_suffix="")
        sites = list(Site.objects.filter(campaign__in=campaigns).values_list("id", "name"))
        for name, choices in [("campaign", [(each.id, each.name) for each in campaigns]), ("site", sites)]:
            self.fields[name].choices = [ANY, *choices]  # type: ignore[attr-defined]
            if len(choices) < 2:
                del self.fields[name]

    @property
    def filters(self) -> dict[str, str]:
        return {name: value for name, value in self.cleaned_data.items() if value} if self.is_valid() else {}


class AheadForm(forms.Form):
    beside = forms.UUIDField()
    ticket = forms.UUIDField(required=False)


def waiting(request: SignedInRequest) -> HttpResponse:
    return render(request, "dashboard/queue.html", _queue(request))


def rows(request: SignedInRequest) -> HttpResponse:
    return render(request, "dashboard/queue_rows.html", _queue(request))


def _queue(request: SignedInRequest) -> dict[str, Any]:
    campaigns = require_anywhere(request.user, Ability.grade)
    form = FilterForm(request.GET, campaigns)
    visits = queue.waiting_for(request.user, form.filters)
    page = page_of(request, visits.prefetch_related("captures__result"))
    holders = dict(queue.held_by_others(request.user).values_list("visit", "reader__username"))
    names, listed = {campaign.id: campaign.name for campaign in campaigns}, []
    for visit in page.rows:
        captures = without_failed_attempts(visit.captures.all())
        notes = sorted({flag.label for capture in captures for flag in flags_of(capture)})
        notes += [_("Incomplete")] * bool(missing_eyes(visit, captures)) + [_("In doubt")] * visit.doubtful
        about = {"campaign": names[visit.campaign_id], "holder": holders.get(visit.id)}
        listed.append({"visit": visit, "images": len(captures), "notes": notes, **about})
    counts = [(str(priority.label), quick_count(visits.filter(priority=priority))) for priority in Priority]
    counts.append((str(AwaitedRead.ADJUDICATION.label), quick_count(visits.filter(turn=AwaitedRead.ADJUDICATION))))
    counts.append((_("Still arriving"), quick_count(queue.arriving(campaigns))))
    return {"page": page, "rows": listed, "counts": counts, "form": form}


@require_POST
def next_case(request: SignedInRequest) -> HttpResponse:
    filters = FilterForm(request.GET, require_anywhere(request.user, Ability.grade)).filters
    if from_script(request) and (ahead := AheadForm(request.POST)).is_valid():
        beside = readable(request, ahead.cleaned_data["beside"])
        ticket = ahead.cleaned_data["ticket"]
        visit = queue.take_next(request.user, filters, beside=beside, ticket=ticket)
        return show_case(request, visit, "dashboard/case_body.html", ticket) if visit else HttpResponse(status=204)
    if visit := queue.take_next(request.user, filters):
        return redirect(reverse("case", args=[visit.id], query=filters | {"onward": 1}))
    messages.success(request, _("No more cases are waiting for you."))
    return redirect(reverse("queue", query=filters))
