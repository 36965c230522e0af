"""Runs the web server until it is told to stop, however often its processes die."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from okulo.ops.processes import load_web_application

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30

logger = logging.getLogger(__name__)


def serve_until_stopped(host: str, port: int, processes: int, tls: Path | None) -> None:
    """Granian replaces a process that dies, but gives up if the next dies within seconds. This starts it again."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        server = Granian(
            "okulo",
            host,
            port,
            interface=Interfaces.RSGI,
            workers=processes,
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=5,
            log_level=LogLevels.error,
            ssl_cert=tls,
            ssl_key=tls,
        )
        with suppress(SystemExit):
            server.serve(target_loader=load_web_application, wrap_loader=False)
        # Its signal handlers are still in place, so Ctrl+C cuts the pause short.
        server.main_loop_interrupt.clear()
        if server.interrupt_signal:
            return
        keeps_failing = time.monotonic() - started < LONGEST_PAUSE_SECONDS
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS) if keeps_failing else FIRST_PAUSE_SECONDS
        logger.error("The web process keeps dying. It will be started again in %g s.", pause)
        server.main_loop_interrupt.wait(pause)
        if server.interrupt_signal:
            return
