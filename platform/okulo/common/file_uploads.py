"""Says what a sender claims of a camera's file, and which ids follow from that. It is free of Django."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePath
from uuid import UUID, uuid5

from okulo.common.file_identity import FileIdentity
from okulo.common.image_files import modified_time
from okulo_vision.decode import check_readable, read_file
from okulo_vision.photo import UnreadableImageError

# More files than this at once are a backlog, and wait behind photographs of people who are still in the room.
MOST_LIVE_FILES = 8
LONGEST_DETAIL = 500
LONGEST_OCCASION = 100
PARTS_SHOWN = 3


@dataclass(frozen=True)
class CameraFile:
    """Holds a file as it came from a camera's folder or a browser."""

    name: str
    content: bytes
    modified_at: datetime

    @classmethod
    def read(cls, path: Path) -> CameraFile:
        content = read_file(path)
        return cls(_as_text(path.name), content, modified_time(path))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Claim:
    """Holds what a sender says of a camera's file. From it, the server finds the person and the visit."""

    # The file's own, with any folders that would help someone to match it.
    name: str
    taken_at: datetime
    reference: str | None = None
    patient_name: str | None = None
    eye: str | None = None
    # Shared by the files of one visit. Without it, the server goes by the date.
    occasion: str | None = None
    # Someone on the register, whatever the file says.
    person: UUID | None = None
    # One of that person's visits, which was started before the file came.
    visit: UUID | None = None
    site: UUID | None = None
    camera: UUID | None = None
    # Acuity and the like, as the API takes a visit's context.
    context: Mapping[str, object] = field(default_factory=dict)
    # Shared by files that can be undone together.
    batch: UUID | None = None
    bulk: bool = False

    @classmethod
    def of(cls, name: str, known: FileIdentity) -> Claim:
        """Claims what was read from a file."""
        return cls(
            name=_as_text(name)[-LONGEST_DETAIL:],
            taken_at=known.taken_at,
            reference=known.reference and _as_text(known.reference),
            patient_name=known.patient_name and _as_text(known.patient_name),
            eye=known.eye,
            occasion=known.occasion[:LONGEST_OCCASION],
        )


def shown_name(path: PurePath) -> str:
    """Gives a file's name as the tray shows it: after the folders above it, which may say whose it is."""
    return "/".join(path.parts[1:][-PARTS_SHOWN:])


def _as_text(name: str) -> str:
    """Replaces what a file's name may hold and JSON may not."""
    return name.encode(errors="replace").decode()


@dataclass(frozen=True)
class Upload:
    """Holds a file whose sender has chosen its person, visit and capture."""

    person: UUID
    visit: UUID
    capture: UUID
    identity: dict[str, str]
    eye: str
    captured_at: datetime
    image: bytes
    camera: UUID | None = None


def plan_upload(
    file: CameraFile,
    campaign: UUID,
    person: str | None = None,
    eye: str | None = None,
    known: FileIdentity | None = None,
) -> Upload:
    """Checks a file, and gives it its ids. A `person` or an `eye` that is given overrules what is `known` of the file.

    The ids follow from the content, so the same file is the same capture whenever it is sent.
    """
    stated = check_file(file.content, eye)
    known = known or FileIdentity(None, None, file.modified_at)
    person = person or known.reference
    if person:
        person_id = numbered_person(campaign, person)
        visit = numbered_visit(person_id, known.occasion)
    else:
        person_id = unnamed_person(campaign, file.digest)
        visit = uuid5(person_id, "visit")
    # With no record number, the file's name is all that could lead a referral back to a person.
    identity = {"name": person, "reference": person} if person else {"name": file.name}
    return Upload(
        person_id,
        visit,
        capture_id(campaign, person, file.digest),
        identity,
        eye or stated or known.eye or "unknown",
        known.taken_at,
        file.content,
    )


def check_file(content: bytes, eye: str | None = None) -> str | None:
    """Checks that a file can be read, and isn't of another eye than the one given. Returns the side that it states."""
    stated = check_readable(content)
    if eye and stated and eye != stated:
        raise UnreadableImageError(f"The file says that it is a {stated} eye, but it was given as {eye}.")
    return stated


# The ids of files that were already sent depend on the wording in these, so it must not change.
def capture_id(campaign: UUID, reference: str | None, digest: str) -> UUID:
    """Gives the id of a file with some SHA-256, sent under a record number or under none."""
    return uuid5(numbered_person(campaign, reference) if reference else unnamed_person(campaign, digest), digest)


def numbered_person(campaign: UUID, reference: str) -> UUID:
    return uuid5(campaign, f"participant {reference}")


def numbered_visit(person: UUID, occasion: str) -> UUID:
    return uuid5(person, f"visit {occasion}")


def unnamed_person(campaign: UUID, digest: str) -> UUID:
    return uuid5(campaign, f"file {digest}")
