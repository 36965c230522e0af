"""Takes in a camera's file: finds whose it is, and makes it safe before the camera is told so."""

import io
import logging
import shutil
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from uuid import UUID

from okulo.common.file_headers import Header, read_header
from okulo.common.file_identity import FileFacts, identify
from okulo.common.file_uploads import Claim, shown_name
from okulo.station.cameras import Camera
from okulo.station.campaign import Campaign
from okulo.station.clock import now
from okulo.station.courier import Courier
from okulo.station.key import Key
from okulo.station.options import Options
from okulo.station.outbox import Outbox, Photo
from okulo.station.visits import Visits
from okulo.station.watched_folder import WatchedFolder, WholeFile
from okulo_vision.decode import page_count

logger = logging.getLogger(__name__)

# A file that was written longer ago than this is from an archive, and nobody is waiting for its verdict.
LIVE_FOR = timedelta(days=1)
# Enough files on each side, in order of name, to show that a number in them counts pictures.
NEIGHBOURS = 30
# An archive is never copied into the last of the disk's space, which the camera needs.
SPARE_BYTES = 2**30
ARCHIVE_AT_ONCE = 20


class Intake:
    """Receives files from the DICOM server's threads and from the watched folder."""

    def __init__(
        self, options: Options, key: Key, campaign: Campaign, outbox: Outbox, visits: Visits, courier: Courier
    ) -> None:
        # Whether the last file could not be written.
        self.is_disk_full = False
        self._options = options
        self._key = key
        self._campaign = campaign
        self._outbox = outbox
        self._visits = visits
        self._courier = courier

    def take_dicom(self, content: bytes, camera: Camera) -> None:
        """Takes a file from C-STORE. Raises UnreadableImageError if it holds no image, and OSError if it isn't safe."""
        page_count(content)
        [identity] = identify([FileFacts(PurePath(), read_header(io.BytesIO(content)), now())])
        self._take(content, Claim.of(f"DICOM {camera.title}".strip(), identity), camera.name, is_live=True)

    def take_files(self, folder: WatchedFolder) -> bool:
        """Takes a few of a folder's new files. Says whether there were any."""
        if not self._campaign.knows_file_names:
            return False
        has_taken = False
        for file in folder.whole_files(time.monotonic()):
            if self._take_file(file, folder.neighbours(file.path, NEIGHBOURS)):
                folder.mark_taken(file)
                has_taken = True
        return has_taken

    def _take_file(self, file: WholeFile, neighbours: Iterable[Path]) -> bool:
        modified_at = datetime.fromtimestamp(max(file.version.modified, 0) / 1e9, UTC)
        is_live = now() - modified_at < LIVE_FOR
        if not (is_live or self._has_room_for_archive()):
            return False
        facts = [FileFacts(file.path, read_header(io.BytesIO(file.content)), modified_at)]
        facts += [FileFacts(each, Header(), modified_at) for each in neighbours]
        identity = identify(facts, self._campaign.file_pattern())[0]
        try:
            self._take(file.content, Claim.of(shown_name(file.path), identity), "", is_live=is_live)
        except OSError:
            return False
        return True

    def has_spare_room(self) -> bool:
        return shutil.disk_usage(self._options.data).free > SPARE_BYTES

    def _has_room_for_archive(self) -> bool:
        if self.has_spare_room():
            return True
        return sum(each.receipt is None for each in self._outbox.photos.all()) < ARCHIVE_AT_ONCE

    def _take(self, content: bytes, claim: Claim, camera: str, *, is_live: bool) -> None:
        digest = self._key.digest("content", content)
        said = f"{claim.reference} {claim.eye}".encode()
        photo_id = UUID(bytes=self._key.digest("photo", digest + said)[:16])
        photo = Photo(photo_id, digest.hex(), claim, now(), camera, is_live, eye=claim.eye or "")
        with self._visits.lock:
            if self._outbox.has_safely(photo.id):
                return
            visit = self._visits.visit_for(claim)
            if visit and is_live and self._visits.records.get(visit.id) is None:
                self._visits.records.put(visit.id, visit)
            if visit and self._visits.records.get(visit.id):
                photo = replace(photo, visit=visit.id)
            self._make_safe(photo, content)

    def _make_safe(self, photo: Photo, content: bytes) -> None:
        try:
            self._outbox.add(photo, content)
        except OSError as error:
            if not self.is_disk_full:
                logger.warning("The outbox can't be written (%s). Files go straight to the server.", error.strerror)
            self.is_disk_full = True
            receipt = self._courier.send_now(photo, content)
            if receipt is None:
                raise
            self._outbox.add_sent(replace(photo, receipt=receipt), content)
        else:
            self.is_disk_full = False
