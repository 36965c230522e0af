"""Faults to inflict on a deployment of our own while phones send to it, and what must be true afterwards."""

import random
import shutil
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import httpx
import psutil

from okulo.api.client import Client, UnreachableError
from tests.deployment import Deployment
from tests.images import encode, retina
from tests.services import eventually, free_port, run_postgres

PHONES = 2
JOB_SECONDS = 6
# The web server takes two deaths within this time for a crash loop, and exits.
CRASH_LOOP_SECONDS = 6
SMALL_DISK = 2**30
FULL_SECONDS = 5
_servers_with_a_death = set()


def family(process):
    return [process, *process.children(recursive=True)]


def _postgres(system):
    [[writer]] = system.query("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    return psutil.Process(writer)


def kill_everything(system):
    system.kill()
    system.start()


def kill_the_children(system):
    """Web processes and workers, which their parents must replace."""
    if system.processes["web"] in _servers_with_a_death:
        time.sleep(CRASH_LOOP_SECONDS)
    _servers_with_a_death.add(system.processes["web"])
    for process in system.processes.values():
        for child in psutil.Process(process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if "resource_tracker" not in " ".join(child.cmdline()):
                    child.kill()


def kill_postgres(system):
    """Any of its processes dying makes it drop every connection and recover from its log."""
    _postgres(system).kill()


def empty_redis(system):
    system.redis.kill()
    system.redis.wait()
    time.sleep(2)
    system.start_redis()


def _await_refusal(system):
    eventually(lambda: httpx.get(f"{system.url}/readyz", timeout=60).status_code == 503)
    time.sleep(2)


def _restart_postgres(folder, owner):
    """It gives up when it can't recover, and its container would then be restarted."""
    command = ["pg_ctl", "restart", "-D", folder, "-m", "immediate", "-l", f"{folder}/log"]
    subprocess.run(command, user=owner, stdout=subprocess.DEVNULL, cwd="/", check=True)


def fill_the_disk(system):
    """A file size limit fails every write as a full disk does, and needs no privilege."""
    root = _postgres(system).parent() if system.server_mode else psutil.Process(system.processes["web"].pid)
    owner = root.uids().real
    run = partial(subprocess.run, user=owner, group=root.gids().real, stdout=subprocess.DEVNULL, cwd="/")
    [[folder]] = system.query("SHOW data_directory") if system.server_mode else [[None]]

    def limit(size):
        for process in family(root):
            run(["prlimit", f"--pid={process.pid}", f"--fsize={size}:"])

    limit(0)
    _await_refusal(system)
    if system.server_mode:
        _restart_postgres(folder, owner)
    else:
        limit("unlimited")


def is_on_a_small_disk(folder):
    return shutil.disk_usage(folder).total < SMALL_DISK


def really_fill_the_disk(system):
    """Database, store and log all run out of space. It needs the deployment to be on a small disk of its own."""
    assert is_on_a_small_disk(system.folder)
    [[folder]] = system.query("SHOW data_directory") if system.server_mode else [[None]]
    owner = _postgres(system).uids().real if folder else None
    with (ballast := system.folder / "ballast").open("wb", buffering=0) as file:
        # Failed writes free a little space, so it is taken again and again.
        until = time.monotonic() + FULL_SECONDS
        while time.monotonic() < until:
            try:
                file.write(bytes(2**20))
            except OSError:
                time.sleep(0.01)
    ballast.unlink()
    if folder and not Path(folder, "postmaster.pid").exists():
        _restart_postgres(folder, owner)


def silence_the_store(system):
    store = psutil.Process(system.s3.pid)
    store.suspend()
    try:
        _await_refusal(system)
    finally:
        store.resume()


FAULTS = {
    "embedded": [kill_everything, kill_the_children, fill_the_disk],
    "server": [kill_everything, kill_the_children, fill_the_disk, kill_postgres, empty_redis, silence_the_store],
}


@contextmanager
def deployment(mode, folder):
    """In server mode the workers have a folder of their own, with only the keys in it."""
    if mode == "embedded":
        with Deployment(folder) as system:
            system.env["OKULO_JOB_SECONDS"] = str(JOB_SECONDS)
            yield system.start()
        return
    with run_postgres(free_port()) as url, Deployment(folder, url) as system:
        system.env["OKULO_JOB_SECONDS"] = str(JOB_SECONDS)
        system.start_s3()
        system.run("migrate")
        shutil.copytree(system.data / "keys", folder / "other-host" / "keys")
        system.worker_options = [f"--data={folder / 'other-host'}"]
        yield system.start()


def _keep_sending(system, acknowledged, done):
    image = encode(retina(800))
    with closing(Client(system.url, system.demo["device_token"])) as client:
        while not done.wait(0.1):
            visit, capture = uuid.uuid4(), uuid.uuid4()
            start = {"participant": visit, "consent": "given", "captured_at": datetime.now(UTC)}
            with suppress(UnreachableError):
                client.start_visit(visit, start)
                client.add_capture(capture, visit, "left", image + capture.bytes)
                acknowledged.append(capture)
                client.finish_visit(visit)


def inflict(system, faults, seed):
    """Each fault in a seeded order, once uploads flow again after the last. Returns the acknowledged captures."""
    rng, acknowledged, done = random.Random(seed), [], threading.Event()
    with ThreadPoolExecutor(PHONES) as pool:
        phones = [pool.submit(_keep_sending, system, acknowledged, done) for _ in range(PHONES)]
        try:
            for fault in [*rng.sample(faults, len(faults)), lambda _: None]:
                enough = len(acknowledged) + rng.randint(4, 10)
                eventually(lambda enough=enough: len(acknowledged) >= enough or any(each.done() for each in phones))
                fault(system)
        finally:
            done.set()
    for phone in phones:
        phone.result()
    return acknowledged


def check_nothing_is_lost(system, acknowledged):
    """Returns how many captures went to a person without an analysis."""
    eventually(lambda: system.count("analysis_job") == 0, 600)
    readable = system.query(
        "SELECT c.id FROM screening_capture c JOIN analysis_result r ON r.capture_id = c.id"
        " JOIN grading_case g ON g.visit_id = c.visit_id WHERE g.unread AND c.image <> ''"
    )
    assert set(acknowledged) <= {uuid.UUID(str(each)) for [each] in readable}
    outcomes = system.count("audit_event WHERE action IN ('capture.analysed', 'capture.analysis_failed')")
    assert len(readable) == system.count("screening_capture") == outcomes
    known = system.query(
        "SELECT image FROM screening_capture UNION SELECT upload FROM screening_capture WHERE upload <> ''"
        " UNION SELECT name FROM vault_pendingdeletion"
    )
    assert [name for name in system.stored_names() if not name.startswith(tuple(each for [each] in known))] == []
    assert system.run("verify").returncode == 0
    return system.count("analysis_result WHERE error <> ''")
