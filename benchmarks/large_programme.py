"""Fills a PostgreSQL deployment with copies of two real visits: one graded and referred, one waiting."""

import hmac
import json
import re
import uuid
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import httpx
import psycopg2
from psycopg2.extras import execute_values

from benchmarks.timing import post
from tests import images
from tests.services import eventually

UNREAD_ONE_IN = 20


def _id(kind: str, number: str = "i") -> str:
    return f"md5('{kind}' || {number})::uuid"


def _copy(cursor: Any, table: str, original: str, numbers: str, **changes: str) -> None:  # noqa: ANN401
    cursor.execute(f"SELECT * FROM {table} LIMIT 0")  # noqa: S608 - our own words, on our own database
    columns = [each.name for each in cursor.description if each.name != "id" or "id" in changes]
    values = ", ".join(changes.get(name, f'original."{name}"') for name in columns)
    names = ", ".join(f'"{name}"' for name in columns)
    source = f"(SELECT * FROM {table} WHERE {original} LIMIT 1) original, {numbers}"  # noqa: S608
    cursor.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM {source}")  # noqa: S608


def fill(system: Any, reader: httpx.Client, visits: int, *, all_images: bool) -> None:  # noqa: ANN401
    """Without `all_images`, only unread visits get photographs. Those of graded visits are small."""
    for name, size in (("graded", 300), ("waiting", 1600)):
        (folder := system.folder / name).mkdir()
        for side in "RL":
            (folder / side).write_bytes(images.dicom(images.retina(size + (side == "L")), side))
        system.upload(folder, "--participant", name, "--wait")
    eventually(lambda: not system.count("analysis_job"))
    graded, waiting = (row[0] for row in system.query("SELECT id FROM screening_visit ORDER BY ready_at")[-2:])
    revision = re.findall(r'name="revision" value="(\d+)"', reader.get(f"/cases/{graded}/").text)[0]
    post(reader, f"/cases/{graded}/", **{"revision": revision, "right-stage": 2, "left-stage": 0, "seconds": 9})

    with closing(psycopg2.connect(system.env["DATABASE_URL"])) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("SET session_replication_role = replica; SET synchronous_commit = off")
        _visits(cursor, graded, waiting, visits)
        for visit, condition in [(waiting, "= 0")] + [(graded, "> 0")] * all_images:
            _photographs(
                cursor,
                visit,
                f"generate_series(1, {visits}) i WHERE i % {UNREAD_ONE_IN} {condition}",
                ("right", "left")[: 1 + (visit == waiting)],
            )
        _events(cursor, (system.data / "keys/digest.secret").read_bytes(), visits)
        cursor.execute("VACUUM ANALYZE")


def _visits(cursor: Any, graded: str, waiting: str, count: int) -> None:  # noqa: ANN401
    """Over a year. One in ten is referred, most of those long since treated, and the rest await recall."""
    everyone = f"generate_series(1, {count}) i"
    unread, read = f"{everyone} WHERE i % {UNREAD_ONE_IN} = 0", f"{everyone} WHERE i % {UNREAD_ONE_IN} > 0"
    when, referred = f"now() - interval '365 days' * (1 - i / {count}.0)", "i % 10 = 1"
    lately, of_visit = f"now() - interval '25 days' * (1 - i / {count}.0)", {"visit_id": _id("visit")}
    keys = {name: f"left(md5('{name}' || i), 24)" for name in ("name_key", "reference_key")}
    _copy(
        cursor,
        "people_person",
        "true",
        everyone,
        id=_id("person"),
        last_visit_at=when,
        sealed_identity="NULL",
        **keys,
    )
    own = {"id": _id("visit"), "person_id": _id("person")}
    _copy(cursor, "screening_visit", f"id = '{graded}'", read, **own, captured_at=when, place=when)
    priority = "(ARRAY[1, 2, 3, 3, 3, 3, 3])[1 + i % 7]"
    _copy(
        cursor,
        "screening_visit",
        f"id = '{waiting}'",
        unread,
        **own,
        captured_at=lately,
        place=lately,
        priority=priority,
    )
    _copy(cursor, "grading_reading", "true", read, id=_id("reading"), created_at=when, **of_visit)
    stage = f"CASE WHEN {referred} THEN 2 ELSE 0 END"
    for eye in ("right", "left"):
        _copy(cursor, "grading_eyegrade", f"eye = '{eye}'", read, reading_id=_id("reading"), stage=stage)
    scored = {"stage": stage, "model_stage": stage, "referable": referred, "model_routine": f"NOT {referred}"}
    _copy(cursor, "grading_finalgrade", "true", read, reading_id=_id("reading"), decided_at=when, **scored, **of_visit)
    treated = f"{referred} AND i < {0.7 * count}"
    state = {
        "kind": f"CASE WHEN {referred} THEN 'refer' ELSE 'recall' END",
        "due_on": f"{when} + CASE WHEN {referred} THEN interval '6 months' ELSE interval '1 year' END",
        "outcome": f"CASE WHEN {treated} THEN 'treated' ELSE '' END",
        "closed_at": f"CASE WHEN {treated} THEN {when} END",
    }
    _copy(cursor, "referrals_followup", "true", read, id=_id("follow-up"), created_at=when, **state, **of_visit)


def _photographs(cursor: Any, visit: str, numbers: str, eyes: tuple[str, ...]) -> None:  # noqa: ANN401
    for eye in eyes:
        original = f"visit_id = '{visit}' AND eye = '{eye}'"
        _copy(
            cursor,
            "screening_capture",
            original,
            numbers,
            id=_id(eye),
            visit_id=_id("visit"),
            image_digest=f"md5('{eye}' || i)",
        )
        of_original = f"capture_id IN (SELECT id FROM screening_capture WHERE {original})"  # noqa: S608
        _copy(cursor, "analysis_result", of_original, numbers, capture_id=_id(eye), sealed_heat_map="NULL")


def _events(cursor: Any, key: bytes, count: int) -> None:  # noqa: ANN401
    """One a visit, chained as the audit log's format has it, so that `okulo verify` passes."""
    cursor.execute("SELECT number, digest, (SELECT id FROM campaigns_campaign) FROM audit_chainhead")
    (first, digest, campaign), rows, at = cursor.fetchone(), [], datetime.now(UTC).isoformat(timespec="microseconds")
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
