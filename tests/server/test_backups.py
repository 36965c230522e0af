"""Incremental backups, their schedule and their pruning. `tests/system/test_safekeeping.py` restores them."""

import shutil
import sys
from argparse import Namespace
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import DEVNULL
from unittest.mock import patch

import boto3
import pytest
from django.db import transaction
from django.utils import timezone

from okulo.backups import incremental, planning, pruning, recovery, tables
from okulo.backups.errors import BackupError
from okulo.backups.models import Every, Plan
from okulo.backups.places import Folder, place_named
from okulo.backups.records import PASSPHRASE_VARIABLE
from okulo.backups.repository import Repository, Snapshot
from okulo.cli.commands import backup as backup_command
from okulo.cli.commands import restore
from okulo.common.addresses import Allowance
from okulo.common.errors import OperatorError
from okulo.ops import restoring, rotation
from okulo.ops.backup_testing import delete_old_copies
from okulo.ops.installation import LAST_SAFETY_COPY
from okulo.people.models import Person
from okulo.screening.models import Capture
from okulo.vault import keys, store
from okulo.vault.models import SealingKey
from tests.server.safekeeping import keep_sheet, keyholder
from tests.server.test_withdrawal import withdraw
from tests.services import free_port, running


@pytest.fixture
def disk(world, own_folder, tmp_path_factory, monkeypatch):
    # Each test is one transaction already.
    monkeypatch.setattr(tables, "snapshot", nullcontext)
    place = Folder(str(tmp_path_factory.mktemp("disk")))
    place.prepare()
    return place


def repository_at(place):
    return Repository(place, recovery.key_in_use())


def files_in_newest(place):
    repository = repository_at(place)
    lost = []
    records = restoring.records_of(repository, repository.newest_catalogue(), lost)
    files = {name.removeprefix("store/"): content for name, content in records if name.startswith("store/")}
    assert not lost
    return files


def stored_files():
    return {name: store.get_sealed(name) for capture in Capture.objects.all() for name in capture.stored_names}


def all_that_can_be_read(place):
    """Opens every pack at a place, whether or not a backup names it."""
    repository = repository_at(place)
    records = [record for name in repository.sizes() for record in repository.read(name).items()]
    return b"".join(tables.zstd.decompress(each) if name.startswith("rows/") else each for name, each in records)


def test_a_second_backup_copies_only_what_is_new(world, disk):
    world.visit()
    first = planning.back_up(disk)
    before = repository_at(disk).newest_catalogue()
    assert planning.back_up(disk).added_bytes < first.added_bytes / 10
    assert repository_at(disk).newest_catalogue().tables == before.tables
    world.visit(["left"])
    planning.back_up(disk)
    after = repository_at(disk).newest_catalogue()
    assert before.files.items() < after.files.items()
    assert 0 < len(after.tables.keys() - before.tables.keys()) < len(after.tables)
    assert files_in_newest(disk) == stored_files()
    assert not any(b"north" in path.read_bytes() for path in disk.root.rglob("*") if path.is_file())


def test_an_erased_person_is_in_no_later_backup_and_leaves_the_place_in_30_days(world, disk, later):
    visit = world.visit(["left"])
    traces = [*stored_files().values(), bytes(Person.objects.get().sealed_identity).hex().encode()]
    world.visit(["left"])
    planning.back_up(disk)
    withdraw(world, visit)
    for days, is_there in ((29, True), (2, False)):
        later(days=days)
        made = planning.back_up(disk)
        assert files_in_newest(disk) == stored_files()
        pruning.prune(repository_at(disk), made.snapshot, timezone.now())
        readable = all_that_can_be_read(disk)
        assert [trace in readable or trace.upper() in readable for trace in traces] == [is_there] * 3
        assert files_in_newest(disk) == stored_files()


def test_a_file_that_the_store_loses_stays_in_the_backups(world, disk):
    kept, erased = (world.visit(["left"]) for _ in range(2))
    planning.back_up(disk)
    withdraw(world, erased)
    whole = stored_files()
    store.put_sealed(kept.captures.get().image, b"rot")
    assert planning.back_up(disk).problems == []
    assert files_in_newest(disk) == whole


def test_a_file_that_was_never_whole_is_named_and_the_rest_is_saved(world, disk):
    capture = world.visit(["left"]).captures.get()
    store.delete(capture.image)
    assert planning.back_up(disk).problems == [f"The image of capture {capture.id} is missing."]
    assert list(files_in_newest(disk)) == [capture.upload]


def test_packs_that_the_disk_loses_or_a_test_finds_damaged_are_written_again(world, disk):
    world.visit()
    planning.back_up(disk)
    repository = repository_at(disk)
    catalogue = repository.newest_catalogue()
    lost, rotten = catalogue.files
    repository.delete(lost)
    repository.delete(next(iter(catalogue.tables)))
    disk.write(f"{repository.sheet}/{rotten}", bytes(catalogue.files[rotten].size))
    repository.note(incremental.SUSPECTS, [rotten])
    planning.back_up(disk)
    assert files_in_newest(disk) == stored_files()


def test_a_first_backup_that_was_stopped_goes_on_where_it_was(world, disk, monkeypatch):
    world.visit()
    monkeypatch.setattr(incremental, "PACK_BYTES", 1)
    monkeypatch.setattr(incremental, "PROGRESS_EVERY_SECONDS", 0)
    with patch.object(tables, "spans", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        planning.back_up(disk)
    copied = {name for name in repository_at(disk).sizes() if name.startswith("packs/")}
    with pytest.raises(OperatorError, match="no finished backup"):
        Repository.opened_by(disk, recovery.key_in_use())
    planning.back_up(disk)
    assert set(repository_at(disk).newest_catalogue().files) == copied
    assert files_in_newest(disk) == stored_files()


def test_backups_open_with_their_key_or_passphrase_from_any_of_their_folders(disk):
    planning.back_up(disk, "a passphrase")
    sheet = repository_at(disk).sheet
    for path in (disk.path, disk.root, disk.root / sheet):
        assert Repository.opened_by(place_named(str(path)), recovery.key_in_use().lower()).sheet == sheet
    assert Repository.opened_by(disk, "a passphrase").sheet == sheet
    with pytest.raises(OperatorError, match=f"Look for the sheet {sheet}"):
        Repository.opened_by(disk, "a guess")


def test_what_an_old_sheet_opens_is_deleted_after_30_days(world, disk, own_folder, later):
    client = keyholder(world.administrator)
    keep_sheet(client)
    planning.back_up(disk)
    old = repository_at(disk)
    client.post("/status/recovery-sheet/", {"new": ""})
    keep_sheet(client)
    (own_folder / LAST_SAFETY_COPY).touch()
    made = planning.back_up(disk)
    for days, is_there in ((29, True), (2, False)):
        later(days=days)
        delete_old_copies(repository_at(disk), made.snapshot)
        assert bool(old.sizes()) == (own_folder / LAST_SAFETY_COPY).exists() == is_there
    assert repository_at(disk).snapshots() == [made.snapshot]


def test_pruning_thins_old_backups_and_never_takes_the_last_good_one():
    now = datetime(2027, 3, 1, 20, tzinfo=UTC)
    hours_ago = [24 * 31, 24 * 10 + 4, 24 * 10, 28, 24, -24 * 400, 0]
    snapshots = [Snapshot(number, now - timedelta(hours=hours)) for number, hours in enumerate(hours_ago)]
    assert [each.number for each in pruning.kept(snapshots, snapshots[-1], now)] == [2, 3, 4, 6]
    assert pruning.kept(snapshots, snapshots[-1], now + timedelta(days=999)) == snapshots[-1:]


def test_backups_follow_the_schedule_and_the_button_and_status_tells_of_an_unplugged_disk(world, disk, later):
    client = keyholder(world.administrator)
    keep_sheet(client)
    client.post("/status/backups/", {"folder-path": f'"{disk.path}"', "folder-hours": 4})
    with planning.attempt(planning.due_plan()):
        planning.back_up(Plan.objects.get().place)
    assert planning.untested_backup()
    assert "backup" in client.get("/status/").context["problems"]
    assert not planning.due_plan()
    client.post("/status/backups/now/")
    assert "being made and tested" in client.get("/status/backups/state/").text

    shutil.rmtree(disk.root)
    with pytest.raises(BackupError), planning.attempt(planning.due_plan()):
        planning.back_up(disk)
    assert not any(Path(disk.path).iterdir())
    assert "plug the disk in" in client.get("/status/").text
    assert not planning.due_plan()
    later(minutes=31)
    disk.prepare()
    with planning.attempt(planning.due_plan()):
        planning.back_up(disk)
    assert not planning.failed_work()
    later(hours=3)
    assert not planning.due_plan()
    later(hours=1)
    planning.note_start(planning.due_plan())
    later(minutes=1)
    assert "stopped before it had finished" in planning.failed_work().failure


def test_a_folder_that_would_keep_nothing_safe_is_refused(world, own_folder):
    client = keyholder(world.administrator)
    keep_sheet(client)
    for path, why in (
        ("usb", "no such folder"),
        (own_folder / "no", "no such folder"),
        (own_folder, "own data folder"),
    ):
        assert why in client.post("/status/backups/", {"folder-path": path, "folder-hours": 4}).text
    assert not Plan.objects.exists()


def test_backups_go_to_an_s3_store_that_the_operator_allows(world, disk, settings):
    world.visit()
    client = keyholder(world.administrator)
    keep_sheet(client)
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    given = {
        "endpoint": endpoint,
        "bucket": "safe",
        "folder": "/a/",
        "access_key": "a",
        "secret_key": "hush",
        "hours": 1,
    }
    form = {f"s3-{name}": value for name, value in given.items()}
    moto = [Path(sys.executable).with_name("moto_server"), "-H", "127.0.0.1", "-p", str(port)]
    with running(moto, port, stderr=DEVNULL):
        assert "must be public" in client.post("/status/backups/", form).text
        settings.GATEWAY_NETWORKS = [Allowance.read(f"127.0.0.1:{port}")]
        assert "NoSuchBucket" in client.post("/status/backups/", form).text
        boto3.Session("a", "hush", region_name="us-east-1").client("s3", endpoint_url=endpoint).create_bucket(
            Bucket="safe"
        )
        client.post("/status/backups/", form)
        assert client.post("/status/backups/", form | {"s3-secret_key": ""}).status_code == 302
        assert "hush" not in client.get("/status/backups/").text
        place = Plan.objects.get().place
        planning.back_up(place)
        world.visit(["left"])
        made = planning.back_up(place)
        pruning.prune(repository_at(place), made.snapshot, timezone.now() + timedelta(days=31))
        assert Repository.opened_by(place, recovery.key_in_use()).snapshots() == [made.snapshot]
        assert files_in_newest(place) == stored_files()


def test_a_new_key_is_backed_up_at_once(world, disk):
    Plan.objects.create(hours=Every.NEVER)
    assert not planning.due_plan()
    rotation.rotate()
    assert planning.due_plan()


def test_an_older_backup_gains_the_keys_that_phones_have_sealed_to_since(world, disk):
    with transaction.atomic():
        later_key = rotation.rotate()
        on_a_phone = keys.seal(b"a photograph", "capture")
        planning.back_up(disk)
        transaction.set_rollback(True)
    (keys.folder().path / f"{later_key}.pem").unlink()
    restoring.adopt_later_keys(repository_at(disk).newest_catalogue())
    assert keys.unseal(on_a_phone, "capture") == b"a photograph"
    assert SealingKey.objects.filter(id=later_key).exists()


def test_an_old_sheet_does_not_pass_its_backup_off_as_the_newest(world, disk, later, tmp_path, monkeypatch):
    client = keyholder(world.administrator)
    monkeypatch.setenv(PASSPHRASE_VARIABLE, keep_sheet(client))
    planning.back_up(disk)
    client.post("/status/recovery-sheet/", {"new": ""})
    keep_sheet(client)
    later(days=20)
    planning.back_up(disk)
    with pytest.raises(OperatorError, match=f"which the sheet {repository_at(disk).sheet} opens"):
        restore.run(Namespace(source=disk.path, before=None, data=tmp_path / "new"))


def test_the_command_writes_nothing_where_an_unplugged_disk_was(world, disk, monkeypatch):
    monkeypatch.setattr(backup_command, "start_django", lambda _data: None)
    monkeypatch.setattr("okulo.ops.installation.check", lambda: None)
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "four quite unrelated words")
    keep_sheet(keyholder(world.administrator))
    options = Namespace(data=None, target=disk.path, test=False)
    disk.root.rmdir()
    assert backup_command.run(options) == 0
    # Some systems leave the mount point, and others take it away.
    for gone in (disk.root, Path(disk.path)):
        shutil.rmtree(gone)
        with pytest.raises(BackupError, match="plug the disk in"):
            backup_command.run(options)
        assert not gone.exists()
    disk.root.mkdir(parents=True)
    assert backup_command.run(options) == 0
