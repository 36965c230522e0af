"""Recognises a camera's file that the server has already: sent before, renamed, or saved in another format."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from okulo.common.same_picture import are_one_picture, outline_of
from okulo.filing.incoming import IncomingFile
from okulo.filing.models import ReceivedFile
from okulo.filing.owners import Owner
from okulo.filing.tray import is_unmatched
from okulo.people.withdrawals import withdrew_since
from okulo.pictures.damage import read_stored
from okulo.screening.models import Capture, DeletedCapture, Eye

# Each comparison decodes a file, so one that names nobody is held only against those that came just before it.
CAME_TOGETHER = timedelta(minutes=10)
MOST_COMPARED = 4


def is_unwanted(file: IncomingFile, owner: Owner) -> bool:
    """Says whether a file was deleted here on purpose, or is from before its person withdrew consent."""
    ids = {file.id, file.unnamed_id}
    if (
        DeletedCapture.objects.filter(id__in=ids).exists()
        or Capture.objects.filter(id__in=ids, visit__erased=True).exists()
        or ReceivedFile.objects.filter(Q(capture=None) | Q(capture__visit__erased=True), id__in=ids).exists()
    ):
        return True
    is_nobodys = owner.person is None and file.reference is not None
    return is_nobodys and withdrew_since(file.campaign_id, file.identity, file.claim.taken_at)


def earlier_copy(file: IncomingFile, owner: Owner) -> Capture | None:
    """Finds the capture that this very file became."""
    captures = Capture.objects.select_related("visit__person")
    same_id = captures.filter(id=file.id).first() or captures.filter(received_files=file.id).first()
    # One that came before there was a tray was registered under the file's name, and must not be screened twice.
    same_id = same_id or captures.filter(id=file.unnamed_id, received_files=None).first()
    if same_id:
        return same_id
    # Sifted here, since a database given the campaign as well may read all its visits by that index.
    copies = [each for each in captures.filter(image_digest=file.image_digest) if _could_be(each, file, owner)]
    return copies[0] if copies else None


def other_format(file: IncomingFile, owner: Owner) -> Capture | None:
    """Finds a capture of the same exposure, where one of the two files is DICOM and the other is not."""
    alike = ReceivedFile.objects.filter(is_dicom=not file.header.is_dicom, size=file.size).exclude(size="")
    recent = alike.filter(received_at__gte=timezone.now() - CAME_TOGETHER, capture__visit__campaign=file.campaign_id)
    candidates = _latest(alike.filter(capture__visit__person=owner.person), file) if owner.person else []
    candidates += [each for each in _latest(recent, file) if each not in candidates and _could_be(each, file, owner)]
    outline = outline_of(file.content) if candidates else None
    for capture in candidates:
        content = read_stored(capture, "upload")
        if content and are_one_picture(outline, outline_of(content)):
            return capture
    return None


def _latest(files: QuerySet[ReceivedFile], file: IncomingFile) -> list[Capture]:
    """Gives the newest of some files' captures that could be of this file's eye, and have no such file yet."""
    if file.eye != Eye.UNKNOWN:
        files = files.filter(capture__eye__in=(file.eye, Eye.UNKNOWN))
    single = files.exclude(capture__received_files__is_dicom=file.header.is_dicom).exclude(capture__upload="")
    newest = single.select_related("capture__visit__person").order_by("-received_at")[:MOST_COMPARED]
    return [each.capture for each in newest if each.capture]


def _could_be(capture: Capture, file: IncomingFile, owner: Owner) -> bool:
    """One picture under two people's numbers stays two captures, so that readers are warned of the repeat."""
    person = capture.visit.person
    if person.campaign_id != file.campaign_id:
        return False
    return names_nobody(file, owner) or person in owner.holders or person == owner.person or is_unmatched(person)


def names_nobody(file: IncomingFile, owner: Owner) -> bool:
    return owner.person is None and file.reference is None
