"""Fills a PostgreSQL deployment with copies of two real visits: one graded and referred, one waiting.

Each copy has a number, `i`, from which SQL works out its ids, its dates and its state.
"""

import hmac
import json
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import psycopg2
from psycopg2.extras import execute_values

from benchmarks.call_and_recall import add_screening_days
from benchmarks.timing import seconds, watched, with_token
from tests import images
from tests.deployment import ROOT, Deployment
from tests.services import eventually, free_port, run_postgres

IS_UNREAD = "i % 20 = 0"
IS_READ = f"NOT {IS_UNREAD}"
WAS_REFERRED = "i % 10 = 1"
POSTGRES_OPTIONS = "-c shared_buffers=1GB -c maintenance_work_mem=512MB -c max_wal_size=4GB"
# How to drop and make each, with those that depend on others first. Foreign keys come back without being checked.
KEYS_AND_INDEXES = """
SELECT drop_it, make_it FROM (
  SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
      || CASE WHEN contype = 'f' THEN ' NOT VALID' ELSE '' END,
    contype != 'f'
  FROM pg_constraint WHERE contype IN ('f', 'p', 'u') AND connamespace = 'public'::regnamespace
  UNION ALL
  SELECT format('DROP INDEX %I', indexname), indexdef, true FROM pg_indexes
  WHERE schemaname = 'public' AND indexname NOT IN (SELECT conname FROM pg_constraint)
) AS statements (drop_it, make_it, is_needed_by_others) ORDER BY is_needed_by_others
"""


@contextmanager
def large_programme(visits: int, folder: Path) -> Iterator[Any]:
    """Runs the web server of a filled deployment. One that an earlier run left in the folder is migrated and used."""
    cluster = folder / "postgres"
    cluster.mkdir(parents=True, exist_ok=True)
    # PostgreSQL may run as another user.
    folder.chmod(0o755)
    filled = folder / f"{visits}-visits"
    if (folder / "data").exists() and not filled.exists():
        sys.exit(f"{folder} holds a programme that is unfinished, or of another size. Choose an empty folder.")
    with (
        run_postgres(free_port(), POSTGRES_OPTIONS, kept_in=cluster) as url,
        Deployment(folder, url, database="large_programme") as system,
    ):
        system.env["OKULO_IDLE_MINUTES"] = "60"
        # Texts are only queued, since nothing that sends them is left running.
        system.env["OKULO_SMS_URL"] = f"http://127.0.0.1:{free_port()}/"
        system.start(web_only=filled.exists())
        if not filled.exists():
            system.kill("beat")
            print(f"Filled in {seconds(partial(fill, system, visits, all_images=False)):.0f} s", flush=True)
            system.kill("worker")
            filled.touch()
        postmaster = int((cluster / "data/postmaster.pid").read_text().split()[0])
        watched[:] = map(psutil.Process, (postmaster, system.processes["web"].pid))
        yield system


def fill(system: Any, visits: int, *, all_images: bool) -> None:  # noqa: ANN401
    """Adds a year's visits. Graded ones get one small photograph, which has a result only with `all_images`."""
    graded = _send_visit(system, "graded", 300)
    waiting = _send_visit(system, "waiting", 1600)
    staff = with_token(system, "staff_token")
    grades = {"right": {"stage": 2}, "left": {"stage": 0}, "confirm": True}
    staff.post(f"/api/v1/visits/{graded}/readings/", json=grades).raise_for_status()

    with closing(psycopg2.connect(system.env["DATABASE_URL"])) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("SET session_replication_role = replica; SET synchronous_commit = off")
        with _without_indexes(cursor):
            register = [sys.executable, "-m", "benchmarks.large_register", str(visits)]
            subprocess.run(register, env=system.env, cwd=ROOT, check=True)
            copies = Copies(cursor, visits)
            copies.add_unread_visits(waiting)
            copies.add_graded_visits(graded)
            copies.add_next_steps(graded)
            copies.add_reports(graded)
            copies.add_histories()
            copies.add_hospital_findings()
            copies.add_photographs(waiting, IS_UNREAD, "right")
            copies.add_photographs(waiting, IS_UNREAD, "left")
            copies.add_photographs(graded, IS_READ, "right", analysed=all_images)
            add_screening_days(cursor, visits)
            _add_events(cursor, (system.data / "keys/digest.secret").read_bytes(), visits)
        cursor.execute("VACUUM ANALYZE")


@contextmanager
def _without_indexes(cursor: Any) -> Iterator[None]:  # noqa: ANN401
    """Makes the keys and indexes again afterwards, since sorting once is far quicker than keeping them row by row."""
    cursor.execute(KEYS_AND_INDEXES)
    statements = cursor.fetchall()
    for drop, _create in statements:
        cursor.execute(drop)
    yield
    for _drop, create in reversed(statements):
        cursor.execute(create)


def _send_visit(system: Any, name: str, size: int) -> str:  # noqa: ANN401
    folder = system.folder / name
    folder.mkdir()
    (folder / "R").write_bytes(images.dicom(images.retina(size), "R"))
    (folder / "L").write_bytes(images.dicom(images.retina(size + 1), "L"))
    system.upload(folder, "--participant", name, "--wait")
    eventually(lambda: not system.count("analysis_job"))
    [[visit_id]] = system.query("SELECT visit_id FROM screening_capture ORDER BY received_at DESC LIMIT 1")
    return str(visit_id)


def _id(kind: str) -> str:
    return f"md5('{kind}' || i)::uuid"


class Copies:
    """Copies rows within the database. The keyword arguments of `_copy` are SQL for the columns that differ."""

    def __init__(self, cursor: Any, count: int) -> None:  # noqa: ANN401
        self.cursor = cursor
        self.count = count
        self.when = f"(now() - interval '365 days' * (1 - i / {count}.0))"
        self.lately = f"(now() - interval '25 days' * (1 - i / {count}.0))"
        # Most referrals ended in treatment long ago, and half of the rest are booked.
        self.was_treated = f"({WAS_REFERRED} AND i < {0.7 * count})"
        self.is_booked = f"(i % 20 = 1 AND NOT {self.was_treated})"
        self.appointment = f"({self.when} + interval '4 months')"

    def add_unread_visits(self, original: str) -> None:
        self._add_visits(original, IS_UNREAD, self.lately, priority="(ARRAY[1, 2, 3, 3, 3, 3, 3])[1 + i % 7]")
        step = {"person_id": _id("person"), "visit_id": _id("visit"), "due_on": f"{self.lately} + interval '21 days'"}
        self._copy("referrals_nextstep", f"visit_id = '{original}'", IS_UNREAD, **step)

    def _add_visits(self, original: str, which: str, when: str, **case: str) -> None:
        visit = {"id": _id("visit"), "person_id": _id("person"), "captured_at": when}
        self._copy("screening_visit", f"id = '{original}'", which, **visit)
        case |= {"visit_id": _id("visit"), "captured_at": when, "sort_key": when}
        self._copy("grading_case", f"visit_id = '{original}'", which, **case)

    def add_graded_visits(self, original: str) -> None:
        self._add_visits(original, IS_READ, self.when)
        self._copy("grading_reading", "true", IS_READ, id=_id("reading"), visit_id=_id("visit"), created_at=self.when)
        stage = f"CASE WHEN {WAS_REFERRED} THEN 2 ELSE 0 END"
        for eye in ("right", "left"):
            self._copy("grading_eyegrade", f"eye = '{eye}'", IS_READ, reading_id=_id("reading"), stage=stage)
        final = {
            "visit_id": _id("visit"),
            "reading_id": _id("reading"),
            "decided_at": self.when,
            "stage": stage,
            "model_stage": stage,
            "referable": WAS_REFERRED,
            "model_routine": f"NOT {WAS_REFERRED}",
            "refers_up_to": f"CASE WHEN {WAS_REFERRED} THEN 0.8 ELSE 0.01 END",
        }
        self._copy("grading_finalgrade", "true", IS_READ, **final)

    def add_next_steps(self, original: str) -> None:
        decision = {
            "kind": f"CASE WHEN {WAS_REFERRED} THEN 'refer' ELSE 'recall' END",
            "reason": f"CASE WHEN {WAS_REFERRED} THEN 'moderate' ELSE 'none' END",
            "due_on": f"{self.when} + interval '1 day' * CASE WHEN {WAS_REFERRED} THEN 180 ELSE 365 END",
        }
        self._copy("referrals_stepchange", "true", IS_READ, person_id=_id("person"), at=self.when, **decision)
        step = decision | {
            "visit_id": _id("visit"),
            "facility_id": f"CASE WHEN {WAS_REFERRED} THEN original.facility_id END",
            "status": f"CASE WHEN {self.is_booked} THEN 'booked' ELSE 'created' END",
            "appointment_on": f"CASE WHEN {self.is_booked} THEN {self.appointment} END",
        }
        outcome = f"CASE WHEN {self.was_treated} THEN 'treated' ELSE '' END"
        self._copy(
            "referrals_visitstep", "true", IS_READ, id=_id("step"), created_at=self.when, outcome=outcome, **step
        )
        step |= {"person_id": _id("person"), "since": self.when}
        of_original = f"visit_id = '{original}'"
        self._copy("referrals_nextstep", of_original, f"{IS_READ} AND NOT {self.was_treated}", **step)
        step |= {"kind": "'hospital_care'", "reason": "'under_hospital'", "visit_id": "NULL"}
        self._copy("referrals_nextstep", of_original, self.was_treated, **step)

    def add_reports(self, original: str) -> None:
        report = {"id": _id("visit"), "person_id": _id("person"), "digest": "''"}
        for which, when, state in [
            (IS_READ, self.when, {"status": "CASE WHEN i % 1000 = 3 THEN 'amended' ELSE 'final' END"}),
            (IS_UNREAD, self.lately, {"status": "'registered'", "version": "0", "eyes": "'[]'"}),
        ]:
            self._copy("emr_report", f"id = '{original}'", which, captured_at=when, updated_at=when, **report, **state)

    def add_histories(self) -> None:
        """Adds the facts behind the bookings and treatments, and each result's notices. Few people have an email."""
        for what, which, day in [("booked", self.is_booked, self.appointment), ("treated", self.was_treated, "NULL")]:
            fact = {
                "id": _id(what),
                "person_id": _id("person"),
                "what": f"'{what}'",
                "day": day,
                "facility_id": "(SELECT id FROM campaigns_facility LIMIT 1)",
                "by_doctor": "false",
                "acuities": "'{}'",
            }
            fact |= dict.fromkeys(("at", "recorded_at"), f"{self.when} + interval '1 minute'")
            fact |= dict.fromkeys(("chosen_kind", "chosen_reason", "detail"), "''")
            self._insert("referrals_fact", fact, "", which)
        for channel, delivery in {"sms": "sent", "email": "no_address"}.items():
            notice = {
                "id": _id(channel),
                "message": _id("message"),
                "person_id": _id("person"),
                "topic": "'result'",
                "channel": f"'{channel}'",
                "must_arrive": "i % 100 = 1" if delivery == "sent" else "false",
                "delivery": f"'{delivery}'",
                "attempts": "1",
                "due_at": self.when,
                "sent_at": self.when if delivery == "sent" else "NULL",
                "visit_id": _id("visit"),
                "is_current": "true",
                "waits_for_day": "false",
            }
            self._insert("referrals_notice", notice, "", IS_READ)

    def add_hospital_findings(self) -> None:
        """Has the hospital grade the right eye of everyone whom it treated, and disagree about one in seven."""
        eye = {"fact_id": _id("treated"), "eye": "'right'", "stage": "2", "oedema": "'none'", "acuity": "'6/9'"}
        eye |= {"photographed": "true", "gradable": "true", "laser": "false", "scan": "''", "protocol_version": "1"}
        eye |= dict.fromkeys(("others", "lesions", "treatments"), "'[]'")
        self._insert("referrals_hospitaleye", eye, "", self.was_treated)
        for scored in ("final", "model", "reader"):
            comparison = {
                "campaign_id": "(SELECT id FROM campaigns_campaign)",
                "visit_id": _id("visit"),
                "fact_id": _id("treated"),
                "examined_on": self.when,
                "scored": f"'{scored}'",
                "reading_id": "NULL" if scored == "model" else _id("reading"),
                "reader_id": "(SELECT reader_id FROM grading_reading LIMIT 1)" if scored == "reader" else "NULL",
                "verdict": "CASE WHEN i % 7 = 0 THEN 'false_referral' ELSE 'confirmed' END",
            }
            self._insert("referrals_comparison", comparison, "", self.was_treated)

    def add_photographs(self, visit_id: str, which: str, eye: str, *, analysed: bool = True) -> None:
        original = f"visit_id = '{visit_id}' AND eye = '{eye}'"
        capture = {"id": _id(eye), "visit_id": _id("visit"), "image_digest": f"md5('{eye}' || i)"}
        self._copy("screening_capture", original, which, **capture)
        if not analysed:
            return
        of_original = f"capture_id IN (SELECT id FROM screening_capture WHERE {original})"  # noqa: S608
        self._copy("analysis_result", of_original, which, capture_id=_id(eye), sealed_heat_map="NULL")

    def _copy(self, table: str, original: str, which: str, **changes: str) -> None:
        self.cursor.execute(f"SELECT * FROM {table} LIMIT 0")  # noqa: S608 - our own words, on our own database
        columns = {each.name: f'original."{each.name}"' for each in self.cursor.description if each.name != "id"}
        source = f"(SELECT * FROM {table} WHERE {original} LIMIT 1) original,"  # noqa: S608
        self._insert(table, columns | changes, source, which)

    def _insert(self, table: str, columns: dict[str, str], source: str, which: str) -> None:
        names = ", ".join(f'"{name}"' for name in columns)
        values = ", ".join(columns.values())
        rows = f"{source} generate_series(1, {self.count}) i WHERE {which}"
        self.cursor.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM {rows}")  # noqa: S608


def _add_events(cursor: Any, key: bytes, count: int) -> None:  # noqa: ANN401
    """Adds one audit event a visit, chained as the log's format has it, so that `okulo verify` passes."""
    cursor.execute("SELECT number, digest, (SELECT id FROM campaigns_campaign) FROM audit_chainhead")
    first, digest, campaign = cursor.fetchone()
    at = datetime.now(UTC).isoformat(timespec="microseconds")
    rows = []
    for number in range(first + 1, first + count + 1):
        row = [number, at, "case.graded", "ophthalmologist", campaign, str(uuid.UUID(int=number)), ""]
        digest = hmac.digest(key, b"audit event\0" + json.dumps([digest, *row]).encode(), "sha256").hex()
        rows.append([*row, digest])
    execute_values(
        cursor,
        "INSERT INTO audit_event (number, at, action, actor, campaign_id, subject, detail, digest) VALUES %s",
        rows,
        page_size=5000,
    )
    signature = hmac.digest(key, f"audit head\0{number} {digest}".encode(), "sha256").hex()
    cursor.execute("UPDATE audit_chainhead SET number = %s, digest = %s, signature = %s", (number, digest, signature))
