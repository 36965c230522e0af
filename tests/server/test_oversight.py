"""Watching the readers and the model, and changing the model."""

import json
import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from okulo.analysis.models import Result, TrialResult
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Camera, Role
from okulo.common.proportions import wilson_interval
from okulo.grading import clearance, sampling
from okulo.grading.models import Case, FinalGrade, KnownCase, Reading
from okulo.reporting import snapshots
from okulo.reporting.model_record import model_record
from okulo.reporting.model_trial import trial_figures
from okulo.reporting.overview import overview
from okulo.reporting.reader_quality import reader_quality
from okulo.screening.models import Visit
from okulo_vision.manifest import SHIPPED
from tests.server.care import record as record_fact
from tests.server.world import days_ago, healthy, run_jobs, signed_in, standing


def copies(final, count, **changes):
    """More cases like one that went the whole way."""
    for _ in range(count):
        visit = Visit.objects.get(id=final.visit_id)
        reading = Reading.objects.get(id=final.reading_id)
        visit.id = uuid.uuid4()
        visit.camera = changes.get("camera")
        reading.id = uuid.uuid4()
        reading.visit = visit
        case = Case.objects.get(visit=final.visit_id)
        case.visit = visit
        for row in (visit, case, reading):
            row.save(force_insert=True)
        copy = FinalGrade.objects.get(id=final.id)
        vars(copy).update(changes, id=None, visit_id=visit.id, reading_id=reading.id, decided_at=timezone.now())
        copy.save(force_insert=True)


@pytest.fixture
def caught(world, sick):
    world.grade(world.visit({"left": sick()}, ["right"]), left=4)
    return FinalGrade.objects.get()


def change(world, action, **form):
    response = world.admin.post(world.url("model/change/"), {"action": action, **form})
    world.campaign.refresh_from_db()
    return response


def test_the_wilson_interval_has_its_known_values():
    assert wilson_interval(0.8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert wilson_interval(1, 35) == pytest.approx((0.901, 1), abs=0.001)


def test_the_model_may_clear_only_on_an_independent_record_and_a_tenth_are_still_read(world, caught, monkeypatch):
    copies(caught, 60, independent=False)
    assert change(world, "clear").status_code == 409
    copies(caught, 49)
    cleared = world.visit(["left"], ["right"])
    checked = world.visit(["left"], ["right"])
    pregnant = world.visit(["left"], ["right"], context={"pregnant": True})
    one_eye = world.visit(["left"])
    known = world.visit(["left"], ["right"], person=caught.visit.person_id)
    clearance.clear_routine_cases()
    assert Visit.objects.filter(case__unread=True).count() == 5

    monkeypatch.setattr(sampling, "is_sampled", lambda _purpose, visit_id: visit_id == checked.id)
    change(world, "clear")
    clearance.clear_routine_cases()
    assert set(Visit.objects.filter(case__unread=True)) == {checked, pregnant, one_eye, known}
    assert (cleared.final_grades.get().basis, cleared.step.kind) == ("model", "recall")

    world.grade(checked, left=2)
    assert clearance.record_of(world.campaign).sensitivity == 50 / 60
    waiting = world.visit(["left"], ["right"])
    clearance.clear_routine_cases()
    assert Event.objects.get(action=Action.CLEARANCE_OFF).detail == "its record fell"
    assert Case.objects.get(visit=waiting).unread


def test_the_model_clears_nobody_to_whom_an_added_rule_applies_or_who_has_a_history(world, caught, sampled):
    def visit(**about):
        return world.visit(["left"], ["right"], **about)

    def returning(left=0, **earlier):
        before = visit(captured_at=days_ago(400), **earlier)
        world.grade(before, left=left)
        if left != "ungradable" and before.step.is_referral:
            record_fact(world.administrator, before.person, "seen")
        return visit(person=before.person_id)

    copies(caught, 50)
    contexts = [{"acuity_left": "6/18"}, {"symptoms": "new"}, {"treated_before": True}, {"pregnancy_weeks": 12}]
    for context in contexts:
        visit(context=context)
    returning(1)
    returning({"stage": 0, "laser": True})
    returning(context={"acuity_left": "CF"})
    suitable = {visit(), returning(), returning("ungradable")}
    change(world, "clear")
    clearance.clear_routine_cases()
    assert {case.visit for case in Case.objects.filter(clearance="cleared")} == suitable
    assert Case.objects.filter(unread=True).count() == len(contexts) + 3


def test_clearing_stops_but_the_record_stays_when_the_threshold_changes(world, caught):
    copies(caught, 50)
    change(world, "clear")
    assert world.campaign.cleared_by
    change(world, "activate", grading_model="mobilenet", threshold="0.3")
    assert (world.campaign.cleared_by, clearance.record_of(world.campaign).cases) == ("", 51)
    assert change(world, "activate", grading_model="mobilenet", threshold="0.9").status_code == 400


def test_a_camera_on_which_the_model_misses_disease_raises_a_drift_warning(world, caught):
    camera = Camera.objects.create(campaign=world.campaign, name="Clip-on")
    copies(caught, 30)
    assert "clearly worse" not in world.admin.get(world.url("model/")).text
    copies(caught, 6, camera=camera, triage_anyway="routine", refers_up_to=0.001, model_stage=0, model_score=0.01)
    record = model_record(world.campaign)
    assert [(row["label"], row["sensitivity"]["value"], row["drift"]) for row in record["camera"]] == [
        ("", 1, False),
        ("Clip-on", 0, True),
    ]
    assert record["all"]["sensitivity"]["value"] == 31 / 37
    assert "clearly worse" in world.admin.get(world.url("model/")).text


def bundle_files(**changes):
    files = {path.name: path.read_bytes() for path in (SHIPPED / "mobilenet").iterdir()}
    files["manifest.json"] = json.dumps(json.loads(files["manifest.json"]) | changes).encode()
    return {"files": [SimpleUploadedFile(name, content) for name, content in files.items()]}


@pytest.mark.parametrize(
    "changes",
    [{"sha256": "0"}, {"size": 224}, {"role": "gate"}, {"thresholds": {}}, {"outputs": ["any"]}, {"name": "../x"}],
)
def test_a_bundle_that_would_not_work_is_not_installed(world, changes):
    assert (
        "was not installed" in world.admin.post(world.url("model/install/"), bundle_files(**changes), follow=True).text
    )
    assert not world.campaign.grading_models.exists()


def test_a_bundle_is_installed_compared_activated_and_rolled_back(world, elsewhere, caught):
    world.grade(world.visit(["left"], ["right"]), left=0)
    jumpy = {"stage_1": 0.5, "stage_2": 1.5, "stage_3": 2.5, "stage_4": 3.5, "refer": 1e-9}
    world.admin.post(world.url("model/install/"), bundle_files(name="jumpy", thresholds=jumpy))
    name = world.campaign.grading_models.get().bundle
    assert change(elsewhere, "activate", grading_model=name).status_code == 404

    change(world, "compare", grading_model=name)
    run_jobs()
    rows = trial_figures(world.campaign, name)["rows"]
    assert [(row["sensitivity"]["value"], row["specificity"]["value"]) for row in rows] == [(1, 1), (1, 0)]
    assert standing() == [("urgent", "proliferative"), ("recall", "none")]
    assert "Visits that more than one" in world.admin.get(world.url("model/")).text

    for action, grading_model, triage in [("activate", name, "refer"), ("roll-back", "mobilenet", "routine")]:
        change(world, action, grading_model=name)
        result = Result.objects.get(capture__visit=world.visit(["left"]))
        assert (result.bundle.startswith(grading_model), result.summary["triage"]) == (True, triage)
        assert world.api.get("/api/v1/device/").json()["models"]["grader"]["name"] == grading_model.partition("-")[0]


def test_a_comparison_leaves_out_what_an_earlier_version_of_a_model_said(world, caught):
    change(world, "compare", grading_model="densenet")
    run_jobs()
    fresh = trial_figures(world.campaign, "densenet")
    assert fresh["rows"][0]["sensitivity"]["value"] == 1
    earlier = {"bundle": "mobilenet-earlier", "grade": 0, "p_referable": 0, "triage": "routine"}
    TrialResult.objects.filter(grading_model="mobilenet").update(summary=earlier)
    assert trial_figures(world.campaign, "densenet") is None

    change(world, "compare", grading_model="densenet")
    run_jobs()
    assert trial_figures(world.campaign, "densenet") == fresh


def test_readers_are_scored_on_their_first_blind_grades(world):
    world.configure(reading_policy="double")
    first, second, third = world.readers(3)
    agreed = world.visit()
    disputed = world.visit()
    for reader in (first, second):
        world.grade(agreed, reader, right=2, left=0)
    for reader, stage in [(first, 3), (second, 1), (third, 3)]:
        world.grade(disputed, reader, right=stage, left=0)
    quality = reader_quality(world.campaign)
    scores = [(row["name"], row["eyes"], row["exact"], row["sensitivity"]) for row in quality["readers"]]
    assert scores == [("north-reader", 4, 1, 1), ("reader-2", 4, 0.75, 0.5)]
    assert [(row["names"], row["exact"]) for row in quality["pairs"]] == [(("north-reader", "reader-2"), 0.75)]
    assert "75.0%" in world.admin.get(world.url("readers/")).text


def test_a_doctor_is_not_scored_against_her_own_ruling(world):
    visit = world.visit()
    world.grade(visit, world.member("grader", Role.GRADER), right=0, left=2)
    world.grade(visit, right=0, left=4)
    scores = [(row["name"], row["eyes"], row["exact"]) for row in reader_quality(world.campaign)["readers"]]
    assert scores == [("grader", 2, 0.5), ("north-reader", 0, None)]


def test_a_test_set_is_read_blind_and_changes_no_record(world):
    author, candidate = world.readers(2)
    for stage in (0, 3):
        world.grade(world.visit(["left"], ["right"]), author, left=stage)
    world.admin.post(world.url("readers/"), {"name": "Spring", "size": 20})
    before = standing()
    client = signed_in(candidate)
    assert "read all of these" in signed_in(author).get("/queue/tests/").text
    for case in KnownCase.objects.all():
        assert "%" not in client.get("/queue/tests/").text.partition("<main")[2]
        visit = case.final.visit
        url = f"/queue/tests/{case.id}/"
        assert not any(text in client.get(url).text for text in (visit.code, "north-reader", "Model:"))
        answers = [client.post(url, {"revision": visit.case.revision, "left-stage": 0}).status_code for _ in range(2)]
        assert answers == [302, 409]
    assert "50.0%" in client.get("/queue/tests/").text
    assert (standing(), Reading.objects.count()) == (before, 2)


def test_the_overview_counts_people_and_a_large_campaign_is_served_from_a_snapshot(world, monkeypatch):
    camera = Camera.objects.create(campaign=world.campaign, name="Clip-on")
    treated = world.visit()
    world.grade(treated, right=4, left=0)
    for what in ("attended", "treated"):
        record_fact(world.administrator, treated.person, what)
    world.grade(world.visit(person=treated.person_id), right=2, left=0)
    world.grade(world.visit(camera=camera.id), right=0, left="ungradable")
    world.visit({"left": healthy()})

    figures = overview(world.campaign)
    assert figures["funnel"] == {
        "registered": 3,
        "invited": 0,
        "screened": 3,
        "read": 2,
        "graded": 1,
        "referred": 1,
        "attended": 1,
        "treated": 1,
    }
    assert (figures["stages"], figures["ungradable"]["camera"]) == ([0, 0, 1, 0, 1], [("Clip-on", 1, 1), (None, 2, 0)])
    live = world.admin.get(world.url()).text
    monkeypatch.setattr(snapshots, "LARGE", 2)
    snapshots.refresh_stale()
    for tab in ("readers/", "model/", ""):
        assert "Figures from" in (page := world.admin.get(world.url(tab)).text)
    assert page.partition('class="totals"')[2] == live.partition('class="totals"')[2]
