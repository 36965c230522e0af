"""How grades stood up to the hospitals' findings: for a campaign, and for a reader's own."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may, require_anywhere
from okulo.care import scoring
from okulo.care.models import Comparison, ComparisonQuerySet, Scored
from okulo.clinical.verdicts import DISAGREEMENTS
from okulo.reporting.hospital_scores import GROUPS, MEASURES, scores_of
from okulo_dashboard.http import DateInput, SignedInRequest, campaign_for, page_of

NEWS_SHOWN = 50


class PeriodForm(forms.Form):
    """Narrows the figures by the day on which the hospital examined the eyes."""

    since = forms.DateField(label=_("Examined from"), required=False, widget=DateInput())
    until = forms.DateField(label=_("Examined until"), required=False, widget=DateInput())

    def narrow(self, comparisons: ComparisonQuerySet) -> ComparisonQuerySet:
        self.is_valid()
        lookups = {"since": "examined_on__gte", "until": "examined_on__lte"}
        return comparisons.filter(**{lookups[name]: day for name, day in self.cleaned_data.items() if day})


class CasesForm(forms.Form):
    """Says which figure's cases are listed."""

    scored = forms.ChoiceField(choices=Scored, required=False)
    reader = forms.IntegerField(required=False)
    cases = forms.ChoiceField(choices=[(name, name) for name in ("all", *GROUPS)], required=False)

    def narrow(self, comparisons: ComparisonQuerySet) -> ComparisonQuerySet:
        """With no figure chosen, keeps every disagreement."""
        if not (self.is_valid() and self.cleaned_data["scored"]):
            return comparisons.filter(verdict__in=DISAGREEMENTS).without_echoes()
        given = self.cleaned_data
        comparisons = comparisons.filter(scored=given["scored"], reader=given["reader"])
        return comparisons.filter(verdict__in=GROUPS[given["cases"]]) if given["cases"] in GROUPS else comparisons


def of_campaign(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows the scores of the final grades, the model and every reader, with the cases behind one figure."""
    campaign = campaign_for(request, campaign_id, Ability.review_grading)
    comparisons = Comparison.objects.filter(campaign=campaign)
    context = _scores(request, comparisons) | {"campaign": campaign}
    return render(request, "dashboard/hospital_findings.html", context)


def own(request: SignedInRequest) -> HttpResponse:
    """Shows a reader the same of their own grades."""
    require_anywhere(request.user, Ability.grade)
    context = _scores(request, Comparison.objects.of_reader(request.user))
    news = _for_lists(Comparison.objects.news_for(request.user))
    return render(request, "dashboard/own_hospital_findings.html", context | {"news": news[:NEWS_SHOWN]})


def of_visit(request: SignedInRequest, visit_id: UUID) -> HttpResponse:
    """Sets the grades of one visit beside the hospital's."""
    user = request.user
    visible = Comparison.objects.visible_to(user).filter(visit=visit_id)
    comparisons = list(_for_lists(visible).select_related("reading__visit").order_by("scored", "reader__username"))
    if not comparisons:
        raise Http404
    visit = comparisons[0].visit
    log.record(Action.COMPARISON_VIEWED, user, visit.campaign_id, visit.id)
    scoring.note_seen(user, visit.id)
    context = {
        "visit": visit,
        "report": comparisons[0].fact,
        "comparisons": comparisons,
        "final": visit.final_grades.filter(latest=True).first(),
        "reads": may(user, Ability.grade, visit.campaign_id),
        "follows_up": may(user, Ability.follow_up, visit.campaign_id),
    }
    return render(request, "dashboard/hospital_comparison.html", context)


def _scores(request: SignedInRequest, comparisons: ComparisonQuerySet) -> dict[str, Any]:
    period = PeriodForm(request.GET, label_suffix="")
    comparisons = period.narrow(comparisons)
    return {
        "form": period,
        "measures": MEASURES,
        "scores": scores_of(comparisons),
        "page": page_of(request, _for_lists(CasesForm(request.GET).narrow(comparisons).visible_to(request.user))),
    }


def _for_lists(comparisons: ComparisonQuerySet) -> ComparisonQuerySet:
    return comparisons.prefetch_related("visit", "reader").order_by("-examined_on", "-id")
