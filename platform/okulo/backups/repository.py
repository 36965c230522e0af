"""Keeps incremental backups at a place, all under one recovery key.

    SHEET/snapshots/NUMBER-TIME   one for each backup, written last: the packs that it needs, and which is its catalogue
    SHEET/packs/XX/NUMBER-RANDOM  stored files, or a span of a table, or a catalogue. A pack is never changed

Backups share packs, and each is whole by itself. This module needs no Django, so a restore can check before it writes.
"""

import io
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, Self

from okulo.backups import records
from okulo.backups.errors import BackupError
from okulo.backups.places import Place
from okulo.backups.records import Record
from okulo.common.errors import OperatorError
from okulo.common.wording import translatable
from okulo.vault import recovery_key

SNAPSHOT_NAME = re.compile(r"snapshots/(\d+)-(\d{8}T\d{6}Z)")
TIME_FORMAT = "%Y%m%dT%H%M%SZ"
PASSPHRASE_FILE = "passphrase"  # noqa: S105 - a file's name
DAMAGED = translatable("Part of the backup is missing or damaged. Check the disk. The next backup copies it again.")


class DamagedError(BackupError):
    """Raised for packs that a backup needs and that don't open."""

    def __init__(self, *packs: str) -> None:
        super().__init__(DAMAGED, ", ".join(packs[:3]))
        self.args = packs
        self.packs = packs


class Snapshot(NamedTuple):
    """One backup. The highest number is the newest, whatever the clock said."""

    number: int
    made_at: datetime

    @property
    def name(self) -> str:
        return f"snapshots/{self.number:06}-{self.made_at.astimezone(UTC).strftime(TIME_FORMAT)}"


class Pack(NamedTuple):
    size: int
    # How many records were written to it, and the version of each thing that is still wanted from it.
    written: int
    versions: dict[str, str]


@dataclass
class Catalogue:
    """Says which pack holds each part of one backup, and holds the small parts itself."""

    tables: dict[str, Pack] = field(default_factory=dict)
    files: dict[str, Pack] = field(default_factory=dict)
    small: dict[str, bytes] = field(default_factory=dict)

    def records(self) -> list[Record]:
        contents = {"tables": self.tables, "files": self.files, "small": list(self.small)}
        return [("catalogue", zstd.compress(json.dumps(contents).encode(), level=1)), *self.small.items()]

    @classmethod
    def from_records(cls, found: dict[str, bytes]) -> Self:
        contents = json.loads(zstd.decompress(found["catalogue"]))
        return cls(
            tables={name: Pack(*pack) for name, pack in contents["tables"].items()},
            files={name: Pack(*pack) for name, pack in contents["files"].items()},
            small={name: found[name] for name in contents["small"]},
        )


class Repository:
    def __init__(self, place: Place, key: str) -> None:
        self.place = place
        self.key = key
        self.sheet = recovery_key.sheet_number(key)

    @classmethod
    def opened_by(cls, place: Place, secret: str) -> Self:
        """Finds the backups that a recovery key opens, or the passphrase that they were made with."""
        sheets = sorted(newest_by_sheet(place))
        if not sheets:
            raise OperatorError(f"There is no finished backup in {place}.")
        if recovery_key.sheet_number(recovery_key.plain(secret)) in sheets:
            return cls(place, recovery_key.plain(secret))
        found = []
        for sheet in sheets:
            with suppress(FileNotFoundError, OperatorError):
                [(_name, key)] = records.read_records(io.BytesIO(place.read(f"{sheet}/{PASSPHRASE_FILE}")), secret)
                found.append(cls(place, key.decode()))
        if not found:
            raise OperatorError(f"The recovery key or passphrase is wrong. Look for the sheet {' or '.join(sheets)}.")
        return max(found, key=lambda repository: repository.snapshots()[-1].made_at)

    def admit(self, passphrase: str) -> None:
        """Lets a passphrase open these backups too, in place of any earlier one."""
        file = io.BytesIO()
        records.write_records(file, passphrase, [("recovery key", self.key.encode())])
        self.place.write(f"{self.sheet}/{PASSPHRASE_FILE}", file.getvalue())

    def sizes(self) -> dict[str, int]:
        return self.place.sizes(f"{self.sheet}/")

    def write(self, name: str, contents: Iterable[Record]) -> int:
        packed = records.pack(name, self.key, contents)
        self.place.write(f"{self.sheet}/{name}", packed)
        return len(packed)

    def read(self, name: str) -> dict[str, bytes]:
        """Returns the records of a pack that open, which are none if it is missing."""
        try:
            return records.unpack(name, self.key, self.place.read(f"{self.sheet}/{name}"))
        except FileNotFoundError:
            return {}

    def delete(self, name: str) -> None:
        self.place.delete(f"{self.sheet}/{name}")

    def note(self, name: str, value: object) -> None:
        """Leaves a note for the next backup or test. It is kept at the place, since disks take turns."""
        self.write(name, [(name, json.dumps(value).encode())])

    def noted[Value](self, name: str, default: Value) -> Value:
        found = self.read(name)
        return json.loads(found[name]) if name in found else default

    def snapshots(self) -> list[Snapshot]:
        """Lists the backups, oldest first."""
        names = self.place.sizes(f"{self.sheet}/snapshots/")
        return sorted(snapshot for name in names if (snapshot := _snapshot_named(f"snapshots/{name}")))

    def finish(self, snapshot: Snapshot, catalogue: Catalogue) -> int:
        """Makes a backup of packs that are already written. Returns the size of its catalogue."""
        name = new_pack_name(snapshot.number)
        size = self.write(name, catalogue.records())
        self.note(snapshot.name, [name, *catalogue.tables, *catalogue.files])
        return size

    def packs_of(self, snapshot: Snapshot) -> list[str]:
        """Names the packs that a backup needs, with its catalogue first. A damaged one names none."""
        return self.noted(snapshot.name, [])

    def catalogue_of(self, snapshot: Snapshot) -> Catalogue:
        try:
            return Catalogue.from_records(self.read(self.packs_of(snapshot)[0]))
        except (IndexError, KeyError) as error:
            raise DamagedError(snapshot.name) from error

    def newest_catalogue(self) -> Catalogue:
        for snapshot in reversed(self.snapshots()):
            with suppress(DamagedError):
                return self.catalogue_of(snapshot)
        return Catalogue()

    def table_records(self, catalogue: Catalogue) -> Iterator[Record]:
        for name, pack in catalogue.tables.items():
            found = self.read(name)
            if len(found) != pack.written:
                raise DamagedError(name)
            yield from found.items()

    def stored_files(self, name: str, pack: Pack) -> Iterator[tuple[str, bytes | None]]:
        """Yields each file that is wanted from a pack, with None for one that is lost."""
        found = self.read(name)
        return ((file, found.get(file)) for file in pack.versions)


def _snapshot_named(name: str) -> Snapshot | None:
    found = SNAPSHOT_NAME.fullmatch(name)
    return Snapshot(int(found[1]), datetime.fromisoformat(found[2])) if found else None


def newest_by_sheet(place: Place) -> dict[str, Snapshot]:
    """Finds the newest backup under each recovery key at a place, which needs none of those keys."""
    paths = (name.partition("/") for name in place.sizes())
    return dict(sorted((sheet, snapshot) for sheet, _, rest in paths if (snapshot := _snapshot_named(rest))))


def new_pack_name(snapshot_number: int) -> str:
    random = secrets.token_hex(12)
    return f"packs/{random[:2]}/{snapshot_number:06}-{random}"


def written_for(pack_name: str) -> int:
    """Gives the number of the backup that first needed a pack."""
    return int(pack_name.rpartition("/")[2].partition("-")[0])
