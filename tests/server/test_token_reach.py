"""A token reaches its own worker's visits, and nothing that a phone holds is stranded."""

import uuid
from datetime import UTC, datetime

import pytest
from django.test import RequestFactory
from django.urls import get_resolver
from rest_framework.views import APIView

from okulo.api.permissions import DenyAll
from okulo.campaigns import devices, members
from okulo.campaigns.models import Role
from okulo.common.file_uploads import CameraFile, plan_upload
from tests.server.field import with_phone_of
from tests.server.world import healthy, run_jobs


@pytest.fixture
def colleague(world):
    return world.member("colleague", Role.FIELD_WORKER)


def readable(world, visit):
    """How many of the four ways of asking give a result of this visit."""
    capture = visit.captures.first().id
    answers = [
        world.api.get(f"/api/v1/{path}/").status_code == 200 for path in (f"visits/{visit.id}", f"captures/{capture}")
    ]
    for path, wanted in (("visit-states", visit.id), ("capture-states", capture)):
        answers.append(bool(world.api.post(f"/api/v1/{path}/", {"ids": [wanted]}, "application/json").json()))
    return sum(answers)


def test_another_workers_token_neither_reads_nor_changes_a_visit(world, colleague):
    earlier_phone = with_phone_of(world, colleague)
    visit = world.visit(["left"])
    for other in (earlier_phone, with_phone_of(world, colleague)):
        assert readable(other, visit) == 0
        assert other.put_capture(visit.id, "right", healthy()).status_code == 404
        assert other.finish(visit.id, "right").status_code == 404
    devices.revoke(world.administrator, world.device)
    assert earlier_phone.finish(visit.id, "right").status_code == 404
    visit.refresh_from_db()
    assert (visit.captures.count(), visit.absent_eyes) == (1, [])


def test_a_workers_replacement_phone_carries_on(world):
    visit = world.visit(["left"])
    replacement = with_phone_of(world, world.worker)
    assert replacement.put_capture(visit.id, "right", healthy()).status_code == 201
    assert readable(replacement, visit) == 4


def test_a_phone_that_changed_hands_sends_the_rest_of_a_visit_but_learns_no_result(world, colleague):
    visit = world.visit(["left"])
    heir = with_phone_of(world, colleague)
    assert "ask an administrator" in heir.put_capture(visit.id, "right", healthy()).json()["message"]
    assert "colleague tried to send more of a visit" in world.admin.get(world.url("team/")).text
    world.admin.post(f"/campaigns/devices/{world.device.id}/revoke/")
    assert heir.put_capture(visit.id, "right", healthy()).status_code == 201
    assert heir.finish(visit.id).status_code == 200
    assert readable(heir, visit) == 0


def test_a_retake_is_reached_by_whoever_was_given_it(world):
    visit = world.visit()
    world.grade(visit, right="ungradable", left=0)
    members.add_member(world.administrator, world.campaign, world.reader.username, Role.FIELD_WORKER)
    other = with_phone_of(world, world.reader)
    assert readable(other, visit) == 0
    world.admin.post(f"/referrals/{visit.person_id}/assign/", {"owner": world.reader.id})
    assert readable(other, visit) == 4
    assert [other.put_capture(visit.id, "right", healthy()).status_code for _ in range(2)] == [201, 201]


def test_two_workers_send_one_persons_files_and_each_gets_the_results_of_only_those_they_sent(world, colleague):
    def send(sender, upload):
        document = {name: getattr(upload, name) for name in ("identity", "visit", "captured_at", "eye")}
        document["participant"] = upload.person
        return sender.put(f"files/{upload.capture}/", f"file/{upload.capture}", document, upload.image).status_code

    files = [CameraFile("eye.jpg", healthy(), datetime.now(UTC)) for _ in range(3)]
    first, shared, second = uploads = [plan_upload(file, world.campaign.id, "MRN-1", "left") for file in files]
    other = with_phone_of(world, colleague)
    assert [send(world, first), send(world, shared), send(other, shared), send(other, second)] == [201, 201, 200, 201]
    run_jobs()
    asked = {"ids": [each.capture for each in uploads]}
    states = other.api.post("/api/v1/capture-states/", asked, "application/json").json()
    assert {uuid.UUID(each["id"]) for each in states if each["result"]} == {shared.capture, second.capture}
    assert other.api.get(f"/api/v1/visits/{first.visit}/").status_code == 404


def test_every_api_view_names_its_permission_and_one_that_does_not_is_closed():
    class Forgotten(APIView):
        def get(self, _request):
            pytest.fail("The view ran.")

    assert Forgotten.as_view()(RequestFactory().get("/")).status_code == 403
    for view in (pattern.callback for pattern in get_resolver("okulo.api.urls").url_patterns):
        assert DenyAll not in view.initkwargs.get("permission_classes", view.cls.permission_classes)
