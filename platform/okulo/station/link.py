"""Keeps in touch with the server, and knows whether it can be reached."""

import logging
import time
from contextlib import suppress
from threading import Event

from okulo.api.client import UnreachableError
from okulo.common.errors import OperatorError
from okulo.station.answers import Device
from okulo.station.campaign import Campaign
from okulo.station.changes import Changes
from okulo.station.key import Key
from okulo.station.options import Options
from okulo.station.server import Server
from okulo.station.unlocking import keep_copy_for_server
from okulo.station.weights import Weights

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 120
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 5
# A camera that asks for its worklist is given one no older than this, if the server answers in as long again.
FRESH_SECONDS = 3


class Link:
    """Fetches the campaign's news in a thread of its own, which calls `keep_up` again and again."""

    def __init__(self, options: Options, server: Server, campaign: Campaign, key: Key, changes: Changes) -> None:
        self.is_up = False
        # Why the server can't be used. It is None while it can, and until it has been tried.
        self.trouble: OperatorError | None = None
        self._options = options
        self._server = server
        self._campaign = campaign
        self._key = key
        self._changes = changes
        self._wanted = Event()
        self._is_fresh = Event()
        self._fetched_at = 0.0
        self._retry_seconds = FIRST_RETRY_SECONDS

    def keep_up(self) -> None:
        self._wanted.clear()
        self.refresh()
        self._wanted.wait(REFRESH_SECONDS if self.is_up else self._retry_seconds)

    def refresh(self) -> None:
        try:
            device = self._campaign.take_device(self._server.read_device())
            with suppress(OSError):
                keep_copy_for_server(self._options, self._server, self._key)
            self._note(None)
            self._fetch_the_rest(device)
        except OperatorError as error:
            self._note(error)
        finally:
            self._fetched_at = time.monotonic()
            self._is_fresh.set()

    def _fetch_the_rest(self, device: Device) -> None:
        """Photographs are sent even if these fail."""
        try:
            self._campaign.take_lists(self._server)
            self._is_fresh.set()
            Weights(self._options.data).fetch(device.models, self._server)
        except (OperatorError, OSError) as error:
            logger.warning("Today's list, or the campaign's model, could not be fetched. %s", error)

    def lose(self) -> None:
        """Notes that a call has failed, so that nothing more is sent until the server answers again."""
        self.is_up = False
        self.wake()

    def wake(self) -> None:
        self._wanted.set()

    def freshen(self) -> None:
        """Waits a moment for the newest list, unless the server is known to be away."""
        if self.trouble is None and time.monotonic() - self._fetched_at > FRESH_SECONDS:
            self._is_fresh.clear()
            self.wake()
            self._is_fresh.wait(FRESH_SECONDS)

    def _note(self, trouble: OperatorError | None) -> None:
        if isinstance(trouble, UnreachableError) and not isinstance(self.trouble, UnreachableError):
            logger.warning("The server can't be reached, so photographs wait in the outbox. %s", trouble)
        elif trouble and not isinstance(trouble, UnreachableError) and str(trouble) != str(self.trouble):
            logger.warning("The server can't be used, so photographs wait in the outbox. %s", trouble)
        elif trouble is None and not self.is_up:
            logger.info("Connected to the server.")
        self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS) if trouble else FIRST_RETRY_SECONDS
        is_news = (trouble is None, type(trouble)) != (self.is_up, type(self.trouble))
        self.trouble = trouble
        self.is_up = trouble is None
        if is_news:
            self._changes.announce()
