"""Locked keys and incremental backups, as real processes."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest

from tests.deployment import Deployment, okulo
from tests.images import RETINA
from tests.services import eventually, listening
from tests.upgrade.released_data import BACKUP, SAID

PASSPHRASE = "four quite unrelated words"
ERASE_SOMEONE = """
from okulo.config.data_folder import start_django
start_django()
from django.db import transaction
from okulo.people.models import Person
from okulo.privacy.erasure import erase
with transaction.atomic():
    erase(None, Person.objects.filter(erased_at=None, aliases=None, visits__captures__image__gt="").first(), "asked")
"""


def another(tmp_path, name, secret, postgres=None):
    (tmp_path / name).mkdir()
    system = Deployment(tmp_path / name, postgres)
    system.env["OKULO_BACKUP_PASSPHRASE"] = secret
    return system


def succeeded(system, *command):
    finished = system.run(*command)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def send(browser, address, **form):
    browser.get(address)
    answer = browser.post(address, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    assert answer.status_code == 302, answer.text


def is_analysed(system, name):
    photograph = system.folder / f"{name}.jpg"
    photograph.write_bytes(RETINA.read_bytes() + name.encode())
    return system.upload(photograph, "--participant", name, "--wait")[0]["triage"] == "routine"


def test_a_clinic_locks_its_keys_and_backs_up_from_the_browser_and_survives_a_theft(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    with Deployment(tmp_path) as laptop, httpx.Client(base_url=laptop.url) as browser:
        send(browser, "/sign-in/", **laptop.start().demo["accounts"]["administrator"])
        [key] = re.findall(r"(?:\w{4}-){6}\w{4}", browser.get("/status/recovery-sheet/").text)
        send(browser, "/status/recovery-sheet/check/", key=key)
        send(browser, "/status/keys/", way="passphrase", passphrase=PASSPHRASE, again=PASSPHRASE)
        send(browser, "/status/keys/", replace="")
        eventually(lambda: not laptop.count("vault_rotationrequest"))
        assert is_analysed(laptop, "A")
        send(browser, "/status/backups/", **{"folder-path": disk, "folder-hours": 4})
        eventually(lambda: "Passed" in (page := browser.get("/status/backups/state/").text) or "failed" in page, 200)
        assert "Restored as a test" in browser.get("/status/").text, laptop.log()
        laptop.kill()

        assert not any(b"PRIVATE KEY" in path.read_bytes() for path in laptop.data.rglob("*") if path.is_file())
        assert "are locked" in laptop.run("verify").stderr
        laptop.spawn("web", "serve", f"--port={laptop.port}")
        eventually(lambda: listening(laptop.port))
        assert browser.get("/healthz").status_code == 503
        assert "not the passphrase" in browser.post("/", data={"passphrase": "a guess"}).text
        assert browser.post("/", data={"passphrase": PASSPHRASE}).status_code == 200
        laptop.await_health()
        assert is_analysed(laptop, "B")

    replacement = another(tmp_path, "replacement", key)
    succeeded(replacement, "restore", disk)
    succeeded(replacement, "verify")
    assert (replacement.count("screening_visit"), replacement.count("backups_plan")) == (2, 0)


def tables_of(system):
    """Reads every table but those that a backup or a start itself adds to, as SQLite stores them."""
    with closing(sqlite3.connect(system.data / "okulo.sqlite3")) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        found = {}
        for name in names:
            if not re.match("django_|auth_|sqlite_|backups_|audit_chainhead|vault_clockstate", name):
                rows = database.execute(f"SELECT * FROM {name}")
                found[name] = sorted(repr([in_one_order(cell) for cell in row]) for row in rows)
        return found, sorted(database.execute("SELECT name FROM sqlite_schema WHERE type <> 'table'"))


def in_one_order(cell):
    """PostgreSQL puts the keys of a document in an order of its own."""
    is_document = isinstance(cell, str) and cell.startswith(("{", "["))
    return json.dumps(json.loads(cell), sort_keys=True) if is_document else cell


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """What Okulo 0.1's backup restores to."""
    folder = tmp_path_factory.mktemp("upgraded")
    system = another(folder, "first", SAID["secrets"]["passphrase"])
    succeeded(system, "restore", BACKUP)
    return system


def test_every_cell_survives_backups_from_sqlite_to_postgresql_and_back(upgraded, postgres, tmp_path):
    secret = SAID["secrets"]["passphrase"]
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
    before = tables_of(upgraded)
    succeeded(upgraded, "backup", tmp_path / "one")
    with another(tmp_path, "server", secret, postgres) as server:
        succeeded(server, "restore", tmp_path / "one")
        # The second backup must notice a change that leaves the number of rows as it was.
        server.query("UPDATE campaigns_campaign SET name = name || '!'")
        succeeded(server, "backup", tmp_path / "two")
        server.query("UPDATE campaigns_campaign SET name = rtrim(name, '!')")
        succeeded(server, "backup", tmp_path / "two")
    laptop = another(tmp_path, "laptop", secret)
    succeeded(laptop, "restore", tmp_path / "two")
    assert tables_of(laptop) == before
    assert sorted(laptop.stored_names()) == sorted(upgraded.stored_names())


def test_a_test_finds_a_rotten_pack_and_an_older_backup_brings_back_no_erased_person(upgraded, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    succeeded(upgraded, "backup", disk)
    largest = max(disk.glob("*/*/packs/*/*"), key=lambda path: path.stat().st_size)
    whole = largest.read_bytes()
    largest.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "missing or damaged" in upgraded.run("backup", "--test").stderr
    assert upgraded.count("backups_backup WHERE tested_at IS NOT NULL") == 0
    largest.write_bytes(whole)

    erased = upgraded.count("people_person WHERE erased_at IS NOT NULL")
    assert okulo("-c", ERASE_SOMEONE, env=upgraded.env, program=sys.executable).returncode == 0
    between = datetime.now(UTC).replace(microsecond=0)
    assert "restores" in succeeded(upgraded, "backup", disk, "--test")
    older = another(tmp_path, "older", SAID["secrets"]["passphrase"])
    assert "erased again: 1" in succeeded(older, "restore", disk, "--before", between.isoformat())
    assert older.count("people_person WHERE erased_at IS NOT NULL") == erased + 1
    assert sorted(older.stored_names()) == sorted(upgraded.stored_names())
