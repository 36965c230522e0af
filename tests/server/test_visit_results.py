"""The model's result for a whole visit, in the queue, the API and the case page."""

import pytest

from okulo.analysis.captures import captures_with_results
from okulo.analysis.grading_models import models_in_use
from okulo.analysis.models import Result
from okulo.analysis.visit_results import eye_results_of, verdict_of
from okulo.campaigns.models import Camera
from okulo.grading import workflow
from okulo.grading.models import FinalGrade, Priority
from okulo.screening.models import Visit
from okulo.screening.signals import Change
from tests.server.world import signed_in

NOISY = {"gradable": False, "shows": [], "fault": "glare", "advice": "Glare", "triage": "retake", "p_referable": 0.5}
BORDERLINE = {"grade": 2, "p_referable": 0.6, "referable": True, "triage": "refer"}


def with_results(visit, *changes):
    """Changes the results of a visit's pictures, right eyes first, and ranks it again."""
    for result, change in zip(
        Result.objects.filter(capture__visit=visit).order_by("-capture__eye"), changes, strict=True
    ):
        result.summary |= {"looks_like": None, "p_referable": 0.02} | change
        result.save()
    visit = Visit.objects.get(id=visit.id)
    workflow.on_visit_changed(visit, Change.DETAILS)
    return visit


def test_a_good_photograph_makes_up_for_a_poor_one_everywhere(world):
    visit = with_results(world.visit(["right", "right", "left"]), NOISY | {"referable": True}, {}, {})
    assert visit.case.priority == Priority.ROUTINE
    result = world.api.get(f"/api/v1/visits/{visit.id}/").json()["result"]
    assert (result["triage"], result["needs"]) == ("routine", {})
    assert "The model, for this person" not in signed_in(world.reader).get(f"/cases/{visit.id}/").text

    world.grade(visit, right=0, left=0)
    final = FinalGrade.objects.get()
    assert (final.model_routine, final.model_score) == (True, pytest.approx(result["p_referable"]))
    assert "The model, for this person" in signed_in(world.reader).get(f"/cases/{visit.id}/").text


def test_an_eye_that_is_unclear_or_missing_is_named(world):
    visit = with_results(world.visit(["right"]), NOISY | {"shows": ["disc"], "p_referable": 0.01})
    assert visit.case.priority == Priority.UNCERTAIN
    needs = world.api.get(f"/api/v1/visits/{visit.id}/").json()["result"]["needs"]
    assert needs == {"right": ["macula"], "left": ["macula", "disc"]}
    assert world.api.get(f"/api/v1/visits/{world.visit(analysed=False).id}/").json()["result"] is None


def test_the_campaigns_threshold_governs_referral_but_not_another_models_scores(world):
    visit = with_results(world.visit(), BORDERLINE, {"p_referable": 0.3})
    assert visit.case.priority == Priority.REFER
    world.configure(refer_threshold=0.9)
    same = {"bundle": models_in_use(world.campaign)}
    assert with_results(visit, BORDERLINE | same, same).case.priority == Priority.ROUTINE
    assert with_results(visit, BORDERLINE | {"bundle": "older"}, {}).case.priority == Priority.REFER

    Camera.objects.create(campaign=world.campaign, name="Desk camera")
    assert [each["threshold"] for each in world.api.get("/api/v1/device/").json()["cameras"]] == [0.9]


def test_laser_scars_reach_the_clinical_rules_and_are_never_routine(world):
    visit = with_results(world.visit(), {"findings": ["laser"], "triage": "refer"}, {})
    captures = captures_with_results(visit)
    finding = dict(eye_results_of(visit, captures))["right"].as_finding()
    assert (finding.laser, finding.others) == (True, ())
    assert (verdict_of(visit, captures).triage, visit.case.priority) == ("refer", Priority.REFER)
    world.grade(visit, right=0, left=0)
    assert "Laser scars" in signed_in(world.reader).get(f"/cases/{visit.id}/").text
