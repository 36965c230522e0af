"""Next year's forecast, and a period's counts for DHIS2."""

from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import NumberField, call
from okulo.api.staff.reports import ReportView
from okulo.common.errors import Refusal, RefusedError
from okulo.reporting import dhis2
from okulo.reporting.forecast import Means
from okulo.reporting.planner import Given, plan_next_year, settled_uptake
from okulo.reporting.programme_report import made_up_notice, note_export
from okulo.reporting.snapshots import figures_of, ledger_of


class PlanQuery(StrictDocument):
    seconds_a_read = NumberField(min_value=3, max_value=7200, required=False, help_text="Last year's, unless given.")
    grader_hours_a_week = NumberField(min_value=0.1, max_value=100_000, required=False)
    places_a_week = NumberField(min_value=0.1, max_value=100_000, required=False, help_text="At the hospitals.")
    uptake = NumberField(min_value=0.01, max_value=1, required=False, help_text="Last year's, unless given.")
    newcomers = fields.IntegerField(min_value=0, max_value=10**8, default=0)


class YearForecast(Document):
    interval_days = fields.IntegerField()
    threshold = fields.FloatField(allow_null=True, help_text="Null where people read every case.")
    is_measured = fields.BooleanField(help_text="Whether enough were graded to say how many it would miss.")
    is_allowed = fields.BooleanField(help_text="Whether its record would let the model clear cases today.")
    screenings = fields.FloatField()
    reads = fields.FloatField()
    grader_hours = fields.FloatField(allow_null=True)
    grading_wait = fields.FloatField(allow_null=True, help_text="The longest, in weeks.")
    referrals = fields.FloatField()
    missed = fields.FloatField()
    hospital_wait = fields.FloatField(allow_null=True, help_text="The longest, in weeks.")


class YearPlan(Document):
    as_of = fields.DateTimeField()
    thin = fields.ListField(child=fields.CharField(), help_text="The rates that have too little data behind them.")
    forecasts = YearForecast(many=True)


class Dhis2Period(StrictDocument):
    period = fields.CharField(help_text="DHIS2's code, such as `202611`, `2026Q4`, `2026S2` or `2026`.")


class Dhis2ValueSet(Document):
    dataSet = fields.CharField(required=False)  # noqa: N815 - named by DHIS2
    dataValues = fields.ListField(child=fields.DictField())  # noqa: N815


class Planner(ReportView):
    @call("get_plan", query=PlanQuery, gives=YearPlan)
    def get(self, _request: Request) -> Response:
        """Forecast next year's work and waits, under each recall interval and threshold. No setting is changed."""
        given = self.query(PlanQuery)
        means = Means(given.get("seconds_a_read"), given.get("grader_hours_a_week"), given.get("places_a_week"))
        invitations = settled_uptake(ledger_of(self.campaign))
        basis, as_of = figures_of(self.campaign, "plan")
        plan = plan_next_year(basis, invitations, Given(means, given.get("uptake"), given["newcomers"]))
        forecasts = [
            vars(option) | vars(forecast) | {"interval_days": days}
            for days, rows in plan.forecasts.items()
            for option, forecast in rows
        ]
        return Response(
            YearPlan({"as_of": as_of or timezone.now(), "thin": sorted(plan.thin), "forecasts": forecasts}).data
        )


class Dhis2Values(ReportView):
    @call("export_dhis2", takes=Dhis2Period, gives=Dhis2ValueSet)
    def post(self, request: Request) -> Response:
        """Get a period's counts as a DHIS2 data value set. It is refused until the DHIS2 ids have been entered."""
        code = Dhis2Period.read(request.data)["period"]
        periods = dhis2.periods_to(timezone.localdate())
        if code not in periods:
            raise RefusedError(Refusal.invalid, f"period: {_('This is not one of the choices.')}")
        ids = dhis2.ids_of(self.campaign)
        if not ids:
            raise RefusedError(Refusal.conflict, _("An administrator must first enter the ids that your DHIS2 uses."))
        _label, period = periods[code]
        values = dhis2.data_value_set(ids, ledger_of(self.campaign), code, period, made_up_notice(self.campaign))
        note_export(self.user, self.campaign, "dhis2", period, "json")
        return Response(values)
