import errno
import uuid
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone
from drf_spectacular.validation import validate_schema

from okulo.analysis.models import Job
from okulo.api.wire import LARGEST_CAPTURE, SEALED_TYPE
from okulo.screening.models import Capture, Visit
from okulo.vault import keys, store
from tests import images
from tests.server.world import healthy, run_jobs


def code(response):
    return response.status_code, response.json().get("code")


def test_the_same_capture_again_is_a_duplicate_and_changed_content_a_conflict(world, tmp_path):
    visit, capture, image = world.visit(eyes=()), uuid.uuid4(), healthy()
    assert world.put_capture(visit.id, "left", image, capture).json()["duplicate"] is False
    assert world.put_capture(visit.id, "left", image, capture).json()["duplicate"] is True
    assert code(world.put_capture(visit.id, "right", image, capture)) == (409, "conflict")
    assert code(world.put_capture(visit.id, "left", healthy(), capture)) == (409, "conflict")
    assert (Capture.objects.count(), Job.objects.count(), len(list(tmp_path.rglob("*.sealed")))) == (1, 1, 1)
    assert store.get(Capture.objects.get().upload) == image


def test_a_visit_is_idempotent_too(world):
    visit = uuid.uuid4()
    assert [world.put_visit(visit).status_code, world.put_visit(visit).status_code] == [201, 200]
    assert code(world.put_visit(visit, identity={"name": "Someone else"})) == (409, "conflict")


def test_no_visit_is_taken_without_consent(world):
    response = world.put_visit(uuid.uuid4(), consent="refused")
    assert code(response) == (400, "invalid")
    assert "consent" in response.json()["message"]
    assert not Visit.objects.exists()


def test_nothing_is_acknowledged_when_the_disk_is_full(world, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    visit = world.visit(eyes=())
    monkeypatch.setattr("os.fsync", fail)
    assert code(world.put_capture(visit.id, "left", healthy())) == (503, "unavailable")
    assert not Capture.objects.exists()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda _: healthy(), "unopenable"),
        (lambda context: keys.seal(b"{}\n", context)[:40], "unopenable"),
        (lambda _: keys.seal(b"{}\n", f"capture/{uuid.uuid4()}"), "unopenable"),
        (lambda context: b"OKULO\1" + bytes(8) + keys.seal(b"{}\n", context)[14:], "unopenable"),
        (lambda context: keys.seal(healthy(), context), "invalid"),
        (lambda context: keys.seal(b"[" * 9000, context), "invalid"),
        (lambda context: keys.seal(b"null\n", context), "invalid"),
    ],
    ids=["in clear", "cut", "another id", "unknown key", "no JSON", "deep JSON", "null"],
)
def test_a_bad_envelope_is_refused(world, body, expected):
    capture = uuid.uuid4()
    response = world.api.put(f"/api/v1/captures/{capture}/", body(f"capture/{capture}"), SEALED_TYPE)
    assert response.json()["code"] == expected


def test_an_envelope_over_the_limit_is_refused_before_it_is_read(world):
    length = str(LARGEST_CAPTURE + 1)
    response = world.api.put(f"/api/v1/captures/{uuid.uuid4()}/", b"x", SEALED_TYPE, CONTENT_LENGTH=length)
    assert response.json()["code"] == "too_large"


def test_what_was_sealed_before_a_new_key_still_opens(world):
    visit, capture = world.visit(eyes=()), uuid.uuid4()
    old_key = world.api.get("/api/v1/device/").json()["key_id"]
    sealed = keys.seal(f'{{"visit": "{visit.id}", "eye": "left"}}\n'.encode() + healthy(), f"capture/{capture}")
    keys.add_sealing_key()
    assert world.api.get("/api/v1/device/").json()["key_id"] != old_key
    assert world.api.put(f"/api/v1/captures/{capture}/", sealed, SEALED_TYPE).status_code == 201


def test_a_phone_whose_clock_is_ahead_gets_the_true_capture_time(world):
    phone_now, visit = timezone.now() + timedelta(days=40), uuid.uuid4()
    world.put_visit(visit, {"X-Device-Time": phone_now.isoformat()}, captured_at=phone_now - timedelta(days=2))
    assert abs(timezone.now() - timedelta(days=2) - Visit.objects.get().captured_at) < timedelta(minutes=1)


def test_another_campaign_can_neither_read_nor_add_to_a_visit(world, elsewhere):
    visit = world.visit()
    assert elsewhere.put_capture(visit.id, "left", healthy()).status_code == 404
    assert elsewhere.finish(visit.id, "left").status_code == 404
    assert elsewhere.put_visit(visit.id).status_code == 409
    assert elsewhere.put_visit(uuid.uuid4(), person=visit.person_id).status_code == 409
    assert Visit.objects.count() == 1


def test_the_copy_that_readers_see_has_no_name_in_its_metadata_or_its_pixels(world, tmp_path):
    world.visit({"left": images.with_metadata(images.with_burned_name(images.retina()), 6)}, analysed=False)
    run_jobs()
    [path] = tmp_path.glob("images/*/*.sealed")
    kept = store.get(str(path.relative_to(tmp_path)))
    assert images.NAME.encode() not in kept
    assert images.name_traces(images.pixels(kept)) == 0


def test_the_schema_is_valid_and_migrations_are_current(world, client):
    document = client.get("/api/v1/schema/?format=json").json()
    validate_schema(document)
    assert SEALED_TYPE in document["paths"]["/api/v1/captures/{capture_id}/"]["put"]["requestBody"]["content"]
    call_command("makemigrations", check=True, dry_run=True, stdout=StringIO())


def test_half_a_surrogate_pair_is_refused_like_any_other_bad_value(world):
    response = world.put_capture(world.visit(()).id, "\ud800", healthy())
    assert (response.status_code, response.json()["code"]) == (400, "invalid")
