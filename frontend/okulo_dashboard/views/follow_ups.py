from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require_anywhere, staff_of
from okulo.campaigns.models import Facility
from okulo.care import progress
from okulo.care.models import FollowUp, Remark
from okulo.care.rules import REFERRALS, Kind
from okulo.care.states import next_steps
from okulo.common.errors import RefusedError
from okulo.people.identity import open_identity
from okulo_dashboard import stale
from okulo_dashboard.http import DateInput, SignedInRequest, page_of, quick_count

TABS = {
    "referrals": (gettext_lazy("Referrals"), Q(outcome="", kind__in=REFERRALS)),
    "urgent": (gettext_lazy("Urgent"), Q(outcome="", kind=Kind.URGENT)),
    "retakes": (gettext_lazy("Retakes"), Q(outcome="", kind=Kind.RETAKE)),
    "recalls": (gettext_lazy("Recalls"), Q(outcome="", kind=Kind.RECALL)),
    "closed": (gettext_lazy("Closed"), Q(closed_at__isnull=False)),
}


def _progress_of(follow_up: FollowUp) -> dict[str, object]:
    """Returns what a step or an assignment would overwrite."""
    return {name: getattr(follow_up, name) for name in ("status", "appointment_on", "outcome", "facility")}


class StepForm(stale.VersionedForm, forms.Form):
    what = forms.ChoiceField(label=gettext_lazy("What happened"), widget=forms.RadioSelect)
    day = forms.DateField(label=gettext_lazy("Date of the appointment"), required=False, widget=DateInput())
    note = forms.CharField(
        label=gettext_lazy("Note or reason"),
        required=False,
        max_length=1000,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
    )

    def __init__(self, follow_up: FollowUp, data: Any = None) -> None:  # noqa: ANN401
        super().__init__(data, initial=_progress_of(follow_up), label_suffix="")
        steps = (*next_steps(follow_up.kind, follow_up.status), Remark.NOTE)
        self.fields["what"].choices = [(step.value, step.label) for step in steps]  # type: ignore[attr-defined]


class AssignForm(stale.VersionedForm, forms.Form):
    def __init__(self, follow_up: FollowUp, data: Any = None) -> None:  # noqa: ANN401
        super().__init__(data, initial=_progress_of(follow_up) | {"owner": follow_up.owner}, label_suffix="")
        facilities = Facility.objects.filter(
            Q(in_use=True) | Q(id=follow_up.facility_id), campaign=follow_up.campaign_id
        )
        self.fields["facility"] = forms.ModelChoiceField(facilities, label=_("Facility"), required=False)
        self.fields["owner"] = forms.ModelChoiceField(
            staff_of(follow_up.campaign_id, Ability.follow_up), label=_("Owner")
        )


def _visible(request: SignedInRequest) -> QuerySet[FollowUp]:
    visible = FollowUp.objects.filter(campaign__in=require_anywhere(request.user, Ability.follow_up))
    return visible.select_related("visit", "campaign", "facility", "owner")


def follow_up_for(request: SignedInRequest, follow_up_id: UUID) -> FollowUp:
    return get_object_or_404(_visible(request), id=follow_up_id)


def listing(request: SignedInRequest) -> HttpResponse:
    tab = request.GET["tab"] if request.GET.get("tab") in TABS else "referrals"
    visible = _visible(request).filter(**{"owner": request.user} if "mine" in request.GET else {})
    lists = {
        name: visible.filter(condition).order_by(*("-closed_at", "-id") if name == "closed" else ("due_on", "id"))
        for name, (_label, condition) in TABS.items()
    }
    tabs = [(name, TABS[name][0], quick_count(rows)) for name, rows in lists.items()]
    context = {"page": page_of(request, lists[tab]), "tab": tab, "tabs": tabs}
    return render(request, "dashboard/follow_ups.html", context)


def detail(request: SignedInRequest, follow_up_id: UUID) -> HttpResponse:
    with stale.held(request, follow_up_for(request, follow_up_id).visit):
        follow_up = follow_up_for(request, follow_up_id)
        form = StepForm(follow_up, request.POST or None)
        if form.is_valid():
            try:
                progress.record_step(request.user, follow_up, **form.cleaned_data)
            except RefusedError as error:
                messages.error(request, str(error))
            else:
                return redirect("follow-up", follow_up.id)
    return _render(request, follow_up, {"form": form}, form.status)


@require_POST
def assign(request: SignedInRequest, follow_up_id: UUID) -> HttpResponse:
    with stale.held(request, follow_up_for(request, follow_up_id).visit):
        follow_up = follow_up_for(request, follow_up_id)
        form = AssignForm(follow_up, request.POST)
        if form.is_valid():
            progress.assign(request.user, follow_up, **form.cleaned_data)
            return redirect("follow-up", follow_up.id)
    # Each field is a list, so a choice that isn't valid was withdrawn while the page was open.
    return _render(request, follow_up, {"assign_form": form}, stale.STATUS)


@require_POST
def contact(request: SignedInRequest, follow_up_id: UUID) -> HttpResponse:
    follow_up = follow_up_for(request, follow_up_id)
    return _render(request, follow_up, {"identity": open_identity(request.user, follow_up.visit.person)})


def _render(request: SignedInRequest, follow_up: FollowUp, shown: dict[str, object], status: int = 200) -> HttpResponse:
    detail = f"follow-up {follow_up.id}"
    log.record(Action.FOLLOW_UP_VIEWED, request.user, follow_up.campaign_id, follow_up.visit_id, detail)
    context = {
        "follow_up": follow_up,
        "form": StepForm(follow_up),
        "assign_form": AssignForm(follow_up),
        "identity": None,
        "reads": may(request.user, Ability.grade, follow_up.campaign_id),
        "steps": [(step, step.unseal("note").decode()) for step in follow_up.steps.select_related("by")],
        "notices": follow_up.notices.order_by("due_at"),
    }
    return render(request, "dashboard/follow_up.html", context | shown, status=status)
