"""Runs `okulo worker`, which starts Celery's analysis workers in server mode."""

import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import connections

from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django

if TYPE_CHECKING:
    from celery import Celery


def load_celery(data: Path | None) -> Celery:
    """Starts Django, checks that the installation is ready for workers, and returns the Celery app."""
    if os.name == "nt":
        raise OperatorError("Celery doesn't run on Windows. Unset REDIS_URL, and `okulo serve` runs its own workers.")
    start_django(data)
    from okulo.ops import installation

    if not settings.REDIS_URL:
        raise OperatorError("Set REDIS_URL first. Without it, `okulo serve` runs its own workers.")
    installation.check()
    installation.check_models()
    connections.close_all()
    from okulo_worker.tasks import app

    return app


def run(options: Namespace) -> int:
    arguments = ["worker", f"--concurrency={options.workers}", "--without-gossip", "--without-mingle"]
    return int(load_celery(options.data).start(arguments) or 0)
