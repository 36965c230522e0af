"""A camera's calibration in a campaign, from proposal to withdrawal."""

import uuid
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from okulo.analysis.grading_models import activate, models_in_use
from okulo.analysis.models import Calibration, Result
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Camera
from okulo.clinical.calibration import TooFewError, calibrate
from okulo.common.errors import RefusedError
from okulo.grading import calibrations, clearance, workflow
from okulo.grading.calibration_sample import sample_of
from okulo.grading.models import Case, FinalGrade, Priority, Reading
from okulo.grading.rejudging import apply_new_thresholds
from okulo.people.models import Person
from okulo.reporting.model_record import model_record
from okulo.screening.models import Visit
from okulo.screening.signals import Change
from tests.server.world import days_ago, signed_in, standing

DEFAULT = 0.2


class Clinic:
    """A camera whose visits score as a test says."""

    def __init__(self, world):
        world.configure(refer_threshold=DEFAULT)
        self.world = world
        self.camera = Camera.objects.create(campaign=world.campaign, name="Desk camera")
        self.doctor = signed_in(world.reader)

    def graded(self, count, score, *, referable, **changes):
        """Stores the final grades of people photographed just now."""
        campaign = self.world.campaign
        people = Person.objects.bulk_create(Person(id=uuid.uuid4(), campaign=campaign) for _ in range(count))
        about = {"campaign": campaign, "camera": self.camera, "worker": self.world.worker}
        visits = Visit.objects.bulk_create(
            Visit(id=uuid.uuid4(), person=each, captured_at=timezone.now(), **about) for each in people
        )
        readings = Reading.objects.bulk_create(Reading(visit=each, revision=0, assisted=False) for each in visits)
        values = {
            "basis": "single",
            "stage": 2 * referable,
            "gradable": True,
            "referable": referable,
            "models_used": models_in_use(campaign),
            "model_routine": score < DEFAULT,
            "refers_up_to": score,
            "triage_anyway": "routine",
            "independent": True,
            "decided_at": timezone.now(),
        }
        FinalGrade.objects.bulk_create(
            FinalGrade(campaign=campaign, visit=each.visit, reading=each, revision=0, **values | changes)
            for each in readings
        )

    def proposed(self, threshold, referable=20):
        """Grades enough people for this threshold to be proposed."""
        self.graded(referable, 0.8, referable=True)
        self.graded(30, threshold / 2, referable=False)
        self.graded(10, threshold, referable=False)
        calibrations.review_all()
        return self.camera.calibrations.proposed().get()

    def decide(self, calibration, action):
        response = self.doctor.post(f"/campaigns/calibrations/{calibration.id}/", {"action": action})
        apply_new_thresholds()
        calibration.refresh_from_db()
        return response.status_code

    def accepted(self, threshold, referable=20):
        calibration = self.proposed(threshold, referable)
        self.decide(calibration, "accept")
        return calibration

    def waiting(self, score, **about):
        """Takes a real visit, and gives its photograph a score."""
        visit = self.world.visit(["left"], ["right"], **{"camera": self.camera.id} | about)
        result = Result.objects.get(capture__visit=visit)
        result.summary |= {"grade": 0, "p_referable": score, "oedema": "none", "findings": [], "looks_like": None}
        result.save()
        workflow.on_visit_changed(visit, Change.DETAILS)
        return visit

    @property
    def threshold(self):
        return self.world.api.get("/api/v1/device/").json()["cameras"][0]["threshold"]

    @property
    def page(self):
        return self.doctor.get(self.world.url("calibration/")).text


@pytest.fixture
def clinic(world, sampled, monkeypatch):
    # A lone photograph's score is then its visit's, whatever the shipped model's calibration.
    monkeypatch.setattr("okulo.analysis.visit_results.manifest_of", lambda _name: SimpleNamespace(thresholds={}))
    return Clinic(world)


def priority(visit):
    return Case.objects.get(visit=visit).priority


def test_a_proposal_changes_nothing_until_a_doctor_accepts_it_and_only_for_its_camera(world, clinic):
    proposal = clinic.proposed(0.5)
    own = clinic.waiting(0.3)
    unnamed = clinic.waiting(0.3, camera=uuid.uuid4())
    assert (clinic.threshold, priority(own)) == (DEFAULT, Priority.REFER)
    assert "waits for an ophthalmologist" in clinic.doctor.get("/queue/").text
    with pytest.raises(RefusedError):
        calibrations.accept(world.administrator, proposal)
    assert model_record(world.campaign)["all"]["specificity"]["value"] == 0

    assert [clinic.decide(proposal, "accept") for _ in range(2)] == [302, 409]
    assert (clinic.threshold, priority(own), priority(unnamed)) == (0.5, Priority.ROUTINE, Priority.REFER)
    assert model_record(world.campaign)["all"]["specificity"]["value"] == 0.75
    assert Event.objects.get(action=Action.CALIBRATION_ACCEPTED).actor == "north-reader"
    assert "A new threshold" not in clinic.doctor.get("/queue/").text
    assert "A new threshold is in use" in world.admin.get("/campaigns/").text
    world.admin.post(f"/campaigns/calibrations/{proposal.id}/dismiss/", {"status": "accepted"})
    assert "A new threshold" not in world.admin.get("/campaigns/").text

    clinic.decide(proposal, "withdraw")
    assert (clinic.threshold, priority(own)) == (DEFAULT, Priority.REFER)
    assert "back on the default" in world.admin.get("/campaigns/").text


def test_a_declined_proposal_returns_only_with_fresh_evidence_or_when_asked_for(clinic):
    clinic.decide(clinic.proposed(0.5), "decline")
    clinic.graded(14, 0.8, referable=True)
    calibrations.review_all()
    assert not Calibration.objects.proposed().exists()
    clinic.graded(1, 0.8, referable=True)
    calibrations.review_all()
    clinic.decide(Calibration.objects.proposed().get(), "decline")
    clinic.doctor.post(f"/campaigns/cameras/{clinic.camera.id}/calibrate/")
    assert "Accept the proposal" in clinic.page


def test_a_proposal_that_later_grades_contradict_cannot_be_accepted_and_is_replaced(clinic):
    proposal = clinic.proposed(0.5)
    clinic.graded(3, 0.3, referable=True)
    assert clinic.decide(proposal, "accept") == 409
    calibrations.review_all()
    assert Calibration.objects.proposed().get().threshold <= 0.3


def test_only_blind_grades_of_these_weights_count_and_the_page_says_how_many_more(clinic):
    clinic.graded(9, 0.8, referable=True)
    clinic.graded(17, 0.1, referable=False)
    for referable in (True, False):
        clinic.graded(30, 0.8, referable=referable, independent=False)
        clinic.graded(30, 0.8, referable=referable, models_used="earlier")
    clinic.graded(30, 0.1, referable=False, basis="model")
    clinic.graded(30, 0.1, referable=False, gradable=False)
    calibrations.review_all()
    with pytest.raises(TooFewError, match=r"6 more with .* 3 more without"):
        calibrate(sample_of(clinic.camera).people)
    assert (Calibration.objects.exists(), "More referable people needed" in clinic.page) == (False, True)


def test_grades_do_not_count_while_earlier_visits_wait_and_a_real_grade_keeps_its_score(world, clinic):
    backlog = clinic.waiting(0.05, captured_at=days_ago(2))
    clinic.graded(20, 0.8, referable=True)
    assert (sample_of(clinic.camera).people, sample_of(clinic.camera).held_back) == ([], 20)
    world.grade(backlog, left=2)
    oldest = sample_of(clinic.camera).people[20]
    assert (oldest.referable, oldest.score, oldest.can_be_cleared) == (True, pytest.approx(0.05), True)


def test_drift_withdraws_it_and_returns_those_whom_it_cleared_to_a_reader(world, clinic):
    calibration = clinic.accepted(0.5, referable=50)
    clearance.switch(world.administrator, world.campaign, on=True)
    doubtful, clear = (clinic.waiting(score) for score in (0.3, 0.05))
    clearance.clear_routine_cases()
    assert standing() == [("recall", "none")] * 2
    clinic.graded(200, 0.8, referable=True, decided_at=timezone.now() - timedelta(hours=1))
    for status in ("accepted", "drifted"):
        clinic.graded(1, 0.4, referable=True)
        calibrations.review_all()
        calibration.refresh_from_db()
        assert calibration.status == status

    apply_new_thresholds()
    later = clinic.waiting(0.05)
    clearance.clear_routine_cases()
    world.campaign.refresh_from_db()
    assert world.campaign.cleared_by
    assert {case.visit for case in Case.objects.filter(unread=True)} == {doubtful, later}
    assert (clinic.threshold, clear.step.kind) == (DEFAULT, "recall")
    assert "withdrawn for drift" in clinic.doctor.get("/queue/").text
    assert "missed clearly more" in clinic.page
    world.grade(doubtful, left=2)
    assert ("refer", "moderate") in standing()


def test_drift_never_raises_a_threshold_and_shows_in_the_scores_before_any_miss(clinic):
    calibration = clinic.accepted(0.05)
    clinic.graded(200, 0.001, referable=False, basis="model")
    calibrations.review_all()
    calibration.refresh_from_db()
    assert (calibration.drift, clinic.threshold) == ("scores", 0.05)
    assert not Calibration.objects.proposed().exists()


def test_new_weights_end_it_at_once_but_a_new_default_does_not(world, clinic):
    calibration = clinic.accepted(0.5)
    waiting = clinic.waiting(0.3)
    activate(world.administrator, world.campaign, "mobilenet", 0.1)
    calibrations.review_all()
    assert clinic.threshold == 0.5
    activate(world.administrator, world.campaign, "densenet", 0.25)
    assert clinic.threshold == 0.25
    apply_new_thresholds()
    assert priority(waiting) == Priority.REFER
    calibrations.review_all()
    assert (Calibration.objects.get().status, clinic.decide(calibration, "accept")) == ("outdated", 409)
    assert "since the model changed" in clinic.doctor.get("/queue/").text
