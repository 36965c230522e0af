"""Enrolling a phone has no dead end, and a phone is given what it needs offline."""

import mimetypes
import uuid
from datetime import timedelta

import pytest
from django.contrib.staticfiles import finders
from django.test import Client
from django.utils import timezone

from okulo.api import device_serializers
from okulo.campaigns.bearer_tokens import hash_token
from okulo.campaigns.models import Device, Site, Wording
from okulo.letters import sentences
from tests.clinical.test_rules_on_the_phone import photographs
from tests.phone_rules import on_the_phone
from tests.server.test_accounts import act_on, enrolment_code, redeem


def state_for(token):
    return Client(headers={"Authorization": f"Bearer {token}"}).get("/api/v1/device/")


def test_a_code_can_be_typed_carelessly(world):
    code = enrolment_code(world)
    assert len(code) == 14
    typed = code.lower().replace("-", " ").translate(str.maketrans("0123456789", "Ol٢٣٤٥٦٧٨٩"))
    assert redeem(f" {typed} ").status_code == 201


def test_a_released_versions_code_still_works(world):
    code = "aB_3-xYzOIl0aB_3-xYzOIl0aB_3-xYz"
    expires_at = timezone.now() + timedelta(days=1)
    world.worker.memberships.get().enrolment_codes.create(code_hash=hash_token(code), expires_at=expires_at)
    assert redeem(code).status_code == 201


def test_the_same_attempt_gets_a_new_token_until_one_is_used(world):
    code = enrolment_code(world)
    attempt = uuid.uuid4()
    lost = redeem(code, attempt=attempt).json()["token"]
    assert [redeem(code, **other).status_code for other in ({}, {"attempt": uuid.uuid4()})] == [401, 401]
    kept = redeem(code, attempt=attempt).json()["token"]
    assert (state_for(lost).status_code, state_for(kept).status_code, Device.objects.count()) == (401, 200, 2)
    assert redeem(code, attempt=attempt).status_code == 401


def test_a_disabled_workers_phone_is_told_to_wait_and_a_revoked_one_is_not(world):
    act_on(world, world.worker, "disable")
    assert world.api.get("/api/v1/device/").json()["suspended"]
    Device.objects.all().revoke()
    assert "suspended" not in world.api.get("/api/v1/device/").json()


def test_no_two_devices_have_one_name(world):
    given = ({}, {}, {"device_name": "Phone"})
    names = [redeem(enrolment_code(world), **each).json()["name"] for each in given]
    assert names == ["north-worker", "north-worker 2", "Phone 2"]
    assert world.api.patch("/api/v1/device/", {"name": "Blue van"}, "application/json").json()["name"] == "Blue van"
    assert "Blue van" in world.admin.get(world.url("team/")).text


def test_a_phone_has_the_protocol_the_facilities_and_the_campaigns_own_words(world):
    Site.objects.create(campaign=world.campaign, name="Market", facility=world.facility)
    Wording.objects.create(campaign=world.campaign, language="tw", name="Twi", sentences={sentences.PROVISIONAL: "Own"})
    state = world.api.get("/api/v1/device/").json()
    assert state == device_serializers.DeviceState(state).data
    assert (state["sites"][0]["facility"]["name"], state["protocol"]["rules"]["severe"]["days"]) == ("Eye clinic", 90)
    wording = world.api.get("/api/v1/device/wording/").json()
    assert wording == device_serializers.Wording(wording).data
    languages = {each["code"]: each for each in wording["languages"]}
    assert (languages["tw"]["provisional"], languages["ar"]["from_right"]) == ("Own", True)
    assert languages["fr"]["what_to_do"]["refer"] != languages["en"]["what_to_do"]["refer"]
    assert "{date}" in languages["fr"]["what_to_do"]["refer"]


@pytest.mark.django_db
def test_the_apps_files_keep_their_types_on_a_system_that_calls_them_all_text(client, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    monkeypatch.setattr(mimetypes, "guess_file_type", lambda *_, **__: ("text/plain", None))
    types = {"js": "text/javascript", "mjs": "text/javascript", "wasm": "application/wasm", "css": "text/css"}
    files = [name for finder in finders.get_finders() for name, _ in finder.list([]) if name.startswith("capture/")]
    expected = {f"/static/{name}": types[ending] for name in files if (ending := name.rpartition(".")[2]) in types}
    expected |= {path.removeprefix("/static"): kind for path, kind in expected.items() if "script" in kind}
    assert {"/capture/service-worker.js", "/capture/vision.js"} <= expected.keys()
    assert {path: client.get(path)["Content-Type"].partition(";")[0] for path in expected} == expected


def test_a_phone_words_a_result_from_what_the_server_gave_it(world):
    state = world.api.get("/api/v1/device/").json()
    english, french, *_ = world.api.get("/api/v1/device/wording/").json()["languages"]
    facts = {"takenOn": "2027-01-01", "context": {"acuity_left": "6/60"}, "absent": [], "skipped": {}}
    facts["photographs"] = photographs(right=4, left=0)
    [result] = on_the_phone("clinical/result.ts", "provisionalResult", [[facts, state]])
    calls = [[result, english], [result, french], [result, english, "2027-02-01"]]
    words, in_french, late = on_the_phone("clinical/words.ts", "wordsFor", calls)
    assert words["whatToDo"] == "Please see an eye doctor as soon as you can, and by 31 January 2027 at the latest."
    assert words["eyes"] == [
        ["Right eye", "Fragile new blood vessels."],
        ["Left eye", f"{sentences.NO_CHANGES} {sentences.POOR_SIGHT}"],
    ]
    assert (words["where"], words["provisional"]) == ([["Where to go", "Eye clinic"]], sentences.PROVISIONAL)
    assert "31 janvier 2027" in in_french["whatToDo"]
    assert late["whatToDo"].startswith("You were due")
