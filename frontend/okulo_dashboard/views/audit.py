from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.access import Ability, require_anywhere
from okulo.campaigns.models import Campaign, Membership
from okulo.exchange.streams import Row, csv_chunks
from okulo.screening.matching import with_code
from okulo.screening.models import Participant, Visit
from okulo_dashboard.http import PAGE_SIZE, DateInput, SignedInRequest, download

COLUMNS = ("number", "at", "actor", "action", "campaign_id", "subject", "detail", "digest")


class FilterForm(forms.Form):
    action = forms.ChoiceField(label=_("What"), choices=[("", _("All")), *Action.choices], required=False)
    actor = forms.CharField(label=_("Who"), required=False)
    subject = forms.CharField(label=_("Participant code or id"), required=False)
    since = forms.DateField(label=_("From"), required=False, widget=DateInput())
    until = forms.DateField(label=_("To"), required=False, widget=DateInput())
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)


def events(request: SignedInRequest) -> HttpResponseBase:
    campaigns = {campaign.id: campaign for campaign in require_anywhere(request.user, Ability.administer)}
    form = FilterForm(request.GET, label_suffix="")
    found = (
        _filtered(_visible(request, list(campaigns.values())), form.cleaned_data)
        if form.is_valid()
        else Event.objects.none()
    )
    if request.method == "POST":
        log.record(Action.EXPORTED, request.user, subject=request.user, detail="audit log")
        return download("audit.csv", csv_chunks(_rows(found)), "text/csv")
    if before := form.cleaned_data.get("before"):
        found = found.filter(number__lt=before)
    shown = list(found.order_by("-number")[: PAGE_SIZE + 1])
    rows = [(event, event.campaign_id and campaigns[event.campaign_id]) for event in shown[:PAGE_SIZE]]
    older = shown[PAGE_SIZE - 1].number if shown[PAGE_SIZE:] else None
    return render(request, "dashboard/audit.html", {"rows": rows, "form": form, "older": older})


def _visible(request: SignedInRequest, campaigns: list[Campaign]) -> QuerySet[Event]:
    """Sign-ins belong to no campaign, so an administrator sees their own staff's, and the server's events."""
    staff = list(Membership.objects.filter(campaign__in=campaigns).values_list("user__username", flat=True))
    own = (
        Q(actor__in=[*staff, log.STRANGER])
        | Q(subject__in=staff)
        | Q(action__in=(Action.BACKUP_MADE, Action.KEY_ROTATED))
    )
    unattached = Q(campaign_id=None) & (Q() if request.user.can_create_campaigns else own)
    return Event.objects.filter(Q(campaign_id__in=[each.id for each in campaigns]) | unattached)


def _filtered(found: QuerySet[Event], given: dict[str, Any]) -> QuerySet[Event]:
    found = found.filter(**{name: given[name] for name in ("action", "actor") if given[name]})
    if subject := given["subject"]:
        coded = [each.merged_into_id or each.id for each in Participant.objects.filter(with_code(subject))]
        people = [*coded, *Participant.objects.filter(merged_into__in=coded).values_list("id", flat=True)]
        visits = Visit.objects.filter(participant__in=people).values_list("id", flat=True)
        found = found.filter(subject__in=[subject, *map(str, [*people, *visits])])
    # As event numbers, which rise with time and are what every index is ordered by.
    numbers = Event.objects.order_by("at").values_list("number", flat=True)
    zone = timezone.get_current_timezone()
    if given["since"]:
        found = found.filter(number__gte=numbers.filter(at__gte=datetime.combine(given["since"], time.min, zone))[:1])
    if given["until"]:
        found = found.filter(
            number__lte=numbers.filter(at__lte=datetime.combine(given["until"], time.max, zone)).reverse()[:1]
        )
    return found


def _rows(found: QuerySet[Event]) -> Iterator[Row]:
    yield COLUMNS
    yield from found.order_by("number").values_list(*COLUMNS).iterator()
