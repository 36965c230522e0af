"""Starts an upgrade, and dies as in a power cut once a statement that starts with the given text has run N times.

Usage: python -m tests.upgrade.interrupted_upgrade TEXT N
"""

import os
import signal
import sys
from itertools import count

from django.db import connection

from okulo.config.data_folder import start_django

start_django()

from okulo.care import planning  # noqa: E402
from okulo.ops import installation  # noqa: E402

_matches = count(1)


def run_or_die(execute, sql, *arguments):
    result = execute(sql, *arguments)
    if str(sql).startswith(sys.argv[1]) and next(_matches) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return result


if __name__ == "__main__":
    # So that some people are done, and others not.
    planning.BATCH = 10
    with connection.execute_wrapper(run_or_die):
        installation.upgrade()
