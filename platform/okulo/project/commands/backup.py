import sys
from argparse import Namespace

from okulo.errors import OperatorError
from okulo.project.backup.records import ask_passphrase, write_records
from okulo.project.data_folder import start_django
from okulo.project.progress import counted
from okulo.vault.durable import durable_file


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.audit import log
    from okulo.audit.models import Action
    from okulo.project import installation
    from okulo.project.backup.contents import gather

    installation.check()
    if options.file.exists():
        raise OperatorError(f"{options.file} exists already. Choose another name.")
    passphrase = ask_passphrase(twice=True)
    missing: list[str] = []
    try:
        with durable_file(options.file) as file:
            write_records(file, passphrase, counted(gather(missing), "Backing up"))
    except OSError as error:
        raise OperatorError(f"No backup was made: {error}") from error
    log.record(Action.BACKUP_MADE, log.SYSTEM, detail=f"{len(missing)} files missing" if missing else "")
    for name in missing:
        print(f"{name} is missing from the store, and so from the backup.", file=sys.stderr)
    print(f"Written to {options.file}. It can't be opened without its passphrase.")
    return int(bool(missing))
