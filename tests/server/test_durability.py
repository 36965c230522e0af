import errno
import fcntl
import os
import stat
import sys

import pytest

from okulo.vault.durable import write_durably
from tests.deployment import okulo

F_FULLFSYNC = 51


@pytest.fixture
def macos(monkeypatch):
    """Returns a function that puts a stand-in behind macOS's full flush."""
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    return lambda flush: monkeypatch.setattr(fcntl, "fcntl", flush)


def failing_with(code):
    def fail(*_arguments):
        raise OSError(code, os.strerror(code))

    return fail


def test_on_macos_a_file_is_fully_flushed_before_it_is_named_and_its_folder_after(macos, tmp_path):
    path = tmp_path / "file"
    flushes = []
    macos(lambda opened, command: flushes.append((command, stat.S_ISDIR(os.fstat(opened).st_mode), path.exists())))
    write_durably(path, b"content")
    assert flushes == [(F_FULLFSYNC, False, False), (F_FULLFSYNC, True, True)]


def test_a_full_flush_that_fails_is_an_error_unless_the_disk_has_none(macos, tmp_path):
    macos(failing_with(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        write_durably(tmp_path / "file", b"content")
    macos(failing_with(errno.ENOTSUP))
    write_durably(tmp_path / "file", b"content")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"content"]


def test_sqlite_asks_for_full_flushes(tmp_path):
    script = """from okulo.config.data_folder import start_django
start_django(create=True)
from django.db import connection
for name in ("fullfsync", "checkpoint_fullfsync", "synchronous"):
    print(*connection.cursor().execute(f"PRAGMA {name}").fetchone())"""
    finished = okulo("-c", script, env=os.environ | {"OKULO_DATA": str(tmp_path)}, program=sys.executable)
    assert finished.stdout.split() == ["1", "1", "2"], finished.stderr
