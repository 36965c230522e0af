from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.referrals import follow_ups
from okulo.referrals.models import FollowUp, Outcome
from okulo.referrals.rules import REFERRALS, Kind
from okulo.screening.identity import open_identity
from okulo_dashboard.http import SignedInRequest, page_of

TABS = {
    "referrals": Q(outcome="", kind__in=REFERRALS),
    "retakes": Q(outcome="", kind=Kind.RETAKE),
    "recalls": Q(outcome="", kind=Kind.RECALL),
    "closed": ~Q(outcome=""),
}


class OutcomeForm(forms.Form):
    outcome = forms.ChoiceField(
        choices=[("", "Choose…"), *(choice for choice in Outcome.choices if choice[0] != Outcome.SUPERSEDED)]
    )


def _visible(request: SignedInRequest) -> QuerySet[FollowUp]:
    visible = FollowUp.objects.filter(visit__campaign__in=require_anywhere(request.user, Ability.follow_up))
    return visible.select_related("visit__participant", "visit__campaign")


def listing(request: SignedInRequest) -> HttpResponse:
    tab = request.GET["tab"] if request.GET.get("tab") in TABS else "referrals"
    visible = _visible(request)
    counts = visible.aggregate(**{name: Count("id", filter=condition) for name, condition in TABS.items()})
    page = page_of(request, visible.filter(TABS[tab]).order_by("-closed_at" if tab == "closed" else "due_on", "id"))
    return render(request, "dashboard/follow_ups.html", {"page": page, "tab": tab, "counts": counts})


def detail(request: SignedInRequest, follow_up_id: UUID) -> HttpResponse:
    follow_up = get_object_or_404(_visible(request), id=follow_up_id)
    form = OutcomeForm(request.POST or None, label_suffix="")
    if form.is_valid():
        follow_ups.close(request.user, follow_up, form.cleaned_data["outcome"])
        messages.success(request, f"Closed for {follow_up.visit.participant.code}.")
        return redirect("follow-ups")
    return _render(request, follow_up, form)


@require_POST
def contact(request: SignedInRequest, follow_up_id: UUID) -> HttpResponse:
    follow_up = get_object_or_404(_visible(request), id=follow_up_id)
    identity = open_identity(request.user, follow_up.visit.participant)
    return _render(request, follow_up, OutcomeForm(label_suffix=""), identity)


def _render(
    request: SignedInRequest, follow_up: FollowUp, form: OutcomeForm, identity: dict[str, str] | None = None
) -> HttpResponse:
    reads = campaigns_for(request.user, Ability.grade).contains(follow_up.visit.campaign)
    context = {"follow_up": follow_up, "form": form, "identity": identity, "reads": reads}
    return render(request, "dashboard/follow_up.html", context)
