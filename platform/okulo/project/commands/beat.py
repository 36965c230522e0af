from argparse import Namespace

from okulo.project.commands.worker import load_celery


def run(options: Namespace) -> int:
    # The schedule is one fixed interval, so it needs no file to remember it by.
    return int(load_celery(options.data).start(["beat", "--scheduler=celery.beat.Scheduler"]) or 0)
