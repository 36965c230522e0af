"""Runs `okulo backup`, which writes the whole installation to one encrypted file."""

import sys
from argparse import Namespace

from okulo.cli.progress import counted
from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django
from okulo.ops.backup.records import ask_passphrase, write_records
from okulo.vault.durable import durable_file


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.audit import log
    from okulo.audit.models import Action
    from okulo.ops import installation, verification
    from okulo.ops.backup.contents import gather
    from okulo.ops.backup.files import StoreCopy

    installation.check()
    if options.file.exists():
        raise OperatorError(f"{options.file} exists already. Choose another name.")
    passphrase = ask_passphrase(twice=True)
    files = StoreCopy()
    try:
        with durable_file(options.file) as file:
            write_records(file, passphrase, counted(gather(files), "Backing up"))
    except OSError as error:
        raise OperatorError(f"No backup was made: {error}") from error
    problems = files.problems()
    problems += filter(None, counted(verification.check_sealed_values(), "Checking sealed details"))
    log.record(Action.BACKUP_MADE, log.SYSTEM, detail=f"{len(problems)} missing or damaged" if problems else "")
    for problem in problems:
        print(f"{problem} It can't be restored from this backup.", file=sys.stderr)
    print(f"Written to {options.file}. It can't be opened without its passphrase.")
    return int(bool(problems))
