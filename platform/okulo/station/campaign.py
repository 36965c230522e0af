"""What a station remembers of its campaign, so that it can work for days with no connection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from uuid import UUID

import msgspec

from okulo.api.client import ServerError
from okulo.clinical.protocols import DEFAULT_PRESET, Protocol
from okulo.clinical.schemes import REASONS, SCHEMES
from okulo.common.file_patterns import Pattern
from okulo.station import answers
from okulo.station.changes import Changes
from okulo.station.clock import now, today
from okulo.station.key import Key
from okulo.station.options import Options
from okulo.station.patients import Patient
from okulo.station.records import Records
from okulo.station.sealed_folder import SealedFolder
from okulo.station.server import Server
from okulo_vision.manifest import Manifest
from okulo_vision.visit import visit_threshold

CAMPAIGN = "campaign"
ONLY = "known"


@dataclass(frozen=True)
class Known:
    """The server's last answers. Each is None until it has come."""

    device: answers.Device | None = None
    worklist: answers.Worklist | None = None
    wording: answers.Wording | None = None


class Campaign:
    """Answers from what the server last said. Until it has said anything, Okulo's defaults stand in."""

    def __init__(self, options: Options, key: Key, changes: Changes) -> None:
        self._options = options
        self._records = Records(SealedFolder(options.data / CAMPAIGN, key), Known, changes)

    @property
    def known(self) -> Known:
        return self._records.get(ONLY) or Known()

    def take_device(self, answer: object) -> answers.Device:
        device = _parse(answer, answers.Device)
        self._remember(replace(self.known, device=device))
        return device

    def take_lists(self, server: Server) -> None:
        worklist = _parse(server.worklist(), answers.Worklist)
        # The list also has people who are to be rung, and a camera has no need of those.
        booked = replace(worklist, people=[each for each in worklist.people if each.day])
        self._remember(replace(self.known, worklist=booked))
        self._remember(replace(self.known, wording=_parse(server.wording(), answers.Wording)))

    def tidy(self) -> None:
        """Forgets the names on a list that has expired."""
        worklist = self.known.worklist
        if worklist and worklist.expires_at < now():
            self._records.update(ONLY, worklist=None)
        self._records.save_again()

    def _remember(self, known: Known) -> None:
        if known != self.known:
            self._records.put(ONLY, known)

    def days_on(self, day: date) -> list[answers.Day]:
        """Lists the screening days of a date that the token's worker staffs, at this station's site if it has one."""
        days = self.known.worklist.days if self.known.worklist else []
        site = self._own_site()
        return [each for each in days if each.date == day and (site is None or each.site == site.id)]

    def expected(self) -> list[Patient]:
        """Lists the people who are booked for today, by name."""
        days = {each.id for each in self.days_on(today())}
        patients = [_as_patient(each.id, each.details) for each in self._people() if each.day in days and each.details]
        # Photographs in the tray stand under someone with neither.
        return sorted(
            (each for each in patients if each.name or each.reference), key=lambda each: each.title.casefold()
        )

    def listed(self, person: UUID | None) -> answers.Listed | None:
        return next((each for each in self._people() if person == each.id or person in each.aliases), None)

    def _people(self) -> list[answers.Listed]:
        return self.known.worklist.people if self.known.worklist else []

    def site_on(self, day: date, person: UUID | None) -> UUID | None:
        """Gives the station's site, or else that of the person's booking, or of the day's only screening."""
        if site := self._own_site():
            return site.id
        listed = self.listed(person)
        days = self.days_on(day)
        sites = {each.site for each in [each for each in days if listed and each.id == listed.day] or days}
        return sites.pop() if len(sites) == 1 else None

    def facility_for(self, site: UUID | None) -> answers.Facility | None:
        device = self.known.device
        own = next((each.facility for each in device.sites if each.id == site), None) if device else None
        return own or (device.facility if device else None)

    def _own_site(self) -> answers.Site | None:
        return _named(self.known.device.sites if self.known.device else [], self._options.site)

    def _camera(self, name: str = "") -> answers.CampaignCamera | None:
        return _named(self.known.device.cameras if self.known.device else [], name or self._options.camera)

    def camera_id(self, name: str = "") -> UUID | None:
        camera = self._camera(name)
        return camera.id if camera else None

    def threshold(self, camera_name: str, model: Manifest) -> float:
        """Gives the chance from which a camera's visits are referred. A calibration holds only for its own model."""
        device = self.known.device
        camera = self._camera(camera_name) if device and device.models.grader == model else None
        return camera.threshold if camera else visit_threshold(model.thresholds)

    @property
    def knows_file_names(self) -> bool:
        """False while the camera may have a saved pattern that the station has yet to hear of."""
        return bool(self._options.pattern or not self._options.camera or self.known.device)

    def file_pattern(self) -> Pattern | None:
        camera = self._camera()
        return self._options.pattern or (Pattern(camera.file_pattern) if camera and camera.file_pattern else None)

    def unknown_names(self) -> list[str]:
        """Lists the cameras and the site that the station was given, and that the campaign doesn't have."""
        cameras = {self._options.camera, *(each.name for each in self._options.cameras.listed)} - {""}
        unknown = [name for name in sorted(cameras) if not self._camera(name)]
        if self._options.site and not self._own_site():
            unknown.append(self._options.site)
        return unknown if self.known.device else []

    def protocol(self) -> Protocol:
        if self.known.device is None:
            return Protocol.from_preset(DEFAULT_PRESET)
        given = self.known.device.protocol
        rules = {name: rule for name, rule in given.rules.items() if name in REASONS}
        scheme = next(each for each in SCHEMES.values() if all(reason.name in rules for reason in each.reasons))
        return Protocol.from_stored(given.version, scheme.name, rules)


def _parse[Answer](answer: object, kind: type[Answer]) -> Answer:
    try:
        return msgspec.convert(answer, kind)
    except msgspec.ValidationError as error:
        raise ServerError(f"The server and this station need the same version of Okulo ({error}).") from error


def _named[Choice: (answers.Site, answers.CampaignCamera)](choices: Sequence[Choice], name: str) -> Choice | None:
    return next((each for each in choices if each.name.casefold() == name.strip().casefold()), None)


def _as_patient(person: UUID, details: answers.Details) -> Patient:
    return Patient(
        name="" if details.name == details.reference else details.name,
        reference=details.reference,
        person=person,
        born_on=details.date_of_birth,
        sex=details.sex or "",
        language=details.language or "",
    )
