"""Runs `okulo verify`, which checks the audit chain and opens everything that is sealed."""

from argparse import Namespace
from itertools import chain

from okulo.cli.progress import counted
from okulo.config.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.audit import log
    from okulo.audit.models import Event
    from okulo.ops import installation, verification
    from okulo.screening.models import Capture

    installation.check()
    checks = chain(
        counted(log.check_chain(), "Audit events", Event.objects.count()),
        counted(verification.check_captures(), "Images", Capture.objects.count()),
        counted(verification.check_sealed_values(), "Sealed details"),
        verification.check_models(),
    )
    damaged = False
    for problem in filter(None, checks):
        print(problem)
        damaged = True
    if not damaged:
        print("The audit chain is whole, and every stored image opens.")
    return int(damaged)
