"""Runs `okulo migrate`, which creates or upgrades the database and keys."""

from argparse import Namespace

from okulo.config.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data, create=True)
    from okulo.ops import installation

    installation.upgrade()
    print("The database and keys are up to date.")
    return 0
