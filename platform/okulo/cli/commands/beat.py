"""Runs `okulo beat`, which schedules the sweep and does the housekeeping in server mode."""

from argparse import Namespace

from okulo.cli.commands.worker import load_celery


def run(options: Namespace) -> int:
    app = load_celery(options.data)
    from okulo_worker import housekeeping

    housekeeping.start()
    # The schedule is one fixed interval, so it needs no file to remember it by.
    return int(app.start(["beat", "--scheduler=celery.beat.Scheduler"]) or 0)
