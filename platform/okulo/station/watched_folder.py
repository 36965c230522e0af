"""Watches a camera's folder, and offers each file once it is whole. Nothing in the folder is ever changed.

It looks for itself, since network shares and memory cards give no word of changes.
"""

import heapq
import os
import time
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from okulo.common.image_files import is_clutter
from okulo.common.wording import translatable
from okulo.station.key import Key
from okulo_vision.decode import START_OF_JPEG, check_readable, is_dicom, read_file
from okulo_vision.jpeg_header import is_whole
from okulo_vision.photo import UnreadableImageError

# A file must stay the same for this long before it is read.
QUIET_SECONDS = 0.4
# And for this long if it looks unfinished, before it is either taken or reported.
PATIENT_SECONDS = 30
# A whole file that could not be stored is offered again after this long.
RETRY_SECONDS = 2
# Listing every folder takes no more than this share of the time. In between, only those that have changed are listed.
LISTING_SHARE = 0.05
# Programs that copy files write under such names, and rename them at the end.
UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "~")
# Few, so that a new photograph doesn't wait behind an archive.
READ_AT_ONCE = 8
DIGEST_BYTES = 16
UNLISTABLE = translatable("This folder can't be opened.")


class Version(NamedTuple):
    """Tells one state of a file from another without reading it."""

    size: int
    modified: int

    @classmethod
    def of(cls, status: os.stat_result) -> Version:
        return cls(status.st_size, status.st_mtime_ns)


@dataclass
class Pending:
    """A file that has not been taken yet."""

    version: Version
    since: float
    next_try: float
    problem: str = ""


class WholeFile(NamedTuple):
    path: Path
    version: Version
    content: bytes


class Ledger:
    """Remembers which files were taken, by digests that reveal no name. A forgotten file is only read again."""

    def __init__(self, path: Path, key: Key) -> None:
        self._path = path
        self._key = key
        self._taken = set(path.read_bytes().split()) if path.exists() else set()

    def has(self, file: Path, version: Version) -> bool:
        return self._entry(file, version) in self._taken

    def add(self, file: Path, version: Version) -> None:
        entry = self._entry(file, version)
        self._taken.add(entry)
        with suppress(OSError), self._path.open("ab") as ledger:
            # The line break comes first, to end a line that a full disk cut short.
            ledger.write(b"\n" + entry)

    def _entry(self, file: Path, version: Version) -> bytes:
        described = os.fsencode(f"{version.size} {version.modified} {file}")
        return self._key.digest("taken", described)[:DIGEST_BYTES].hex().encode()


class WatchedFolder:
    """Finds the files that are new or changed. One thread uses it."""

    def __init__(self, root: Path, ledger: Ledger, *, leave_out: Path) -> None:
        self.root = root
        self.is_missing = False
        self._ledger = ledger
        self._leave_out = leave_out
        self._pending: dict[Path, Pending] = {}
        self._folders: dict[Path, int] = {}
        self._unlistable: set[Path] = set()
        self._files: dict[Path, dict[str, Version]] = {}
        self._next_full_listing = 0.0

    def whole_files(self, now: float) -> Iterator[WholeFile]:
        """Yields a few files that are ready, newest first. Each comes again later, unless it is marked as taken."""
        self._look(now)
        due = [path for path, pending in self._pending.items() if pending.next_try <= now]
        for path in heapq.nlargest(READ_AT_ONCE, due, key=lambda each: self._pending[each].version.modified):
            if file := self._read(path, now):
                yield file

    def mark_taken(self, file: WholeFile) -> None:
        self._ledger.add(file.path, file.version)
        del self._pending[file.path]

    def problems(self) -> dict[Path, str]:
        """Gives the reason for each file or folder that can't be read."""
        unread = {path: each.problem for path, each in self._pending.copy().items() if each.problem}
        return unread | dict.fromkeys(self._unlistable.copy(), UNLISTABLE)

    def neighbours(self, path: Path, count: int) -> list[Path]:
        """Lists so many of the files before a file in its folder, and as many of those after it."""
        names = list(self._files.get(path.parent, ()))
        at = bisect(names, path.name)
        return [path.with_name(name) for name in names[max(0, at - count) : at + count] if name != path.name]

    def _look(self, now: float) -> None:
        if now >= self._next_full_listing:
            began = time.monotonic()
            self._folders = {}
            self._unlistable = set()
            self._list(self.root, now)
            self._next_full_listing = now + (time.monotonic() - began) / LISTING_SHARE
        for folder, modified in list(self._folders.items()):
            with suppress(OSError):
                if folder.stat().st_mtime_ns != modified:
                    self._list(folder, now)
        self.is_missing = self.root not in self._folders

    def _list(self, folder: Path, now: float) -> None:
        try:
            modified = folder.stat().st_mtime_ns
            entries = sorted(os.scandir(folder), key=lambda each: each.name)
        except OSError as error:
            if isinstance(error, PermissionError) and folder != self.root:
                self._unlistable.add(folder)
            return
        self._folders[folder] = modified
        before = self._files.get(folder, {})
        files = {}
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower().endswith(UNFINISHED) or is_clutter(entry.name):
                continue
            with suppress(OSError):
                if entry.is_file():
                    files[entry.name] = Version.of(entry.stat())
                elif entry.is_dir() and self._is_unlisted(folder / entry.name):
                    self._list(folder / entry.name, now)
        self._files[folder] = files
        for name in before.keys() - files.keys():
            self._pending.pop(folder / name, None)
        for name, version in files.items() - before.items():
            self._notice(folder / name, version, now)

    def _is_unlisted(self, folder: Path) -> bool:
        if folder in self._folders:
            return False
        real = folder.resolve()
        is_a_loop = folder.is_symlink() and any(real == above.resolve() for above in folder.parents)
        return real != self._leave_out and not is_a_loop

    def _notice(self, path: Path, version: Version, now: float) -> None:
        is_known = path in self._pending and self._pending[path].version == version
        if not (is_known or self._ledger.has(path, version)):
            self._pending[path] = Pending(version, now, now + QUIET_SECONDS)

    def _read(self, path: Path, now: float) -> WholeFile | None:
        pending = self._pending[path]
        is_overdue = now - pending.since >= PATIENT_SECONDS
        # Soon at first, since Windows keeps a file locked until the camera has closed it.
        pending.next_try = now + min(max(QUIET_SECONDS, (now - pending.since) / 2), PATIENT_SECONDS)
        try:
            content = read_file(path) if self._is_unchanged(path, now) else None
            if content is None or not self._is_unchanged(path, now) or (looks_unfinished(content) and not is_overdue):
                return None
            check_readable(content)
        except (UnreadableImageError, OSError) as error:
            pending.problem = str(error) if is_overdue else ""
            return None
        pending.next_try = now + RETRY_SECONDS
        return WholeFile(path, pending.version, content)

    def _is_unchanged(self, path: Path, now: float) -> bool:
        """Checks a pending file against the disk, and starts its wait again if it has changed."""
        try:
            version = Version.of(path.stat())
        except FileNotFoundError:
            version = None
        if version == self._pending[path].version:
            return True
        del self._pending[path]
        if version:
            self._notice(path, version, now)
        else:
            # So that it is noticed afresh, if it was only its share or card that went away.
            self._files.get(path.parent, {}).pop(path.name, None)
        return False


def looks_unfinished(content: bytes) -> bool:
    """Spots a file that was given its full size first, and is still being filled, as Windows does when it copies."""
    if content.startswith(START_OF_JPEG) and not is_dicom(content):
        return not is_whole(content)
    last_part = len(content) * 4 // 5
    return content.count(0, last_part) == len(content) - last_part
