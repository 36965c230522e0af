"""How a file on disk becomes a visit and a capture."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID, uuid5

from okulo_worker.vision.decode import decode, read_file
from okulo_worker.vision.photo import UnreadableImageError


@dataclass(frozen=True)
class Upload:
    participant: UUID
    visit: UUID
    capture: UUID
    name: str
    eye: str
    captured_at: datetime
    image: bytes


def plan_upload(path: Path, campaign: UUID, participant: str | None = None, eye: str | None = None) -> Upload:
    """The ids follow from the content, so the same file is the same capture whenever it is sent."""
    image = read_file(path)
    stated = decode(image, at_least=1).eye
    if eye and stated and eye != stated:
        raise UnreadableImageError(f"The file says that it is a {stated} eye, but --eye says {eye}.")
    content = hashlib.sha256(image).hexdigest()
    captured_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    if participant:
        person = uuid5(campaign, f"participant {participant}")
        visit = uuid5(person, f"visit {captured_at.astimezone().date()}")
    else:
        person = uuid5(campaign, f"file {content}")
        visit = uuid5(person, "visit")
    # Without a participant, the file's name is all that could lead a referral back to a person.
    name = participant or path.name.encode(errors="replace").decode()
    return Upload(person, visit, uuid5(person, content), name, eye or stated or "unknown", captured_at, image)
