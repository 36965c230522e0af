"""Times the upgrade of a data folder from Okulo 0.1, on SQLite.

The folder is the upgrade tests' own, with its people copied until it has enough visits.

Usage: python -m benchmarks.upgrade VISITS
"""

import hashlib
import sqlite3
import sys
import tempfile
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.commands import time_command
from tests.deployment import Deployment
from tests.upgrade.released_data import SAID, put_data_folder

# Of every five people, four had one normal visit of both eyes. The fifth has any of the tests' stories.
ONE_IN = 5
TO_VISIT = "JOIN screening_visit visit ON visit.id = {}.visit_id"
TO_FOLLOW_UP = f"JOIN referrals_followup parent ON parent.id = own.follow_up_id {TO_VISIT.format('parent')}"
# For each table, the joins that lead from a row to its visit.
JOINS = {
    "screening_visit": "JOIN screening_visit visit ON visit.id = own.id",
    "screening_capture": TO_VISIT.format("own"),
    "screening_result": f"JOIN screening_capture parent ON parent.id = own.capture_id {TO_VISIT.format('parent')}",
    "grading_reading": TO_VISIT.format("own"),
    "grading_eyegrade": f"JOIN grading_reading parent ON parent.id = own.reading_id {TO_VISIT.format('parent')}",
    "grading_finalgrade": TO_VISIT.format("own"),
    "referrals_followup": TO_VISIT.format("own"),
    "referrals_step": TO_FOLLOW_UP,
    "referrals_notice": TO_FOLLOW_UP,
}
OWN_IDS = {"id", "participant_id", "visit_id", "capture_id", "reading_id", "amends_id", "follow_up_id"}


def fill(database: sqlite3.Connection, visits: int) -> None:
    people = {person["identity"].get("name"): key.replace("-", "") for key, person in SAID["people"].items()}
    mix = [each for other in people.values() for each in [*[people["Sample recall"]] * (ONE_IN - 1), other]]
    database.create_function("copied_id", 2, _copied_id)
    database.execute("CREATE TEMP TABLE copies (number INTEGER PRIMARY KEY, person TEXT)")
    database.executemany("INSERT INTO copies VALUES (?, ?)", enumerate(islice(cycle(mix), visits)))
    _copy(database, "screening_participant", "JOIN copies ON copies.person = own.id")
    for table, joins in JOINS.items():
        _copy(database, table, f"{joins} JOIN copies ON copies.person = visit.participant_id")
    database.commit()


def _copied_id(original: str | None, number: int) -> str | None:
    return hashlib.sha256(f"{original} {number}".encode()).hexdigest()[:32] if original else None


def _copy(database: sqlite3.Connection, table: str, joins: str) -> None:
    values = {}
    for _place, name, kind, *_rest in database.execute(f"PRAGMA table_info({table})"):
        if name not in OWN_IDS:
            values[f'"{name}"'] = f'own."{name}"'
        elif kind != "INTEGER":
            values[name] = f"copied_id(own.{name}, copies.number)"
    source = f"SELECT {', '.join(values.values())} FROM {table} own {joins}"  # noqa: S608 - our own words
    database.execute(f"INSERT INTO {table} ({', '.join(values)}) {source}")


def main(visits: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder)) as system:
        put_data_folder(system)
        with closing(sqlite3.connect(system.data / "okulo.sqlite3")) as database:
            fill(database, visits)
        print(f"{system.count('screening_visit')} visits of {system.count('screening_participant')} people")
        time_command(["migrate"], system.env)


if __name__ == "__main__":
    main(int(sys.argv[1]))
