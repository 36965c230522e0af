import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError

from okulo.analysis.models import Job
from okulo.api.wire import CLOCK_HEADER
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Camera
from okulo.people.models import Person
from okulo.privacy.erasure import withdraw_consent
from okulo.screening.models import Capture, Visit
from okulo.vault import store
from tests.server.world import days_ago, healthy, run_jobs


def put_file(world, capture, image, **changes):
    document = {"participant": capture, "identity": {"name": "1.jpg"}, "visit": capture, "eye": "left"}
    return world.put(f"files/{capture}/", f"file/{capture}", document | {"captured_at": days_ago(3)} | changes, image)


def test_one_request_makes_a_finished_and_audited_visit(world):
    capture, before = uuid.uuid4(), Event.objects.count()
    assert put_file(world, capture, healthy()).status_code == 201
    visit = Visit.objects.get()
    assert (visit.finished, visit.consent, visit.captured_at.date()) == (True, "held_by_sender", days_ago(3).date())
    assert list(Event.objects.order_by("number").values_list("action", flat=True))[before:] == [
        Action.PERSON_REGISTERED,
        Action.VISIT_STARTED,
        Action.CAPTURE_RECEIVED,
        Action.VISIT_FINISHED,
    ]
    run_jobs()
    [state] = world.api.post("/api/v1/capture-states/", {"ids": [capture, uuid.uuid4()]}, "application/json").json()
    assert (state["id"], state["result"]["triage"]) == (str(capture), "routine")


def test_a_file_is_dated_by_its_age_when_the_senders_clock_is_wrong(world):
    capture = uuid.uuid4()
    document = {"participant": capture, "identity": {"name": "1.jpg"}, "visit": capture, "eye": "left"}
    document["captured_at"], clock = days_ago(403), {CLOCK_HEADER: days_ago(400).isoformat()}
    world.put(f"files/{capture}/", f"file/{capture}", document, healthy(), headers=clock)
    assert abs(Visit.objects.get().captured_at - days_ago(3)).total_seconds() < 60


def test_a_renamed_copy_is_a_duplicate_and_other_content_a_conflict(world):
    capture, image = uuid.uuid4(), healthy()
    put_file(world, capture, image)
    assert put_file(world, capture, image, identity={"name": "copy.jpg"}, visit=uuid.uuid4()).json()["duplicate"]
    assert put_file(world, capture, healthy()).status_code == 409
    assert (Visit.objects.count(), Job.objects.count(), store.get(Capture.objects.get().upload)) == (1, 1, image)


def test_another_campaign_can_neither_claim_a_file_nor_read_its_result(world, elsewhere):
    capture, image = uuid.uuid4(), healthy()
    put_file(world, capture, image)
    assert put_file(elsewhere, capture, image).status_code == 409
    assert put_file(elsewhere, uuid.uuid4(), image, visit=capture).status_code == 409
    assert elsewhere.api.post("/api/v1/capture-states/", {"ids": [capture]}, "application/json").json() == []
    assert (Person.objects.count(), Capture.objects.count()) == (1, 1)


def test_a_failure_part_way_leaves_nothing_to_block_the_file_under_another_name(world, monkeypatch):
    def fail(*_arguments):
        raise OperationalError

    capture, image = uuid.uuid4(), healthy()
    with monkeypatch.context() as outage:
        outage.setattr("okulo.analysis.job_queue.enqueue", fail)
        assert put_file(world, capture, image).status_code == 503
    assert not Person.objects.exists()
    assert put_file(world, capture, image, identity={"name": "renamed.jpg"}).status_code == 201


@pytest.mark.parametrize("same_visit", [True, False])
def test_a_file_from_before_an_erasure_is_not_kept(world, tmp_path, django_capture_on_commit_callbacks, same_visit):
    person = uuid.uuid4()
    put_file(world, person, healthy())
    with django_capture_on_commit_callbacks(execute=True):
        withdraw_consent(world.administrator, Person.objects.get())
        response = put_file(
            world, uuid.uuid4(), healthy(), participant=person, visit=person if same_visit else uuid.uuid4()
        )
    assert response.json()["duplicate"]
    assert (Capture.objects.count(), Person.objects.get().sealed_identity) == (1, None)
    assert not list(tmp_path.rglob("*.sealed"))


def test_a_visit_keeps_its_camera_only_while_all_its_files_name_it(world):
    first, second = (Camera.objects.create(campaign=world.campaign, name=name) for name in ("Desk", "Handheld"))
    visit = uuid.uuid4()
    cameras = []
    for camera in (first, first, second, first):
        put_file(world, uuid.uuid4(), healthy(), participant=visit, visit=visit, camera=camera.id)
        cameras.append(Visit.objects.get().camera)
    assert cameras == [first, first, None, None]


def test_a_folder_from_the_browser_names_its_camera(world):
    camera = Camera.objects.create(campaign=world.campaign, name="Desk")
    assert str(camera.id) in world.admin.get(world.url("import/")).text
    form = {"file": SimpleUploadedFile("1.jpg", healthy()), "modified": 1_700_000_000_000, "camera": camera.id}
    world.admin.post(world.url("import/file/"), form)
    assert Visit.objects.get().camera == camera
