"""Runs `okulo backup`, which writes one encrypted file, adds to the backups at a place, or tests the newest."""

import sys
from argparse import Namespace
from pathlib import Path

from okulo.backups.places import place_named
from okulo.backups.records import PASSPHRASE_VARIABLE, write_records
from okulo.cli.progress import counted
from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django
from okulo.vault import passphrases
from okulo.vault.durable import durable_file


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.backups import planning
    from okulo.ops import installation

    installation.check()
    target = options.target
    is_on_a_disk = target and not target.startswith("s3://")
    if is_on_a_disk:
        planning.refuse_unplugged(place_named(target))
    if is_on_a_disk and not Path(target).is_dir():
        if options.test:
            raise OperatorError(
                "--test is for backups in a folder or S3. To test a file, restore it into a new folder."
            )
        return _report(_write_file(Path(target)))
    problems = []
    with planning.TURN.taken():
        if target or not options.test:
            problems = _add_to_place(target) if target else _follow_plan()
        if options.test:
            _test_newest()
    return _report(problems)


def _report(problems: list[str]) -> int:
    for problem in problems:
        print(f"{problem} It can't be restored from this backup.", file=sys.stderr)
    return int(bool(problems))


def _ask_passphrase() -> str:
    return passphrases.ask("Backup passphrase", PASSPHRASE_VARIABLE, twice=True)


def _write_file(path: Path) -> list[str]:
    from okulo.audit import log
    from okulo.audit.models import Action
    from okulo.backups.contents import as_records, gather
    from okulo.backups.files import StoreCopy
    from okulo.ops import verification

    if path.exists():
        raise OperatorError(f"{path} exists already. Choose another name.")
    passphrase = _ask_passphrase()
    files = StoreCopy()
    try:
        with durable_file(path) as file:
            write_records(file, passphrase, counted(as_records(gather(files)), "Backing up"))
    except OSError as error:
        raise OperatorError(f"No backup was made: {error}") from error
    problems = files.problems()
    problems += filter(None, counted(verification.check_sealed_values(), "Checking sealed details"))
    log.record(Action.BACKUP_MADE, log.SYSTEM, detail=f"{len(problems)} missing or damaged" if problems else "")
    print(f"Written to {path}. It can't be opened without its passphrase.")
    return problems


def _add_to_place(name: str) -> list[str]:
    from okulo.backups import planning

    place = place_named(name)
    passphrase = _ask_passphrase()
    with planning.reaching_the_place():
        place.prepare()
        made = planning.back_up(place, passphrase)
    print(f"Added {made.added_bytes / 10**6:,.1f} MB to {place}. Its passphrase or the recovery key opens it.")
    return made.problems


def _follow_plan() -> list[str]:
    from okulo.backups import planning
    from okulo.backups.models import Plan

    plan = Plan.objects.first()
    if plan is None:
        raise OperatorError("Name a file or a folder, or choose where backups go under Status in the dashboard.")
    with planning.attempt(plan):
        made = planning.back_up(planning.guarded(plan.place))
    print(f"Added {made.added_bytes / 10**6:,.1f} MB to {plan.place}. The recovery key opens it.")
    return made.problems


def _test_newest() -> None:
    from okulo.backups.models import Backup
    from okulo.ops.backup_testing import check_backup

    backup = Backup.objects.first()
    if backup is None:
        raise OperatorError("There is no backup in a folder or S3 to test.")
    check_backup(backup)
    print(f"The newest backup in {backup.place} restores.")
