"""Puts a station's photographs, visits and troubles into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from django.utils.translation import gettext as _

from okulo.api.client import UnreachableError
from okulo.clinical.findings import SIDES
from okulo.station.clock import today
from okulo.station.outbox import Photo
from okulo.station.standing import Standing, standing_of
from okulo.station.station import Station
from okulo_station.forms import EXCUSES, EYES
from okulo_vision.visit import UNKNOWN, side_of

MOST_LISTED = 5


@dataclass(frozen=True)
class Line:
    """A sentence, and the class that gives it its colour."""

    text: str
    tone: str = ""


@dataclass(frozen=True)
class PhotoCard:
    photo: Photo
    lines: Sequence[Line]


@dataclass(frozen=True)
class EyeCard:
    name: str
    lines: Sequence[Line]
    photos: Sequence[PhotoCard]


def standings(station: Station) -> list[Standing]:
    """Gives today's visits, the one with the latest news first."""
    photos: dict[object, list[Photo]] = {}
    for photo in station.outbox.photos.all():
        photos.setdefault(photo.visit, []).append(photo)
    protocol = station.campaign.protocol()
    visits = [
        each
        for each in station.visits.standing()
        if today() in {each.began_at.date(), *(photo.arrived_at.date() for photo in photos.get(each.id, []))}
    ]
    found = [standing_of(each, photos.get(each.id, []), station.campaign, protocol) for each in visits]
    return sorted(found, key=lambda each: each.last_news, reverse=True)


def unplaced(station: Station) -> list[PhotoCard]:
    """Gives today's photographs that are nobody's yet, newest first. A file that was renamed since is left out."""
    photos = [each for each in station.outbox.photos.all() if each.is_live and each.arrived_at.date() == today()]
    placed = {each.digest for each in photos if station.visits.records.get(each.visit)}
    nobodys = [each for each in photos if each.digest not in placed]
    return [photo_card(each) for each in sorted(nobodys, key=lambda each: each.arrived_at, reverse=True)]


def photo_card(photo: Photo) -> PhotoCard:
    return PhotoCard(photo, list(_photo_lines(photo)))


def _photo_lines(photo: Photo) -> Iterator[Line]:
    yield _quality(photo)
    page = photo.check.pages[0] if photo.check else {}
    if photo.visit is None and page.get("triage") in {"urgent", "refer"}:
        yield Line(_("This picture may show disease. Say whose it is."), page["triage"])
    if photo.eye and page.get("looks_like") not in {None, photo.eye} and not photo.corrections:
        yield Line(_("This looks like the other eye."), "warning")
    if photo.receipt and photo.receipt.tray and photo.visit and photo.is_sent:
        yield Line(_("The server could not match this with the register. It waits in the tray."), "warning")
    if photo.refusal:
        yield Line(_(photo.refusal), "error")


def _quality(photo: Photo) -> Line:
    if photo.check is None:
        return Line(_("Checking…") if photo.is_live else _("The server will check this image."))
    if photo.check.error:
        return Line(_(photo.check.error), "retake")
    if faulty := next((page for page in photo.check.pages if page["fault"]), None):
        is_scan = faulty["modality"] == "oct"
        return Line(_(faulty["advice"]) if is_scan else f"{_('Retake.')} {_(faulty['advice'])}", "retake")
    return Line(_("OCT scan")) if photo.check.pages[0]["modality"] == "oct" else Line(_("Good photograph"), "success")


def eye_cards(standing: Standing) -> Iterator[EyeCard]:
    for side in (*SIDES, UNKNOWN):
        photos = [
            each for each in standing.photos if side_of(each.eye, each.check.pages[0] if each.check else {}) == side
        ]
        if photos or side in SIDES:
            name = str(EYES[side]) if side in SIDES else _("Side not stated")
            yield EyeCard(name, list(_eye_lines(standing, side, photos)), list(map(photo_card, photos)))


def _eye_lines(standing: Standing, side: str, photos: Sequence[Photo]) -> Iterator[Line]:
    needs = standing.verdict.needs.get(side, ()) if standing.verdict else ()
    if side in standing.visit.excused:
        yield Line(str(dict(EXCUSES)[standing.visit.excused[side]]))
    elif not photos:
        yield Line(_("No photograph yet"))
    elif needs == ("macula",):
        yield Line(_("The macula still needs a photograph."), "retake")
    elif needs == ("disc",):
        yield Line(_("The disc still needs a photograph."), "retake")


def troubles(station: Station) -> Iterator[Line]:
    """Yields all that the nurse, or whoever set the station up, should know of."""
    trouble = station.link.trouble
    if station.is_disk_full:
        yield Line(_("This computer's disk is full. Make room, and keep the photographs on the camera."), "error")
    if isinstance(trouble, UnreachableError):
        yield Line(_("There is no connection to the server. Carry on: everything is kept and sent later."), "warning")
    elif trouble:
        refused = _("The server refuses this station, so nothing is sent. Tell your administrator.")
        yield Line(f"{refused} {trouble}", "error")
    for name in station.campaign.unknown_names():
        yield Line(_("The campaign has no camera or site named %(name)s.") % {"name": name}, "warning")
    for caller in station.dicom.refused if station.dicom else ():
        yield Line(
            _("A call from %(caller)s was refused, since it is not a listed camera.") % {"caller": caller}, "warning"
        )
    unsent = [each for each in station.outbox.photos.all() if each.refusal and each.receipt is None]
    for photo in unsent[:MOST_LISTED]:
        yield Line(f"{_('Not sent, and kept to try again:')} {photo.claim.name}. {_(photo.refusal)}", "error")
    yield from _folder_troubles(station)


def _folder_troubles(station: Station) -> Iterator[Line]:
    if station.folder is None:
        return
    if not station.campaign.knows_file_names:
        yield Line(_("The camera's folder will be read once the station has reached the server."), "warning")
    if station.folder.is_missing:
        yield Line(_("The camera's folder can't be found: %(path)s") % {"path": station.folder.root}, "error")
    for path, problem in islice(station.folder.problems().items(), MOST_LISTED):
        name = str(path.relative_to(station.folder.root)).encode(errors="replace").decode()
        yield Line(f"{name}: {_(problem)}", "warning")


def waiting_count(station: Station) -> int:
    """Counts the photographs and check-ins that the server doesn't have as they now stand."""
    photos = sum(not each.is_sent for each in station.outbox.photos.all())
    return photos + sum(not each.is_sent for each in station.visits.standing())
