"""A campaign's Planner tab."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from okulo.campaigns.access import Ability
from okulo.reporting.ledger import NotReadyError
from okulo.reporting.planner import plan_next_year, settled_uptake
from okulo.reporting.snapshots import figures_of, ledger_of
from okulo_dashboard.http import SignedInRequest, campaign_for
from okulo_dashboard.report_forms import PlannerForm

DAYS_A_MONTH = 365 / 12


def planner(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows next year's work and waits. What the user gives is in the address, and changes no setting."""
    campaign = campaign_for(request, campaign_id, Ability.coordinate)
    form = PlannerForm(request.GET, label_suffix="")
    context: dict[str, Any] = {"campaign": campaign, "form": form}
    if form.is_valid():
        with suppress(NotReadyError):
            invitations = settled_uptake(ledger_of(campaign))
            basis, as_of = figures_of(campaign, "plan")
            plan = plan_next_year(basis, invitations, form.given())
            context |= {
                "as_of": as_of,
                "basis": basis,
                "plan": plan,
                "invitations": invitations,
                "intervals": [(days, round(days / DAYS_A_MONTH), rows) for days, rows in plan.forecasts.items()],
            }
    return render(request, "dashboard/planner.html", context)
