"""Measures backups and restores of a large programme, first on PostgreSQL and then restored onto SQLite.

Usage: python -m benchmarks.backups VISITS FOLDER

Every capture gets a stored file of its own. FOLDER must be new, and needs 15 GB for 100,000 visits.
"""

import os
import random
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from benchmarks.large_programme import fill
from benchmarks.timing import processor_seconds, watched
from okulo.vault import envelope
from tests.deployment import Deployment
from tests.services import free_port, run_postgres

IMAGE_BYTES = 27_000
VISITS_A_DAY = 300
PHOTOGRAPH_BYTES = 300_000


def timed(label: str, system: Any, *command: object) -> None:  # noqa: ANN401 - a test's deployment
    before = processor_seconds()
    start = time.monotonic()
    finished = system.run(*command)
    taken = f"{time.monotonic() - start:.1f} s, processor {processor_seconds() - before:.1f} s"
    print(f"{label}: {taken}. {finished.stdout.partition(' to ')[0].partition(' in')[0].strip()}", flush=True)
    if finished.returncode:
        sys.exit(finished.stderr)


def write_files(system: Any, names: Iterable[tuple[str]], size: int) -> None:  # noqa: ANN401
    key = load_pem_private_key(next(system.data.glob("keys/*.pem")).read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise TypeError(key)
    content = os.urandom(size)
    for (name,) in names:
        path = system.data / "store" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(envelope.seal(content, key.public_key(), name))
    os.sync()


def name_in(folder: str) -> str:
    return f"'{folder}/' || substr(CAST(id AS text), 1, 2) || '/' || CAST(id AS text) || '.sealed'"


def do_a_days_work(system: Any) -> None:  # noqa: ANN401
    """Adds two photographs' files for each of a day's visits, and changes rows that are scattered through tables."""
    for table, key, which, change, count in (
        ("screening_capture", "id", "upload = ''", f"upload = {name_in('uploads')}", 2 * VISITS_A_DAY),
        ("people_person", "id", "true", "invited = NOT invited", VISITS_A_DAY),
        ("referrals_nextstep", "person_id", "true", "reminded = NOT reminded", VISITS_A_DAY),
    ):
        keys = random.sample(system.query(f"SELECT {key} FROM {table} WHERE {which}"), count)  # noqa: S608 - our own words
        chosen = f"{key} IN ({', '.join(f"'{each}'" for (each,) in keys)})"
        system.query(f"UPDATE {table} SET {change} WHERE {chosen}")  # noqa: S608
        if table == "screening_capture":
            write_files(system, system.query(f"SELECT upload FROM {table} WHERE {chosen}"), PHOTOGRAPH_BYTES)  # noqa: S608


def time_backups(database: str, system: Any, disk: Path) -> None:  # noqa: ANN401
    disk.mkdir()
    timed(f"First backup, {database}", system, "backup", disk)
    do_a_days_work(system)
    timed(f"Second backup, {database}", system, "backup", disk)


def main(visits: int, folder: Path) -> None:
    for name in ("server", "laptop", "postgres"):
        (folder / name).mkdir(parents=True)
    os.environ["OKULO_BACKUP_PASSPHRASE"] = "for the benchmark"  # noqa: S105
    with (
        run_postgres(free_port(), kept_in=folder / "postgres") as url,
        Deployment(folder / "server", url) as server,
    ):
        server.start().kill("beat")
        fill(server, visits, all_images=True)
        server.kill()
        server.query(f"UPDATE screening_capture SET upload = '', image = {name_in('images')}")  # noqa: S608
        write_files(server, server.query("SELECT image FROM screening_capture"), IMAGE_BYTES)
        postmaster = int((folder / "postgres/data/postmaster.pid").read_text().split()[0])
        watched[:] = [psutil.Process(), psutil.Process(postmaster)]
        time_backups("PostgreSQL", server, folder / "first disk")
    del watched[1:]
    laptop = Deployment(folder / "laptop")
    timed("Restore, into SQLite", laptop, "restore", folder / "first disk")
    time_backups("SQLite", laptop, folder / "second disk")
    timed("First test of a backup, which opens every file", laptop, "backup", "--test")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
