"""Prints one result a file, as JSON lines or as a table."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from okulo.clinical.stages import STAGE_NAMES
from okulo.common.errors import OperatorError
from okulo_vision.photo import UnreadableImageError

if TYPE_CHECKING:
    from rich.table import Table

Row = dict[str, Any]
KEYS = (
    "error",
    "modality",
    "gradable",
    "p_gradable",
    "fault",
    "advice",
    "looks_like",
    "shows",
    "triage",
    "grade",
    "p_any",
    "p_referable",
    "referable",
    "doubtful",
    "oedema",
    "findings",
    "oct_label",
    "oct_probability",
    "oct_slice",
    "bundle",
    "page",
    "pages",
)
COLOURS = {"urgent": "bold red", "refer": "yellow", "retake": "cyan", "routine": "green", "refused": "magenta"}


def row_for(path: Path, values: Mapping[str, object]) -> Row:
    """Makes a file's row, in which every key is present even if it has no value."""
    return {"file": str(path)} | dict.fromkeys(KEYS) | dict(values)


def reason_for(error: Exception) -> str:
    """Say why one file failed, for its row."""
    if isinstance(error, UnreadableImageError | OperatorError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There was not enough memory for this file."
    return f"Okulo failed on this file. Please report it: {error!r}"


def report(rows: Iterable[Row], total: int, *, jsonl: bool) -> int:
    """Prints the rows, and returns the exit status, which is 1 if any file was refused."""
    if not jsonl:
        return _print_table(rows, total)
    refused = False
    for row in rows:
        print(json.dumps(row), flush=True)
        refused |= bool(row["error"])
    return int(refused)


def _print_table(rows: Iterable[Row], total: int) -> int:
    from rich.console import Console  # noqa: PLC0415 - JSON output starts faster without it
    from rich.progress import track  # noqa: PLC0415
    from rich.table import Column, Table  # noqa: PLC0415
    from rich.text import Text  # noqa: PLC0415

    table = Table(Column("File", overflow="fold"), "Result", "Stage", Column("Referable", justify="right"), "Notes")
    outcomes: Counter[str] = Counter()
    for row in track(rows, "Working", total, console=Console(stderr=True), transient=True):
        outcome = _outcome(row)
        outcomes[outcome] += 1
        # A reassuring stage beside an image too poor to judge would be read as a clean bill of health.
        graded = row["grade"] is not None and outcome != "retake"
        table.add_row(
            Text(printable(row["file"])),
            Text(outcome, COLOURS.get(outcome, "")),
            f"{row['grade']} {STAGE_NAMES[row['grade']]}" if graded else "",
            f"{row['p_referable']:.0%}" if graded else "",
            Text(_notes(row)),
        )
    print_with_totals(table, outcomes)
    return int("refused" in outcomes)


def print_with_totals(table: Table, outcomes: Counter[str]) -> None:
    from rich.console import Console  # noqa: PLC0415

    Console(width=None if sys.stdout.isatty() else 160).print(table)
    print(", ".join(f"{number} {outcome}" for outcome, number in outcomes.items()))
    print("Decision support only, not an approved medical device. A clinician decides.")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text)


def _outcome(row: Row) -> str:
    if row["triage"]:
        return str(row["triage"])
    if row["error"]:
        return "refused"
    return "already sent" if row["duplicate"] else "sent"


def _notes(row: Row) -> str:
    notes = [row["error"], row["advice"], row.get("tray") and "Waits in the tray."]
    if row["pages"] and row["pages"] > 1:
        notes.append(f"Page {row['page'] + 1} of {row['pages']}.")
    if row["triage"] != "retake":
        if row["oct_label"]:
            notes.append(f"OCT: {row['oct_label']}.")
        elif row["doubtful"]:
            notes.append("Referable disease can't be ruled out.")
        if row["oedema"] in {"centre", "non_centre"}:
            notes.append("Suspected macular oedema.")
        if row["findings"]:
            notes.append(f"Possible {', '.join(row['findings'])}.")
    return " ".join(filter(None, notes))
