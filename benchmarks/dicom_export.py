"""Times `okulo export dicom` on SQLite. Every visit has one small photograph, so that the disk doesn't set the pace.

Usage: python -m benchmarks.dicom_export VISITS
"""

import os
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from benchmarks.timing import seconds
from tests import images
from tests.deployment import Deployment


def copy_row(system: Any, table: str, which: str, count: int, **changes: str) -> None:  # noqa: ANN401
    """Copies a row many times. Each change is SQL, in which `new_id` is a copy's own id."""
    columns = [column[1] for column in system.query(f"PRAGMA table_info({table})")]
    values = ", ".join(changes.get(name, f'"{name}"') for name in columns)
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"  # noqa: S608
    ids = "(SELECT printf('%010x%022x', i * 2654435761 % 1099511627689, i) AS new_id FROM n)"
    system.query(f"{numbers} INSERT INTO {table} SELECT {values} FROM {table}, {ids} WHERE {which}")  # noqa: S608


def main(folder: Path, visits: int) -> None:
    with Deployment(folder) as system:
        (folder / "eye.jpg").write_bytes(images.encode(images.retina(300)))
        [sent] = system.start().upload(folder / "eye.jpg", "--participant=A1", "--eye=right", "--wait")
        system.kill()
        capture = f"id = '{sent['capture_id'].replace('-', '')}'"
        [[visit]] = system.query(f"SELECT visit_id FROM screening_capture WHERE {capture}")  # noqa: S608
        copy_row(system, "screening_visit", f"id = '{visit}'", visits - 1, id="new_id")
        copy_row(system, "screening_capture", capture, visits - 1, id="new_id", visit_id="new_id")

        before = sum(os.times()[2:4])
        taken = seconds(lambda: system.run("export", "dicom", folder / "out.zip").check_returncode())
        cpu = sum(os.times()[2:4]) - before
        with zipfile.ZipFile(folder / "out.zip") as archive:
            written = sum(name.endswith(".dcm") for name in archive.namelist())
        print(f"{written:,} files in {taken:.1f} s, with {cpu:.1f} s of CPU time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]))
