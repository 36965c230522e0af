"""Prints one result a visit, as JSON lines or as a table."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from okulo.cli.file_report import COLOURS, Row, print_with_totals, printable, row_for
from okulo.common.file_identity import FileIdentity
from okulo_vision.verdict import Scores
from okulo_vision.visit import SIDES, UNKNOWN, judge_visit


def visit_row(
    identities: Sequence[FileIdentity], pages: Sequence[Sequence[Row]], thresholds: Scores, threshold: float
) -> Row:
    """Judges one visit from the identity of each of its files, and the results of that file's pages."""
    files = list(zip(identities, pages, strict=True))
    verdict = judge_visit([(identity.eye, page) for identity, rows in files for page in rows], thresholds, threshold)
    return {
        "reference": identities[0].reference,
        "date": identities[0].day.isoformat(),
        "files": [
            row_for(Path(rows[0]["file"]), {"eye": identity.eye or UNKNOWN} | rows[0]) for identity, rows in files
        ],
    } | verdict.summary()


def report_visits(rows: Iterable[Row], total: int, *, jsonl: bool) -> int:
    """Prints the visits, and returns the exit status, which is 1 if any file was refused."""
    printed = _print_lines(rows) if jsonl else _print_table(rows, total)
    return int(any(file["error"] for row in printed for file in row["files"]))


def _print_lines(rows: Iterable[Row]) -> list[Row]:
    printed = []
    for row in rows:
        print(json.dumps(row), flush=True)
        printed.append(row)
    return printed


def _print_table(rows: Iterable[Row], total: int) -> list[Row]:
    from rich.console import Console  # noqa: PLC0415 - JSON output starts faster without it
    from rich.progress import track  # noqa: PLC0415
    from rich.table import Column, Table  # noqa: PLC0415
    from rich.text import Text  # noqa: PLC0415

    visits = list(track(rows, "Working", total, console=Console(stderr=True), transient=True))
    table = Table(
        Column("Person", overflow="fold"), "Date", "Files", "Result", Column("Referable", justify="right"), "Notes"
    )
    for row in visits:
        # A low chance beside a visit that can't be judged would be read as a clean bill of health.
        is_scored = row["p_referable"] is not None and row["triage"] != "retake"
        table.add_row(
            Text(printable(row["reference"] or f"Unknown: {row['files'][0]['file']}")),
            row["date"],
            str(len(row["files"])),
            Text(row["triage"], COLOURS[row["triage"]]),
            f"{row['p_referable']:.0%}" if is_scored else "",
            Text(printable(" ".join(_notes(row)))),
        )
    print_with_totals(table, Counter(row["triage"] for row in visits))
    return visits


def _notes(row: Row) -> Iterable[str]:
    for side, eye in row["eyes"].items():
        name = f"{side.capitalize()} eye"
        if eye["triage"] in {"urgent", "refer"}:
            yield f"{name}: {', '.join([eye['triage'], *(f'possible {each}' for each in eye['findings'])])}."
        if parts := row["needs"].get(side):
            yield f"{name}: photograph the {' and '.join(parts)} again."
    if UNKNOWN not in row["eyes"]:
        yield from (f"No picture of the {side} eye." for side in SIDES if side not in row["eyes"])
    for file in row["files"]:
        if file["error"] or file["fault"] == "unfamiliar":
            yield f"{Path(file['file']).name}: {file['error'] or file['advice']}"
