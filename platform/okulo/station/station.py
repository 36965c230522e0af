"""Puts a station's parts together, and runs them."""

import logging
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from datetime import timedelta
from threading import Thread

from filelock import FileLock, Timeout

from okulo.api.client import ServerError
from okulo.common.errors import OperatorError, Refusal
from okulo.station.campaign import Campaign
from okulo.station.changes import Changes
from okulo.station.checker import Checker
from okulo.station.clock import now, today
from okulo.station.courier import Courier
from okulo.station.dicom_server import DicomServer
from okulo.station.intake import Intake
from okulo.station.link import Link
from okulo.station.options import Options
from okulo.station.outbox import Outbox
from okulo.station.server import Server
from okulo.station.unlocking import unlock
from okulo.station.visits import Visits
from okulo.station.watched_folder import Ledger, WatchedFolder
from okulo.station.weights import Weights
from okulo.station.worklist import Item, items_for

logger = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.15
TIDY_EVERY_SECONDS = 10
PAUSE_AFTER_FAULT_SECONDS = 5
# What the server has is forgotten here after this long.
KEPT_FOR = timedelta(hours=36)


class Station(ExitStack):
    """Holds a station's folder from the moment that it is made. `start` sets it to work, and `close` stops it."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.changes = Changes()
        self.folder: WatchedFolder | None = None
        self.dicom: DicomServer | None = None
        with ExitStack() as opened:
            server = Server(options)
            opened.callback(server.close)
            try:
                opened.enter_context(_lock(options))
                self.key = unlock(options, server)
                self.campaign = Campaign(options, self.key, self.changes)
                self.outbox = Outbox(options.data, self.key, self.changes)
                self.visits = Visits(options.data, self.key, self.changes, self.outbox, self.campaign)
            except OSError as error:
                raise OperatorError(f"The folder {options.data} can't be used: {error.strerror}.") from error
            self.enter_context(opened.pop_all())
        self.link = Link(options, server, self.campaign, self.key, self.changes)
        self.courier = Courier(server, self.link, self.campaign, self.outbox, self.visits)
        self.intake = Intake(options, self.key, self.campaign, self.outbox, self.visits, self.courier)
        self.checker = Checker(self.outbox, self.campaign, Weights(options.data))
        if options.watch:
            ledger = Ledger(options.data / "taken", self.key)
            self.folder = WatchedFolder(options.watch, ledger, leave_out=options.data)

    def start(self) -> None:
        if self.options.dicom_port is not None:
            self._listen(self.options.host, self.options.dicom_port)
        self._keep_doing(self.link.keep_up)
        self._keep_doing(self._when_changed(self.courier.send_some))
        self._keep_doing(self._when_changed(self.checker.check_next))
        self._keep_doing(self._every(TIDY_EVERY_SECONDS, self.tidy))
        if folder := self.folder:
            self._keep_doing(self._every(LOOK_EVERY_SECONDS, lambda: self.intake.take_files(folder)))
        self.callback(self.link.wake)
        self.callback(self.changes.close)

    @property
    def is_disk_full(self) -> bool:
        return self.intake.is_disk_full or self.outbox.photos.has_unsaved or self.visits.records.has_unsaved

    def check_first_start(self) -> None:
        """Raises a mistake in the options, unless the station is in use. Then it carries on, and its page tells."""
        trouble = self.link.trouble
        is_unknown = isinstance(trouble, ServerError) and trouble.code == Refusal.unauthorised.name
        if not (self.outbox.photos.all() or self.visits.records.all()):
            if is_unknown and self.campaign.known.device is None:
                raise OperatorError("The server doesn't know this token. Make one on the dashboard's Team page.")
            if self.link.is_up and (names := self.campaign.unknown_names()):
                raise OperatorError(f"The campaign has no camera or site in use named {names[0]!r}.")

    def worklist(self) -> list[Item]:
        self.link.freshen()
        return items_for(self.visits.standing(), self.campaign.expected(), today())

    def tidy(self) -> bool:
        """Stores what had no room, and forgets what the server has had for a while. It never has more to do."""
        self.outbox.photos.save_again()
        self.visits.records.save_again()
        self.campaign.tidy()
        self.intake.is_disk_full &= not self.intake.has_spare_room()
        oldest = now() - KEPT_FOR
        with self.visits.lock:
            for photo in self.outbox.photos.all():
                self.outbox.release(photo.id)
                if photo.is_sent and photo.arrived_at < oldest:
                    self.outbox.forget(photo.id)
            in_use = {photo.visit for photo in self.outbox.photos.all()}
            for visit in self.visits.records.all():
                has_nowhere_to_go = visit.id_on_server is None and not visit.is_checked_in
                if visit.began_at < oldest and visit.id not in in_use and (visit.is_sent or has_nowhere_to_go):
                    self.visits.records.delete(visit.id)
        return False

    def _listen(self, host: str, port: int) -> None:
        try:
            # On Windows, pynetdicom would share a port that is in use, and miss calls.
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
            self.dicom = DicomServer((host, port), self.options.cameras, self.intake.take_dicom, self.worklist)
        except OSError as error:
            raise OperatorError(f"Can't listen on {host}, port {port}: {error}. Try another --dicom-port.") from error
        self.callback(self.dicom.close)

    def _when_changed(self, work: Callable[[], bool]) -> Callable[[], None]:
        def step() -> None:
            seen = self.changes.count
            if not work():
                self.changes.wait(seen, 1)

        return step

    def _every(self, seconds: float, work: Callable[[], bool]) -> Callable[[], None]:
        def step() -> None:
            if not work():
                self.changes.rest(seconds)

        return step

    def _keep_doing(self, step: Callable[[], None]) -> None:
        def run() -> None:
            while not self.changes.is_closed:
                try:
                    step()
                except Exception:
                    logger.exception("Part of the station failed, and will try again. Please report this.")
                    self.changes.rest(PAUSE_AFTER_FAULT_SECONDS)

        thread = Thread(target=run, daemon=True)
        thread.start()
        # Nothing is lost if it is still waiting for the server when the program ends.
        self.callback(thread.join, 2)


def _lock(options: Options) -> AbstractContextManager[object]:
    options.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(options.data / "lock", timeout=0, thread_local=False)
    try:
        return lock.acquire()
    except Timeout as error:
        raise OperatorError(f"Another station is already using {options.data}.") from error
