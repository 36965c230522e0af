from argparse import Namespace
from itertools import chain

from okulo.project.data_folder import start_django
from okulo.project.progress import counted


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.audit import log
    from okulo.audit.models import Event
    from okulo.project import installation
    from okulo.screening import images
    from okulo.screening.models import Capture, InstalledGrader
    from okulo.vault import store

    installation.check()
    captures, models = Capture.objects.order_by(), InstalledGrader.objects.all()
    checks = chain(
        counted(log.check_chain(), "Audit events", Event.objects.count()),
        map(images.damage_to, counted(captures.iterator(), "Images", captures.count())),
        (f"The model {each} is {problem}." for each in models if (problem := store.problem_with(each.weights_name))),
    )
    damaged = False
    for problem in filter(None, checks):
        print(problem)
        damaged = True
    if not damaged:
        print("The audit chain is whole, and every stored image opens.")
    return int(damaged)
