"""Writes a file so that a power cut leaves all of it or none."""

import errno
import glob
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def write_durably(path: Path, content: bytes) -> None:
    with durable_file(path) as file:
        file.write(content)


@contextmanager
def durable_file(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file to write, which takes its name only once it is whole and on disk. Only its owner can read it."""
    _make_folder(path.parent)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            _flush_to_disk(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    _sync_name(path)


def unfinished_copies(path: Path) -> Iterator[Path]:
    """Finds what a process leaves when it is killed while writing the file."""
    return path.parent.glob(f"{glob.escape(path.name)}.*.partial")


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(folder.parent)


def _sync_name(path: Path) -> None:
    """Makes a file's new name durable. Windows can't flush a folder, but flushes the name along with the file."""
    if os.name == "nt":
        with path.open("r+b") as file:
            _flush_to_disk(file.fileno())
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush_to_disk(descriptor)
        finally:
            os.close(descriptor)


def _flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl  # noqa: PLC0415 - Windows has none

        # There, fsync leaves the data in the drive's own cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            # A network share, such as one that backups go to, may offer nothing stronger than fsync.
            if error.errno not in {errno.ENOTSUP, errno.EINVAL, errno.ENOTTY}:
                raise
