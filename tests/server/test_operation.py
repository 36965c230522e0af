import json
import logging
import threading
from types import SimpleNamespace

from django.conf import settings as configured
from django.http import HttpResponse
from django.test import Client, RequestFactory
from prometheus_client.parser import text_string_to_metric_families

from okulo.analysis import heartbeat
from okulo.api import admission
from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.ops import rotation
from okulo.people.models import Person
from okulo.screening.models import Capture
from okulo.vault import keys, store
from tests.server.world import run_jobs
from tests.services import eventually


def test_the_status_page_and_readiness_say_what_needs_attention(world, own_folder, later, monkeypatch):
    disk = SimpleNamespace(free=10**11)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    monkeypatch.setattr(heartbeat, "SECONDS_BETWEEN", 0)
    for name in (heartbeat.WORKER, heartbeat.HOUSEKEEPING):
        heartbeat.beat(name)
    assert "Set up backups" in world.admin.get("/status/").text
    keys.folder().protect("a passphrase for the keys")
    log.record(Action.BACKUP_MADE, log.SYSTEM)
    world.visit(analysed=False)
    page = world.admin.get("/status/")
    assert (page.context["problems"], Client().get("/readyz").status_code) == (set(), 200)
    assert "All is well" in page.text

    later(minutes=20)
    disk.free = 10**6
    page = world.admin.get("/status/").text
    assert all(text in page for text in ("No worker is running", "waited over 15 minutes", "nearly full"))
    assert Client().get("/readyz").json() == {"failing": ["housekeeping", "workers"]}


def test_metrics_need_their_token_and_give_backlog_age_and_stage_times(world, settings, later):
    world.visit()
    world.visit(analysed=False)
    later(seconds=90)
    assert Client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    settings.METRICS_TOKEN = "token"
    text = Client().get("/metrics", headers={"Authorization": "Bearer token"}).text
    values = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert values["okulo_jobs_waiting", "live"] == 2
    assert values["okulo_oldest_job_seconds",] >= 90
    assert values["okulo_stage_seconds", "analysing"] > 0


def test_a_failure_is_logged_as_json_without_the_address(world, monkeypatch):
    monkeypatch.setattr("okulo_dashboard.views.account.default_token_generator", None)
    [handler], lines = [each for each in logging.getLogger().handlers if each.name == "stderr"], []
    monkeypatch.setattr(handler, "emit", lambda record: lines.append(handler.format(record)))
    # A station is a process of its own, but another test may have loaded its pages into this one.
    monkeypatch.setattr(logging.getLogger("okulo.station"), "disabled", True)
    response = Client(raise_request_exception=False).get(f"/set-password/{world.reader.id}/one-time-secret/")
    assert "Something went wrong" in response.text
    assert [json.loads(line)["message"] for line in lines] == ["set-password answered 500."]
    assert "one-time-secret" not in lines[0]


def test_past_its_limit_the_api_asks_phones_to_wait_and_still_serves_pages():
    release, requests = threading.Event(), RequestFactory()
    gate = admission.AdmissionMiddleware(lambda request: HttpResponse(request.path == "/queue/" or release.wait()))
    phones = [
        threading.Thread(target=gate, args=[requests.get("/api/v1/device/")]) for _ in range(admission.MOST_ADMITTED)
    ]
    for phone in phones:
        phone.start()
    eventually(lambda: gate.admitted._value == 0)  # noqa: SLF001
    refused, page = gate(requests.get("/api/v1/device/")), gate(requests.get("/queue/"))
    release.set()
    assert (refused.status_code, int(refused["Retry-After"]) > 0, page.status_code) == (429, True, 200)


def test_an_oversized_form_is_refused_before_it_is_read(world):
    length = str(configured.FILE_UPLOAD_MAX_MEMORY_SIZE + 1)
    assert world.admin.post(world.url("import/"), CONTENT_LENGTH=length).status_code == 413


def test_a_rotated_key_takes_over_and_resealing_moves_what_is_stored(world):
    def key_ids():
        stored = [store.get_sealed(each.image) for each in Capture.objects.all()]
        return {
            bytes(each)[6:14].hex() for each in [*stored, *Person.objects.values_list("sealed_identity", flat=True)]
        }

    world.visit()
    [old], prepared = key_ids(), keys.prepare_sealing_key()
    assert world.api.get("/api/v1/device/").json()["key_id"] == old
    world.visit(analysed=False)
    assert rotation.rotate() == prepared.stem
    run_jobs()
    assert key_ids() == {old, prepared.stem}
    assert not any(rotation.reseal())
    assert key_ids() == {prepared.stem}
    assert Person.objects.first().unseal_json("identity")["name"]
    assert Event.objects.filter(action=Action.KEY_ROTATED).exists()
