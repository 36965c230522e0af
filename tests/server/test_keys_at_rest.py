"""Locking the keys, and the recovery sheet."""

import os
import shutil
import subprocess
import sys
from unittest.mock import DEFAULT, patch

import pytest

from okulo.backups import protection, recovery
from okulo.campaigns.models import Role
from okulo.common.errors import OperatorError
from okulo.vault import key_folder, keys, recovery_key
from okulo.vault.key_folder import MASTER_VARIABLE, SECRET_VARIABLE, KeyFolder, Way
from tests.server.safekeeping import PASSPHRASE, keep_sheet, keyholder, lock
from tests.server.world import PASSWORD

pytestmark = pytest.mark.usefixtures("own_folder")
IN_A_SESSION = """
import subprocess, sys
from pathlib import Path
from okulo.vault import key_store
from okulo.vault.key_folder import KeyFolder

unlock = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
with subprocess.Popen(unlock, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
    try:
        daemon.stdin.write(b"the account's password")
        daemon.stdin.close()
        from jeepney.bus_messages import message_bus
        from jeepney.io.blocking import open_dbus_connection
        from tests.services import eventually
        with open_dbus_connection() as bus:
            eventually(lambda: bus.send_and_get_reply(message_bus.NameHasOwner("org.freedesktop.secrets")).body[0])
        folder = KeyFolder(Path(sys.argv[1]))
        if not folder.is_locked:
            assert key_store.is_available()
            folder.protect(None, sys.argv[2])
        print(folder.open_unattended() and folder.read("digest.secret").hex())
    finally:
        daemon.terminate()
"""


def contents(folder):
    return {name: folder.read(name) for name in folder.names()}


def restart():
    os.environ.pop(MASTER_VARIABLE, None)
    return keys.folder()


def test_status_says_that_the_keys_are_unprotected_until_they_are_locked(world):
    client = keyholder(world.administrator)
    page = client.get("/status/").text
    assert "The keys are unprotected" in page
    assert 'href="/status/keys/"' in page
    assert "Print the recovery sheet first" in lock(client).text
    assert not keys.folder().is_locked

    key = keep_sheet(client)
    before = contents(keys.folder())
    assert "too short" in lock(client, "short").text
    lock(client)
    assert "The keys are unprotected" not in client.get("/status/").text
    assert world.visit(["left"]).captures.get().image
    stolen = b"".join(path.read_bytes() for path in keys.folder().path.iterdir())
    assert not any(secret in stolen for secret in [*before.values(), b"PRIVATE KEY"])

    for secret in (PASSPHRASE, key):
        folder = restart()
        assert not folder.open_unattended()
        assert not any(contents(folder).values())
        assert folder.open_with(secret)
        assert contents(folder) == before
    assert "unlocked with the recovery key" in client.get("/status/").text
    lock(client, "a passphrase to remember")
    assert "keys_recovered" not in client.get("/status/").context["problems"]
    assert not restart().open_with(PASSPHRASE)


@pytest.mark.parametrize("writes_done", range(3))
def test_a_power_cut_while_locking_loses_no_key(writes_done):
    before = contents(keys.folder())
    key = recovery_key.generate()
    outcomes = [*[DEFAULT] * writes_done, KeyboardInterrupt]
    cut = patch.object(key_folder, "write_durably", wraps=key_folder.write_durably, side_effect=outcomes)
    with cut, pytest.raises(KeyboardInterrupt):
        keys.folder().protect(PASSPHRASE, key)
    folder = restart()
    assert folder.protection() is None
    assert folder.open_unattended() or folder.open_with(key)
    protection.lock_as_the_environment_asks()
    assert contents(folder) == before
    assert folder.protection() == (Way.PASSPHRASE if writes_done else None)


def test_a_servers_secret_locks_the_keys_and_opens_them_unattended():
    os.environ[SECRET_VARIABLE] = "short"
    with pytest.raises(OperatorError, match="at least 12"):
        protection.lock_as_the_environment_asks()
    os.environ[SECRET_VARIABLE] = PASSPHRASE
    protection.lock_as_the_environment_asks()
    assert restart().open_unattended()
    assert keys.folder().protection()
    assert not keys.missing_keys()
    os.environ[SECRET_VARIABLE] = "another server's secret"
    with pytest.raises(OperatorError, match="is not the passphrase"):
        restart().open_unattended()


def test_a_server_with_workers_of_its_own_is_not_locked_from_the_browser(world, settings):
    client = keyholder(world.administrator)
    keep_sheet(client)
    settings.REDIS_URL = "redis://unused"
    assert SECRET_VARIABLE in lock(client).text
    assert not keys.folder().is_locked


def test_a_new_sheet_replaces_the_old_only_once_it_has_been_typed_back(world):
    client = keyholder(world.administrator)
    old = keep_sheet(client)
    lock(client)
    client.post("/status/recovery-sheet/", {"new": ""})
    assert "not the key on the sheet" in client.post("/status/recovery-sheet/check/", {"key": old}).text
    assert restart().open_with(old)
    new = keep_sheet(client)
    assert not restart().open_with(old)
    assert restart().open_with(new)
    assert recovery.key_in_use() == recovery_key.plain(new) != recovery_key.plain(old)


def test_the_sheet_needs_a_fresh_password_and_rights_over_every_campaign(world):
    keyholder(world.administrator)
    left_open = world.admin
    assert "key" not in left_open.get("/status/recovery-sheet/").context
    assert "is wrong" in left_open.post("/status/recovery-sheet/", {"own_password": "a guess"}).text
    assert left_open.post("/status/recovery-sheet/", {"own_password": PASSWORD}, follow=True).context["key"]

    deputy = keyholder(world.member("deputy", Role.ADMINISTRATOR))
    assert deputy.get("/status/recovery-sheet/").status_code == 200
    type(world)("south")
    for address in ("recovery-sheet", "recovery-sheet/check", "keys", "time-zone"):
        assert deputy.get(f"/status/{address}/").status_code == 403
    assert deputy.post("/status/backups/", {"folder-path": "/", "folder-hours": 4}).status_code == 403


def test_a_key_is_read_as_people_copy_it():
    assert recovery_key.plain(" o1-IL ٣x ") == "01113X"


def test_a_real_secret_service_opens_the_keys_for_its_own_account_only(tmp_path):
    key = recovery_key.generate()
    folder = KeyFolder(shutil.copytree(keys.folder().path, tmp_path / "keys"))
    digest_key = folder.read(keys.DIGEST_KEY).hex()

    def in_session_of(account):
        (tmp_path / account).mkdir(mode=0o700, exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": tmp_path / account, "XDG_RUNTIME_DIR": tmp_path / account}
        command = ["dbus-run-session", "--", sys.executable, "-c", IN_A_SESSION, folder.path, key]
        finished = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout.strip()

    assert in_session_of("owner") == in_session_of("owner") == digest_key
    assert in_session_of("thief") == "False"
    assert folder.protection() == Way.KEY_STORE
    assert not folder.open_unattended()
    assert folder.open_with(key)
