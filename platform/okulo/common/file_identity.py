"""Decides whose eye each of a camera's files shows, and on what day. It is free of Django.

DICOM is believed first, then names and folders, then EXIF, and last the time at which the file was modified.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path, PurePath

from okulo.common.file_headers import NOON, Header, read_header
from okulo.common.file_names import Naming, is_low, read_path
from okulo.common.file_patterns import Pattern
from okulo.common.image_files import modified_time

# A numbered folder with more files of no side than this, on one day, is a batch and not a person.
MOST_UNSIDED_FILES = 30


@dataclass(frozen=True)
class FileFacts:
    """Holds all that is known of a file without looking at its picture."""

    path: PurePath
    header: Header
    modified_at: datetime
    # Whether a browser could read nothing of it.
    is_empty: bool = False

    @classmethod
    def read(cls, path: Path) -> FileFacts:
        """Reads a file on this computer. One that can't be opened still has its name."""
        # Links are not followed, since their own names may be what tells the person.
        whole = PurePath(os.path.abspath(path))  # noqa: PTH100
        try:
            modified_at = modified_time(path)
            if not path.is_file():
                return cls(whole, Header(), modified_at)
            with path.open("rb") as file:
                return cls(whole, read_header(file), modified_at)
        except OSError:
            return cls(whole, Header(), datetime.now(UTC))


@dataclass(frozen=True)
class FileIdentity:
    """Says whose file it is by record number, which eye it shows, and when it was taken."""

    reference: str | None
    eye: str | None
    taken_at: datetime
    # A date in the path that reads two ways. It dates nothing, but keeps two visits apart.
    unclear_date: str = ""
    patient_name: str | None = None

    @property
    def day(self) -> date:
        return self.taken_at.astimezone().date()

    @property
    def occasion(self) -> str:
        """Tells one of a person's visits from another."""
        return self.unclear_date or str(self.day)


def identify_files(paths: Iterable[Path], pattern: Pattern | None = None) -> list[FileIdentity]:
    """Identifies files on this computer, in the order given."""
    return identify([FileFacts.read(path) for path in paths], pattern)


def identify(files: Sequence[FileFacts], pattern: Pattern | None = None) -> list[FileIdentity]:
    """Identifies files that came together. Some numbers can be seen to count pictures only beside their neighbours."""
    namings = [read_path(file.path) for file in files]
    running = _running_numbers(namings)
    namings = [replace(each, reference=None) if (each.home, each.reference) in running else each for each in namings]
    if pattern:
        namings = [_by_pattern(pattern, file.path, each) for file, each in zip(files, namings, strict=True)]
    identities = list(map(_identity, files, namings, strict=True))
    return _shared_with_exports(files, identities)


def _shared_with_exports(files: Sequence[FileFacts], identities: Sequence[FileIdentity]) -> list[FileIdentity]:
    """Lets a DICOM file speak for the JPEG that lies beside it under the same name, unless they plainly differ."""
    pairs = list(zip(files, identities, strict=True))
    dicoms = {
        _without_suffix(file): (file, each) for file, each in pairs if file.header.is_dicom and file.header.reference
    }
    shared = []
    for file, own in pairs:
        dicom, stated = dicoms.get(_without_suffix(file), (file, own))
        is_export = not file.header.is_dicom and file.header.size in {None, dicom.header.size}
        agrees = own.reference in {None, stated.reference} and (own.eye in {None, stated.eye} or not stated.eye)
        shared.append(replace(stated, eye=stated.eye or own.eye) if is_export and agrees else own)
    return shared


def _without_suffix(file: FileFacts) -> str:
    return os.path.splitext(file.path)[0]  # noqa: PTH122 - several times quicker than a path's methods


def _by_pattern(pattern: Pattern, path: PurePath, guessed: Naming) -> Naming:
    """Takes the person from the pattern alone, since it was given because guessing goes wrong."""
    fit = pattern.read(path)
    if fit is None:
        return replace(guessed, reference=None)
    return Naming(fit.reference, fit.eye or guessed.eye, fit.day or guessed.day, patient_name=fit.patient_name)


def group_visits(identities: Sequence[FileIdentity]) -> list[list[int]]:
    """Gives the positions of each visit's files. A file with no record number is a visit of its own."""
    visits: dict[Hashable, list[int]] = defaultdict(list)
    for at, identity in enumerate(identities):
        visits[(identity.reference, identity.occasion) if identity.reference else at].append(at)
    return list(visits.values())


def _identity(file: FileFacts, naming: Naming) -> FileIdentity:
    header = file.header
    identity = FileIdentity(
        reference=header.reference or naming.reference,
        eye=header.eye or naming.eye,
        taken_at=(header.taken_at or file.modified_at).astimezone(),
        patient_name=header.patient_name or naming.patient_name,
    )
    if header.is_dicom and header.taken_at:
        return identity
    if isinstance(naming.day, str):
        return identity if header.taken_at else replace(identity, unclear_date=naming.day)
    if naming.day and naming.day != identity.day:
        return replace(identity, taken_at=datetime.combine(naming.day, NOON).astimezone())
    return identity


def _running_numbers(namings: Sequence[Naming]) -> set[tuple[PurePath | None, str | None]]:
    """Finds the numbers, each with its folder, that count pictures or batches and not people."""
    sides: dict[tuple[PurePath | None, str], set[str | None]] = defaultdict(set)
    for each in namings:
        if each.reference and each.reference.isdecimal() and not each.by_folder:
            sides[each.home, each.reference].add(each.eye)
    homes = Counter(number for _home, number in sides)

    def is_running(home: PurePath | None, number: str) -> bool:
        own = sides[home, number]
        if is_low(number) and (homes[number] > 1 or (len(own) == 1 and len(number) <= 3)):
            return True
        if not number.startswith("0") or len(own) > 1:
            return False
        # Such as 0041_OD beside 0042_OS.
        beside = [sides.get((home, str(int(number) + step).zfill(len(number)))) for step in (-1, 1)]
        return any(other and len(other) == 1 and (other != own or own == {None}) for other in beside)

    unsided = Counter((each.home, each.reference, each.day) for each in namings if each.by_folder and not each.eye)
    batches = {(home, number) for (home, number, _day), count in unsided.items() if count > MOST_UNSIDED_FILES}
    return batches | {key for key in sides if is_running(*key)}
