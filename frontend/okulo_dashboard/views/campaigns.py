from datetime import date
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import formats
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.campaigns.configuration import create_campaign
from okulo.clinical.findings import Stage
from okulo.clinical.protocols import DEFAULT_PRESET, PRESETS
from okulo.reporting.snapshots import figures_of
from okulo_dashboard.charts import count_bars, share_bars
from okulo_dashboard.http import SignedInRequest, administered, quick_count

FUNNEL = {
    "on_roster": gettext_lazy("Invited"),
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
    if not request.user.can_create_campaigns:
        require_anywhere(request.user, Ability.administer)
    form = CampaignForm(request.POST or None, label_suffix="")
    if form.is_valid():
        return redirect("team", create_campaign(request.user, **form.cleaned_data).id)
    campaigns = [
        (each, quick_count(each.visits.filter(case__unread=True)))
        for each in campaigns_for(request.user, Ability.administer)
    ]
    return render(request, "dashboard/campaigns.html", {"campaigns": campaigns, "form": form})


def overview(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    campaign = administered(request, campaign_id)
    figures, as_of = figures_of(campaign, "overview")
    funnel, turnaround = figures["funnel"], figures["turnaround"]
    waits = (_("Under a day"), _("1 to 3 days"), _("3 to 7 days"), _("1 to 3 weeks"), _("Over 3 weeks"))
    months = [
        (formats.date_format(date.fromisoformat(f"{month}-01"), "F Y"), count) for month, count in figures["months"]
    ]
    charts = {
        _("People, from invitation to treatment"): count_bars((label, funnel[name]) for name, label in FUNNEL.items()),
        _("Stage of the worse eye, by visit"): count_bars(
            zip([stage.label for stage in Stage], figures["stages"], strict=True)
        ),
        _("Time from photograph to final grade"): count_bars(
            zip(waits, turnaround["bands"] if turnaround else (), strict=False)
        ),
        _("Visits by month"): count_bars(months),
    }
    for name, title in {
        "worker": _("Ungradable visits by field worker"),
        "camera": _("Ungradable visits by camera"),
    }.items():
        charts[title] = share_bars(
            (label or _("Not stated"), whole, part) for label, whole, part in figures["ungradable"][name][:MOST_BARS]
        )
    context = {"campaign": campaign, "figures": figures, "as_of": as_of, "charts": charts.items()}
    context["of_target"] = campaign.target and funnel["screened"] / campaign.target
    return render(request, "dashboard/overview.html", context)
