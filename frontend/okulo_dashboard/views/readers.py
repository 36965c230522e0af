"""How well each reader grades, and the test sets that measure it."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from okulo.campaigns.access import Ability, campaigns_for, require_anywhere
from okulo.grading import known_cases
from okulo.grading.models import KnownCase, TestSet
from okulo.reporting.reader_quality import scores_on
from okulo.reporting.snapshots import figures_of
from okulo_dashboard.case_page import Shown, describe, read_submission
from okulo_dashboard.case_saving import require_same_reader
from okulo_dashboard.http import SignedInRequest, administered, from_script

SETS_SHOWN = 10


class TestSetForm(forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=120)
    size = forms.IntegerField(label=gettext_lazy("Cases"), min_value=1, max_value=100, initial=20)


def quality(request: SignedInRequest, campaign_id: UUID) -> HttpResponse:
    """Shows an administrator the readers' scores, and makes a test set."""
    campaign = administered(request, campaign_id)
    form = TestSetForm(request.POST or None, label_suffix="")
    if form.is_valid():
        known_cases.make_test_set(request.user, campaign, **form.cleaned_data)
        messages.success(request, _("Readers will find the test set beside their queue."))
        return redirect("readers", campaign.id)
    figures, as_of = figures_of(campaign, "readers")
    tests = [
        (each, each.cases.count(), scores_on(each)) for each in campaign.test_sets.order_by("-created_at")[:SETS_SHOWN]
    ]
    return render(
        request,
        "dashboard/readers.html",
        {"campaign": campaign, "form": form, "tests": tests, "as_of": as_of} | figures,
    )


def own_tests(request: SignedInRequest) -> HttpResponse:
    """Lists a reader's test sets, with their score on each that they have finished."""
    sets = TestSet.objects.filter(campaign__in=require_anywhere(request.user, Ability.grade)).order_by("-created_at")
    tests = []
    for test_set in sets[:SETS_SHOWN]:
        left = list(known_cases.unanswered(request.user, test_set))
        # A running score would give away each case's answer.
        tests.append((test_set, left, None if left else scores_on(test_set).get(request.user.username)))
    return render(request, "dashboard/tests.html", {"tests": tests})


def test_case(request: SignedInRequest, case_id: UUID) -> HttpResponse:
    """Shows one case of a test set, and takes the answer."""
    require_same_reader(request)
    cases = KnownCase.objects.filter(test_set__campaign__in=campaigns_for(request.user, Ability.grade))
    known = get_object_or_404(cases, id=case_id)
    visit = known.final.visit
    if request.method != "POST":
        context = describe(visit, Shown(form=True, history=False)) | {
            "action": request.path,
            "test_set": known.test_set,
        }
        return render(request, "dashboard/case.html", context)
    known_cases.answer(request.user, known, read_submission(visit, request.POST).findings)
    following = known_cases.unanswered(request.user, known.test_set).first()
    url = reverse("test-case", args=[following.id]) if following else reverse("tests")
    return JsonResponse({"url": url}) if from_script(request) else redirect(url)
