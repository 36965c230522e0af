"""Adds a backup to a repository, writing only what its last one doesn't hold."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from django.utils import timezone

from okulo.backups import contents, tables
from okulo.backups.files import StoreCopy
from okulo.backups.repository import Catalogue, Pack, Repository, Snapshot, new_pack_name

PACK_BYTES = 2**24
# A first backup over a slow link may outlast the working day, so what it has copied is noted as it goes.
PROGRESS = "progress"
PROGRESS_EVERY_SECONDS = 120
# The note in which a test names the packs that it found damaged.
SUSPECTS = "suspects"


@dataclass(frozen=True)
class Made:
    """What one backup did."""

    snapshot: Snapshot
    added_bytes: int
    problems: list[str]


class Increment:
    """One backup in the making."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.number = max((each.number for each in repository.snapshots()), default=0) + 1
        self.earlier = repository.newest_catalogue()
        with suppress(KeyError):
            self.earlier.files |= Catalogue.from_records(repository.read(PROGRESS)).files
        self.catalogue = Catalogue()
        self.files = StoreCopy(self._spare)
        self.added_bytes = 0
        # Files that await a pack, by their folder. Those as received expire together, and so share no pack with others.
        self._waiting: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._waiting_bytes: dict[str, int] = defaultdict(int)
        self._noted_at = time.monotonic()
        self._read = lru_cache(1)(repository.read)

    def make(self) -> Made:
        sizes = self.repository.sizes()
        for name in self.repository.noted(SUSPECTS, list[str]()):
            sizes.pop(name, None)
        self._keep_sound_packs(sizes)
        spans = {
            version: (name, pack)
            for name, pack in self.earlier.tables.items()
            for version in pack.versions.items()
            if sizes.get(name) == pack.size
        }
        for each in contents.gather(self.files):
            if isinstance(each, tables.Span):
                version = each.version()
                name, pack = spans.get((each.name, version)) or self._write_span(each, version)
                self.catalogue.tables[name] = pack
            else:
                self._take(*each)
        for folder in list(self._waiting):
            self._write_files(folder)
        snapshot = Snapshot(self.number, timezone.now().replace(microsecond=0))
        self.added_bytes += self.repository.finish(snapshot, self.catalogue)
        self.repository.delete(PROGRESS)
        self.repository.delete(SUSPECTS)
        return Made(snapshot, self.added_bytes, self.files.problems())

    def _keep_sound_packs(self, sizes: dict[str, int]) -> None:
        """Keeps each pack that is whole and wholly wanted. So an erased person's pictures are in no later backup."""
        for name, pack in self.earlier.files.items():
            is_whole = sizes.get(name) == pack.size and len(pack.versions) == pack.written
            is_wanted = pack.versions.items() <= self.files.named.items()
            if is_whole and is_wanted and self.files.held.keys().isdisjoint(pack.versions):
                self.catalogue.files[name] = pack
                self.files.held |= pack.versions

    def _take(self, name: str, content: bytes) -> None:
        kind, _, file = name.partition("/")
        folder = file.partition("/")[0]
        if kind == "store":
            self._waiting[folder][file] = content
            self._waiting_bytes[folder] += len(content)
            if self._waiting_bytes[folder] >= PACK_BYTES:
                self._write_files(folder)
        elif kind == "deleted":
            self._waiting[folder].pop(file, None)
            self._forget({file})
        else:
            self.catalogue.small[name] = content

    def _forget(self, files: set[str]) -> None:
        for pack in self.catalogue.files.values():
            for file in pack.versions.keys() & files:
                del pack.versions[file]

    def _write_files(self, folder: str) -> None:
        waiting = self._waiting.pop(folder)
        self._waiting_bytes.pop(folder, None)
        if not waiting:
            return
        # An image that was made again during this backup is in an earlier pack too.
        self._forget(waiting.keys() & self.files.replaced)
        name = new_pack_name(self.number)
        size = self.repository.write(name, waiting.items())
        self.added_bytes += size
        self.catalogue.files[name] = Pack(size, len(waiting), {file: self.files.held[file] for file in waiting})
        if time.monotonic() - self._noted_at >= PROGRESS_EVERY_SECONDS:
            self.repository.write(PROGRESS, self.catalogue.records())
            self._noted_at = time.monotonic()

    def _write_span(self, span: tables.Span, version: str) -> tuple[str, Pack]:
        name = new_pack_name(self.number)
        rows = list(span.records())
        size = self.repository.write(name, rows)
        self.added_bytes += size
        return name, Pack(size, len(rows), {span.name: version})

    @cached_property
    def _earlier_packs(self) -> dict[tuple[str, str], str]:
        return {file: name for name, pack in self.earlier.files.items() for file in pack.versions.items()}

    def _spare(self, file: str, version: str) -> bytes | None:
        """Finds the earlier backup's copy of a file that the store has since lost."""
        name = self._earlier_packs.get((file, version))
        return self._read(name).get(file) if name else None
