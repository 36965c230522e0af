import sys
from collections import namedtuple

import pytest
from playwright.sync_api import expect

from tests import pages
from tests.deployment import Deployment, okulo
from tests.images import NAME, RETINA, encode, retina
from tests.services import eventually

Backup = namedtuple("Backup", "file counts secrets")
PASSPHRASE = "cl\u00e9 du camp"
TABLES = ("screening_capture", "analysis_result", "grading_eyegrade", "referrals_nextstep", "audit_event")
# The backup command, with a change made from another connection each time that it has just taken its snapshot.
DISTURBED_BACKUP = """
import subprocess, sys, uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from okulo.config.data_folder import start_django
start_django()
from django.db import transaction
from okulo.privacy.erasure import erase
from okulo.cli import main as cli
from okulo.backups import tables
from okulo.screening.models import Capture
from okulo.vault import store

def add_a_file():
    capture = Capture.objects.exclude(image="").first()
    capture.id = uuid.uuid4()
    capture.upload, capture.image = "", capture.image_name
    store.put(capture.image, b"a further page")
    capture.save(force_insert=True)

def reseal():
    subprocess.run([sys.executable, "-m", "okulo", "rotate-key", "--reseal"], check=True)

@transaction.atomic
def erase_someone():
    erase(None, Capture.objects.latest("received_at").visit.person, "consent withdrawn")

changes, snapshot = [reseal, erase_someone, reseal], tables.snapshot

@contextmanager
def disturbed_snapshot():
    if len(changes) > 1:
        add_a_file()
    with snapshot(), ThreadPoolExecutor() as elsewhere:
        Capture.objects.count()
        elsewhere.submit(changes.pop(0)).result()
        yield

tables.snapshot = disturbed_snapshot
sys.argv[0] = "okulo"
status = cli.main()
assert not changes
sys.exit(status)
"""


@pytest.fixture(scope="module")
def backup(browser, tmp_path_factory):
    """The backup of a laptop with two graded visits."""
    with Deployment(tmp_path_factory.mktemp("laptop")) as laptop, browser.new_page() as page:
        laptop.env["OKULO_BACKUP_PASSPHRASE"] = PASSPHRASE
        laptop.start().upload(RETINA, "--participant", NAME, "--eye", "left", "--wait")
        reader = pages.sign_in(page, laptop, "ophthalmologist")
        for _ in range(2):
            reader.get_by_role("button", name="Next case").click()
            pages.grade(reader, 3)
            pages.wait_for_images(reader)
        counts = [laptop.count(table) for table in TABLES]
        assert laptop.run("backup", laptop.folder / "backup").returncode == 0
    return Backup(laptop.folder / "backup", counts, laptop.demo)


def test_a_laptops_backup_restores_onto_either_database_and_backs_up_again(backup, either_mode, open_page, tmp_path):
    assert backup.secrets["device_token"].encode() not in backup.file.read_bytes()

    system = either_mode
    system.env["OKULO_BACKUP_PASSPHRASE"] = "cle\u0301 du camp"
    restored = system.run("restore", backup.file)
    assert restored.returncode == 0, restored.stderr
    assert [system.count(table) for table in TABLES] == backup.counts
    assert "never overwrites" in system.run("restore", backup.file).stderr

    reader = pages.sign_in(open_page(), system.start(), "ophthalmologist")
    reader.goto(f"{system.url}/referrals/")
    reader.locator("a.code").last.click()
    reader.get_by_role("button", name="Show contact details").click()
    expect(reader.get_by_text(NAME).or_(reader.get_by_text("Synthetic Sample")).first).to_be_visible()
    assert system.upload(RETINA, "--participant", NAME)[0]["duplicate"]
    assert system.upload(RETINA, "--participant", "A newcomer", "--wait")[0]["triage"] == "routine"
    assert system.run("verify").returncode == system.run("backup", tmp_path / "second").returncode == 0


def test_a_backup_made_while_workers_are_busy_is_whole(either_mode, tmp_path):
    system = either_mode.start()
    system.env["OKULO_BACKUP_PASSPHRASE"] = "passphrase"
    (tmp_path / "files").mkdir()
    photograph = encode(retina(2400))
    for number in range(25):
        (tmp_path / "files" / f"{number}.jpg").write_bytes(photograph + bytes([number]))
    system.upload(tmp_path / "files")
    assert system.run("backup", tmp_path / "backup").returncode == 0

    (tmp_path / "copy").mkdir()
    with Deployment(tmp_path / "copy") as copy:
        copy.env["OKULO_BACKUP_PASSPHRASE"] = "passphrase"
        assert copy.run("restore", tmp_path / "backup").returncode == copy.run("verify").returncode == 0
        copy.start()
        eventually(lambda: copy.count("analysis_result WHERE error = ''") == 26)


def at_rest_with_three_people(system):
    system.env["OKULO_BACKUP_PASSPHRASE"] = "passphrase"
    system.start()
    for name in "AB":
        system.upload(RETINA, "--participant", name, "--wait")
    eventually(lambda: system.count("analysis_job") == 0)
    system.kill()
    return system


def restored_copy(tmp_path):
    (tmp_path / "copy").mkdir()
    copy = Deployment(tmp_path / "copy")
    copy.env["OKULO_BACKUP_PASSPHRASE"] = "passphrase"
    restored = copy.run("restore", tmp_path / "backup")
    assert restored.returncode == 0, restored.stderr
    return copy


def test_a_backup_is_whole_though_keys_rotate_and_someone_is_erased_meanwhile(either_mode, tmp_path):
    system = at_rest_with_three_people(either_mode)
    made = okulo("-c", DISTURBED_BACKUP, "backup", tmp_path / "backup", env=system.env, program=sys.executable)
    assert made.returncode == 0, made.stderr

    copy = restored_copy(tmp_path)
    assert copy.run("verify").returncode == 0
    assert copy.count("screening_visit WHERE erased") == 1
    assert sorted(copy.stored_names()) == sorted(system.stored_names())


def test_a_backup_names_damaged_files_and_saves_the_rest(tmp_path):
    with Deployment(tmp_path) as system:
        at_rest_with_three_people(system)
    missing, damaged, _whole = system.data.glob("store/images/*/*")
    missing.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-1])
    made = system.run("backup", tmp_path / "backup")
    assert made.returncode == 1
    assert f"{missing.stem} is missing" in made.stderr
    assert f"{damaged.stem} is damaged" in made.stderr
    assert system.count("screening_capture WHERE image_damage <> ''") == 2

    copy = restored_copy(tmp_path)
    assert set(copy.stored_names()) == {name for name in system.stored_names() if damaged.name not in name}
    assert len(copy.run("verify").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("passphrase", "spoil", "message"),
    [
        ("wrong", lambda data: data, "passphrase is wrong"),
        (PASSPHRASE, lambda data: data[:-24], "cut short"),
        (PASSPHRASE, lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:], "damaged"),
        (PASSPHRASE, lambda _: b"", "not an Okulo backup"),
    ],
)
def test_a_backup_that_cannot_be_trusted_writes_nothing(backup, tmp_path, passphrase, spoil, message):
    file = tmp_path / "backup"
    file.write_bytes(spoil(backup.file.read_bytes()))
    finished = okulo("restore", file, "--data", tmp_path / "new", env={"OKULO_BACKUP_PASSPHRASE": passphrase})
    assert (finished.returncode, message in finished.stderr) == (2, True)
    assert not (tmp_path / "new").exists()
