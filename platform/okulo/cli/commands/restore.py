"""Runs `okulo restore`, which unpacks a backup into an empty installation."""

from argparse import Namespace

from okulo.cli.progress import counted
from okulo.common.errors import OperatorError
from okulo.config.data_folder import data_folder, start_django
from okulo.ops.backup.records import ask_passphrase, read_records


def run(options: Namespace) -> int:
    folder = (options.data or data_folder()).expanduser()
    try:
        if folder.exists() and any(path.name != "lost+found" for path in folder.iterdir()):
            raise OperatorError(f"{folder} is not empty, and a restore never overwrites. Give it a new folder.")
        with options.file.open("rb") as file:
            passphrase = ask_passphrase(twice=False)
            # Read through once first, so that a damaged backup writes nothing.
            checked = counted(read_records(file, passphrase), "Checking")
            total = sum(1 for _ in checked)
            start_django(folder, create=True)
            from okulo.ops.backup.contents import restore

            restore(counted(read_records(file, passphrase), "Restoring", total))
    except OSError as error:
        raise OperatorError(f"The restore failed: {error}") from error
    print(f"Restored into {folder}.")
    return 0
