from argparse import Namespace
from itertools import chain

from okulo.project.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.audit import log
    from okulo.project import installation
    from okulo.screening import images

    installation.check()
    damaged = False
    for problem in chain(log.find_damage(), images.find_damage()):
        print(problem)
        damaged = True
    if not damaged:
        print("The audit chain is whole, and every stored image opens.")
    return int(damaged)
