"""What became of a camera's file, as its sender is told and as the server notes it."""

from dataclasses import dataclass

from okulo.filing import tray
from okulo.filing.incoming import IncomingFile
from okulo.filing.models import Import, ReceivedFile
from okulo.people.models import Person
from okulo.screening.models import Capture


@dataclass(frozen=True)
class Placement:
    """Says what became of a file. It has no capture if it was deleted here, or its person has withdrawn."""

    capture: Capture | None
    duplicate: bool
    # Whether the server had it already, and has now learnt its side, person, site or context.
    mended: bool = False
    # Whether the server had it already, and it stands under someone else than the sender supposes.
    elsewhere: bool = False

    @property
    def doubt(self) -> str | None:
        """Why it waits in the tray, if it does."""
        entry = tray.entry_of(self.capture.visit.person_id) if self.capture else None
        return entry.doubt if entry else None


def note_file(
    file: IncomingFile, capture: Capture, batch: Import | None = None, registered: Person | None = None
) -> None:
    """Notes a file. It is in an import only if it brought the capture, since undoing the import deletes that."""
    about = {"occasion": file.occasion, "is_dicom": file.header.is_dicom, "size": file.size}
    defaults = about | {"capture": capture, "batch": batch, "registered": registered}
    ReceivedFile.objects.get_or_create(id=file.id, defaults=defaults)
