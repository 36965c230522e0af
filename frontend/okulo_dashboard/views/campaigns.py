"""The list of a user's campaigns, and each campaign's Overview report."""

from datetime import date
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import formats
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability
from okulo.campaigns.configuration import create_campaign
from okulo.campaigns.models import Campaign
from okulo.clinical.findings import Stage
from okulo.clinical.protocols import DEFAULT_PRESET, PRESETS
from okulo.common.errors import Refusal, RefusedError
from okulo.reporting.snapshots import figures_of
from okulo_dashboard.charts import count_bars, share_bars
from okulo_dashboard.http import SignedInRequest, campaign_for, quick_count
from okulo_dashboard.navigation import CAMPAIGNS, sections_for, tabs_for

FUNNEL = {
    "registered": gettext_lazy("On the register"),
    "invited": gettext_lazy("Invited"),
    "screened": gettext_lazy("Screened"),
    "read": gettext_lazy("Read"),
    "graded": gettext_lazy("Gradable"),
    "referred": gettext_lazy("Referred"),
    "attended": gettext_lazy("Attended"),
    "treated": gettext_lazy("Treated"),
}
MOST_BARS = 15


def preset_choices() -> list[tuple[str, str]]:
    """Lists the published protocols that a campaign can copy."""
    return [(name, preset.label) for name, (_scheme, preset) in PRESETS.items()]


class CampaignForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=120)
    preset = forms.ChoiceField(label=gettext_lazy("Protocol"), choices=preset_choices, initial=DEFAULT_PRESET)


def listing(request: SignedInRequest) -> HttpResponse:
    """Lists the campaigns in which the user has a tab to open, and makes a new one."""
    if CAMPAIGNS not in sections_for(request.user):
        raise RefusedError(Refusal.forbidden)
    form = CampaignForm(request.POST or None, label_suffix="")
    if form.is_valid():
        return redirect("team", create_campaign(request.user, **form.cleaned_data).id)
    campaigns = []
    for campaign in Campaign.objects.filter(memberships__user=request.user).distinct():
        if tabs := tabs_for(request.user, campaign):
            campaigns.append((campaign, tabs[0].url, quick_count(campaign.visits.filter(case__unread=True))))
    return render(request, "dashboard/campaigns.html", {"campaigns": campaigns, "form": form})


def overview(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Reports how far the campaign has come, from invitation to treatment."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    figures, as_of = figures_of(campaign, "overview")
    funnel = figures["funnel"]
    turnaround = figures["turnaround"]
    waits = (_("Under a day"), _("1 to 3 days"), _("3 to 7 days"), _("1 to 3 weeks"), _("Over 3 weeks"))
    months = [
        (formats.date_format(date.fromisoformat(f"{month}-01"), "F Y"), count) for month, count in figures["months"]
    ]
    charts = {
        _("People, from invitation to treatment"): count_bars((label, funnel[name]) for name, label in FUNNEL.items()),
        _("Stage of the worse eye, by visit"): count_bars(
            [
                *zip([stage.label for stage in Stage], figures["stages"], strict=True),
                (_("Ungradable"), figures["unstaged"]["ungradable"]),
                (_("An eye not photographed"), figures["unstaged"]["incomplete"]),
            ]
        ),
        _("Time from photograph to final grade"): count_bars(
            zip(waits, turnaround["bands"] if turnaround else (), strict=False)
        ),
        _("Screenings by month"): count_bars(months),
    }
    titles = {"worker": _("Ungradable visits by field worker"), "camera": _("Ungradable visits by camera")}
    for name, title in titles.items():
        charts[title] = share_bars(
            (label or _("Not stated"), whole, part) for label, whole, part in figures["ungradable"][name][:MOST_BARS]
        )
    context = {"campaign": campaign, "figures": figures, "as_of": as_of, "charts": charts.items()}
    if campaign.target:
        context["of_target"] = funnel["screened"] / campaign.target
    return render(request, "dashboard/overview.html", context)
