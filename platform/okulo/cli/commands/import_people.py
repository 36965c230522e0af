"""Runs `okulo import-people`, which brings a roster into a campaign's register while the server goes on running."""

import gc
import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from okulo.cli.progress import advancing
from okulo.common.errors import OperatorError
from okulo.config.data_folder import start_django

if TYPE_CHECKING:
    from okulo.exchange.roster.importing import Roster
    from okulo.exchange.roster.report import Summary
    from okulo.exchange.roster.rows import Row

SECONDS_BETWEEN_TRIES = 1
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.cli.campaign_choice import campaign_named
    from okulo.exchange.roster.importing import Roster
    from okulo.exchange.roster.report import notes_on
    from okulo.exchange.roster.sheet import Options
    from okulo.ops import installation

    installation.check()
    # A roster's rows all live to the end, so looking among them for garbage is time lost.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    given = Options(
        encoding=options.encoding,
        heading_row=options.heading_row,
        columns=_chosen_columns(options.column),
        date_order=options.dates and options.dates.replace("-", "_"),
        overwrite=options.overwrite,
    )
    roster = Roster(None, campaign_named(options.campaign), _read(options.file), given)
    if not roster.sheet.has_names:
        headings = ", ".join(f"“{each}”" for each in roster.sheet.headings)
        raise OperatorError(f"No heading says which column holds the names: {headings}. Use --column HEADING=name.")
    advancing(roster.preview() if options.dry_run else _import(roster), "Reading" if options.dry_run else "Importing")
    for row in roster.rows:
        _print_row(row, notes_on(row), options)
    _print_summary(roster.summary(), options)
    return 0


def _chosen_columns(given: list[str]) -> dict[str, str]:
    from okulo.exchange.roster.columns import COLUMNS

    chosen = {heading: column for heading, _, column in (each.rpartition("=") for each in given)}
    if "" in chosen or not set(chosen.values()) <= {"", *COLUMNS}:
        raise OperatorError(f"Write --column as HEADING=DETAIL, where DETAIL is empty or one of {', '.join(COLUMNS)}.")
    return chosen


def _read(path: Path) -> bytes:
    from okulo.exchange.roster.sheet import LARGEST_FILE

    try:
        with path.open("rb") as file:
            return file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise OperatorError(f"{path} can't be read: {error.strerror}.") from error


def _import(roster: Roster) -> Iterator[float]:
    from okulo.exchange.roster.turns import BusyError, turn_to_import

    with ExitStack() as stack:
        for attempt in count():
            try:
                renew_turn = stack.enter_context(turn_to_import(roster.campaign))
                break
            except BusyError:
                if not attempt:
                    print("Waiting for another import to finish.", file=sys.stderr)
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield from roster.carry_out(renew_turn, uuid4())


def _print_row(row: Row, notes: list[str], options: Namespace) -> None:
    name = row.identity.get("name")
    if options.jsonl and row.outcome != "skipped":
        is_known = row.person_id and row.outcome != "needs_review" and not (options.dry_run and row.outcome == "added")
        described = {
            "row": row.line,
            "action": row.outcome,
            "id": str(row.person_id) if is_known else None,
            "name": name,
            "reference": row.identity.get("reference"),
            "why": row.why,
            "notes": notes,
        }
        print(json.dumps(described))
    else:
        line = " ".join([f"Row {row.line}: {row.outcome.value}: {name or '(no name)'}.", *notes])
        # A file's text mustn't reach the terminal as a control sequence.
        print("".join(filter(str.isprintable, line)), file=sys.stderr if options.jsonl else sys.stdout)


def _print_summary(summary: Summary, options: Namespace) -> None:
    columns = "; ".join(
        f"{each.heading or number} = {each.holds or '(left out)'}" for number, each in enumerate(summary.columns, 1)
    )
    lines = [f"Columns: {columns}", *summary.remarks()]
    if summary.ambiguous_date:
        lines.append("Say which with --dates, and import the file again.")
    lines.append(", ".join(f"{rows:,} {outcome}" for outcome, rows in summary.counts.items()) + ".")
    if options.dry_run:
        lines.append("Nothing was changed.")
    elif summary.counts["needs_review"]:
        lines.append("Rows that need review are not on the register yet. Settle them on the campaign's Import tab.")
    for line in lines:
        print("".join(filter(str.isprintable, line)), file=sys.stderr)
