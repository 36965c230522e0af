import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest

from okulo.api.client import Client
from tests import faults
from tests.deployment import Deployment, okulo
from tests.images import RETINA, encode, retina
from tests.services import eventually, free_port, listening, run_redis

# Stands in for a decoder's segmentation fault, in every process but the uploading command.
CRASHING_DECODER = """
import os, sys
from PIL import ImageFile
load = ImageFile.ImageFile.load
ImageFile.ImageFile.load = lambda self: os.abort() if self.width == 333 and "upload" not in sys.argv else load(self)
"""


# Holds each job until the test deletes a file.
WAITING_DECODER = """
import os, sys, time
from PIL import ImageFile
load = ImageFile.ImageFile.load
def wait_then_load(self):
    while self.width == 333 and "upload" not in sys.argv and os.path.exists("wait"):
        time.sleep(0.05)
    return load(self)
ImageFile.ImageFile.load = wait_then_load
"""


def fill(folder, count):
    folder.mkdir()
    image = encode(retina(1400))
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(image + str(number).encode())
    return folder


def assert_each_has_one_result(system, captures):
    eventually(lambda: system.count("analysis_job") == 0)
    assert system.count("screening_capture") == system.count("analysis_result WHERE error = ''") == captures
    assert system.count("audit_event WHERE action = 'capture.analysed'") == captures
    assert system.run("verify").returncode == 0


def test_ten_identical_uploads_at_once_are_one_capture(either_mode):
    system, visit, capture = either_mode.start(), uuid.uuid4(), uuid.uuid4()
    document = {"participant": visit, "identity": {"name": "A"}, "consent": "given", "captured_at": datetime.now(UTC)}

    def send(client):
        with closing(client):
            client.start_visit(visit, document)
            return client.add_capture(capture, visit, "left", RETINA.read_bytes() + b"!")

    clients = [Client(system.url, system.demo["device_token"]) for _ in range(10)]
    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(send, clients)) == [False] + [True] * 9
    assert_each_has_one_result(system, 2)
    named = system.query("SELECT upload FROM screening_capture UNION SELECT image FROM screening_capture")
    assert set(system.stored_names()) == {name for [name] in named if name}
    assert "Traceback" not in system.log()


@pytest.mark.parametrize("mode", faults.FAULTS)
def test_every_fault_during_a_load_loses_and_doubles_nothing(mode, tmp_path):
    with faults.deployment(mode, tmp_path) as system:
        faults.check_nothing_is_lost(system, faults.inflict(system, faults.FAULTS[mode], seed=0))


def test_uploads_go_on_without_redis_and_are_analysed_when_it_returns_empty(tmp_path, postgres):
    with Deployment(tmp_path, postgres) as system:
        system.start()
        eventually(lambda: system.count("analysis_job") == 0)
        system.redis.kill()
        system.redis.wait()
        assert [row["error"] for row in system.upload(fill(tmp_path / "files", 3))] == [None] * 3
        assert system.count("analysis_job") == 3
        system.start_redis()
        assert_each_has_one_result(system, 4)


@pytest.mark.parametrize("victim", ["children", "parent"])
def test_serve_replaces_killed_children_and_leaves_no_orphans(tmp_path, victim):
    with Deployment(tmp_path) as system:
        parent = psutil.Process(system.start().processes["web"].pid)
        children = [child for child in parent.children() if "spawn_main" in " ".join(child.cmdline())]
        assert len(children) == 2
        if victim == "parent":
            parent.kill()
            eventually(lambda: not listening(system.port))
            eventually(lambda: all(not each.is_running() or each.status() == "zombie" for each in children))
        else:
            eventually(lambda: system.count("analysis_job") == 0)
            for child in children:
                child.kill()
            [row] = eventually(lambda: system.upload(fill(tmp_path / uuid.uuid4().hex, 1), "--wait"))
            assert row["triage"] == "routine"


def test_an_image_that_kills_its_worker_goes_to_a_person_and_holds_up_no_other(either_mode, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CRASHING_DECODER)
    either_mode.env |= {"PYTHONPATH": str(tmp_path), "OKULO_JOB_SECONDS": "4"}
    system, folder = either_mode.start(), fill(tmp_path / "files", 3)
    (folder / "0.jpg").write_bytes(encode(retina(333)))
    rows = system.upload(folder, "--wait")
    assert [(row["triage"], "failed several times" in (row["error"] or "")) for row in rows] == [
        ("retake", True),
        *[("routine", False)] * 2,
    ]
    assert system.count("grading_case WHERE unread") == 4
    assert system.run("verify").returncode == 0


def test_a_killed_workers_job_restarts_at_once_and_a_living_workers_is_left_alone(tmp_path):
    def attempts():
        return system.query("SELECT max(attempts) FROM analysis_job")[0][0]

    (tmp_path / "sitecustomize.py").write_text(WAITING_DECODER)
    (tmp_path / "wait").touch()
    (tmp_path / "slow.jpg").write_bytes(encode(retina(333)))
    with Deployment(tmp_path) as system:
        # No lease runs out within the test.
        system.env |= {"PYTHONPATH": str(tmp_path), "OKULO_JOB_SECONDS": "1000"}
        system.start()
        eventually(lambda: system.count("analysis_job") == 0)
        system.upload(tmp_path / "slow.jpg")
        eventually(lambda: attempts() == 1)
        system.kill()
        system.start()
        eventually(lambda: attempts() == 2)

        system.spawn("second", "serve", f"--port={free_port()}")
        assert system.upload(fill(tmp_path / "files", 1), "--wait")[0]["triage"] == "routine"
        assert attempts() == 2
        system.kill("web")
        (tmp_path / "wait").unlink()
        assert_each_has_one_result(system, 3)


def test_a_worker_survives_losing_redis_while_it_holds_a_message(tmp_path):
    """Collecting and then closing is how Celery's consumer leaves a broken connection."""
    script = """import contextlib, os, signal, sys, time, kombu.common
from okulo.config.data_folder import start_django
start_django(None)
from okulo_worker.tasks import app
connection = app.connection_for_read()
queue = connection.SimpleQueue("held")
app.control.mailbox(connection).Node("worker").listen(channel=connection.default_channel)
queue.put("work")
queue.get(timeout=5)
with contextlib.suppress(queue.Empty):
    queue.get(timeout=0.1)
os.kill(int(sys.argv[1]), signal.SIGKILL)
time.sleep(0.2)
connection.collect()
kombu.common.ignore_errors(connection, connection.close)"""
    with run_redis(port := free_port()) as redis:
        env = os.environ | {"OKULO_DATA": str(tmp_path), "REDIS_URL": f"redis://127.0.0.1:{port}"}
        okulo("migrate", env=env)
        finished = okulo("-c", script, redis.pid, env=env, program=sys.executable)
    assert finished.returncode == 0, finished.stderr
