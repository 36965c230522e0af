"""Starts the child processes of `okulo serve`. Each ends with its parent, even one that was killed."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from importlib import import_module
from typing import TYPE_CHECKING

from okulo.config.data_folder import start_django

if TYPE_CHECKING:
    from okulo.ops.web.gateway import Gateway


def end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def load_web_application() -> Gateway:
    from django.conf import settings  # noqa: PLC0415 - see start_django
    from django.core.wsgi import get_wsgi_application  # noqa: PLC0415

    from okulo.ops.web.gateway import Gateway  # noqa: PLC0415

    end_with_parent()
    application = Gateway(get_wsgi_application())
    import_module(settings.ROOT_URLCONF)
    # Or each full collection would walk all that was imported, and stall a request for a tenth of a second.
    gc.freeze()
    return application


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    start_django()
    import_module("okulo_worker.embedded").work_forever()


def keep_workers_running(count: int) -> None:
    """Starts that many embedded workers, and replaces each one that ends."""

    def supervise() -> None:
        while threading.main_thread().is_alive():
            worker = multiprocessing.Process(target=_work, daemon=True)
            worker.start()
            worker.join()
            time.sleep(1)

    for _ in range(count):
        threading.Thread(target=supervise, daemon=True).start()
