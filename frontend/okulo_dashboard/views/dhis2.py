"""Sends a campaign's counts to DHIS2 as a file, and keeps the ids that it needs."""

import json
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.campaigns.access import Ability, may
from okulo.common.errors import Refusal, RefusedError
from okulo.reporting import dhis2
from okulo.reporting.ledger import NotReadyError
from okulo.reporting.programme_report import made_up_notice, note_export
from okulo.reporting.snapshots import ledger_of
from okulo_dashboard import stale
from okulo_dashboard.http import SignedInRequest, administered, campaign_for, download
from okulo_dashboard.report_forms import Dhis2Form


def data_values(request: SignedInRequest, campaign_id: UUID) -> HttpResponseBase:
    """Offers a period's counts as a DHIS2 data value set."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    ids = dhis2.ids_of(campaign)
    periods = dhis2.periods_to(timezone.localdate())
    if request.method == "POST" and ids:
        code = request.POST.get("period", "")
        if code not in periods:
            raise RefusedError(Refusal.invalid)
        _label, period = periods[code]
        try:
            values = dhis2.data_value_set(ids, ledger_of(campaign), code, period, made_up_notice(campaign))
        except NotReadyError:
            messages.warning(request, _("The figures are being worked out. Try again in a few minutes."))
            return redirect("report-dhis2", campaign.id)
        name = note_export(request.user, campaign, "dhis2", period, "json")
        return download(name, [json.dumps(values, indent=1).encode()], "application/json")
    may_set_up = may(request.user, Ability.administer, campaign.id)
    context = {"campaign": campaign, "is_set_up": bool(ids), "periods": periods, "may_set_up": may_set_up}
    return render(request, "dashboard/report_dhis2.html", context)


def own_ids(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows and saves the ids that the programme's DHIS2 uses."""
    campaign = administered(request, campaign_id)
    with stale.held(request, campaign):
        form = Dhis2Form(campaign, request.POST or None)
        if form.is_valid():
            dhis2.save_ids(request.user, campaign, form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("report-dhis2", campaign.id)
    return render(request, "dashboard/report_dhis2_ids.html", {"campaign": campaign, "form": form}, status=form.status)
