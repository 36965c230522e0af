"""Turns each person's follow-ups into facts, and the most pressing open one into their next step.

`care.carrying_over` then puts each record through today's rules.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Any

from dateutil.relativedelta import relativedelta
from django.db import migrations
from django.db.models import F
from django.utils import timezone

BATCH = 500
KINDS = ("urgent", "refer", "retake", "recall")
REFERRALS = ("urgent", "refer")
# These steps only echoed what the rules had decided, and the history of decisions now holds that.
ECHOES = ("created", "regraded", "superseded", "screened_again")
RENAMED = {"unreachable": "not_reached"}
PROGRESS = ("sent", "booked", "missed", "attended")
REPORTS = ("treated", "monitored", "seen")
# Declining and not being reached no longer end anything.
NO_LONGER_OUTCOMES = ("declined", "unreachable")
GIVEN_UP = (*NO_LONGER_OUTCOMES, "moved_or_died")

Row = dict[str, Any]


def carry_over(apps: Any, _editor: object) -> None:
    people = apps.get_model("people", "Person").objects.filter(merged_into=None)
    stream = people.values("id", "campaign_id").iterator(BATCH)
    while batch := list(islice(stream, BATCH)):
        follow_ups = follow_ups_of(apps, [person["id"] for person in batch])
        rows = defaultdict(list)
        for person in batch:
            for table, columns in rows_for(person, follow_ups[person["id"]]):
                rows[table].append(columns if table == "VisitStep" else columns | {"person_id": person["id"]})
        for table, own in rows.items():
            model = apps.get_model("referrals", table)
            model.objects.bulk_create(model(**columns) for columns in own)


def follow_ups_of(apps: Any, person_ids: list[Any]) -> dict[Any, list[Row]]:
    """Gives each person's follow-ups, oldest first, each with its `steps` and `notices`."""
    found = apps.get_model("referrals", "FollowUp").objects.filter(visit__person__in=person_ids)
    by_person = defaultdict(list)
    by_id = {}
    for row in found.annotate(person_id=F("visit__person")).order_by("created_at").values():
        by_id[row["id"]] = row | {"steps": [], "notices": []}
        by_person[row["person_id"]].append(by_id[row["id"]])
    for step in apps.get_model("referrals", "Step").objects.filter(follow_up__in=found).order_by("at").values():
        by_id[step["follow_up_id"]]["steps"].append(step)
    for notice in apps.get_model("referrals", "VisitNotice").objects.filter(follow_up__in=found).values():
        by_id[notice["follow_up_id"]]["notices"].append(notice)
    return by_person


def rows_for(person: Row, follow_ups: list[Row]) -> Iterator[tuple[str, Row]]:
    still_open = [each for each in follow_ups if not each["outcome"]]
    still_open.sort(key=lambda each: (KINDS.index(each["kind"]), each["due_on"]))
    yield "NextStep", {"campaign_id": person["campaign_id"], "carried_over": True} | next_step(still_open)
    is_referred = any(each["kind"] in REFERRALS for each in still_open)
    for follow_up in follow_ups:
        yield "StepChange", decision(follow_up) | {"at": follow_up["created_at"]}
        is_replaced = follow_up["outcome"] == "superseded" or (is_referred and follow_up["outcome"] in GIVEN_UP)
        for step in follow_up["steps"]:
            if step["what"] not in ECHOES:
                yield "Fact", fact(follow_up, step) | retraction(follow_up, step, is_replaced=is_replaced)
        for old in follow_up["notices"]:
            yield "Notice", notice(follow_up, old)
    standing = [each for each in follow_ups if each["outcome"] != "superseded" and each["reason"] != "return"]
    for follow_up in {each["visit_id"]: each for each in standing}.values():
        yield "VisitStep", visit_step(follow_up)


def picked(row: Row, *columns: str) -> Row:
    return {column: row[column] for column in columns}


def decision(follow_up: Row) -> Row:
    return picked(follow_up, "kind", "reason", "due_on")


def progress(follow_up: Row) -> Row:
    return picked(follow_up, "status", "facility_id", "appointment_on")


def next_step(still_open: list[Row]) -> Row:
    """Makes one step of a person's open follow-ups, which come with the most pressing first."""
    if not still_open:
        return {"kind": "none"}
    first = still_open[0]
    referrals = [each for each in still_open if each["kind"] in REFERRALS]
    # Of two referrals, the one that a hospital is expecting carries on, and a doctor looks at both.
    furthest = min(referrals or [first], key=lambda each: (each["status"] != "booked", each["status"] == "created"))
    return {
        **decision(first),
        **picked(first, "visit_id", "reminded"),
        **progress(furthest),
        "owner_id": furthest["owner_id"],
        "since": first["created_at"],
        "review": "upgrade" if len(referrals) > 1 else "",
        # Nothing recorded whether they had a letter, so they are taken to know.
        "patient_told": True,
    }


def visit_step(follow_up: Row) -> Row:
    columns = picked(follow_up, "id", "campaign_id", "visit_id", "created_at")
    outcome = "" if follow_up["outcome"] in NO_LONGER_OUTCOMES else follow_up["outcome"]
    return columns | decision(follow_up) | progress(follow_up) | {"outcome": outcome}


def fact(follow_up: Row, step: Row) -> Row:
    """Makes a fact of a step. It keeps the step's id, to which its note is sealed."""
    is_booking = step["what"] == "booked"
    day = date.fromisoformat(step["detail"]) if is_booking else None
    if step["what"] == "seen":
        # The recall after a discharge keeps the date that it was given.
        day = timezone.localdate(step["at"]) + relativedelta(months=12)
    return {
        **picked(step, "id", "at", "by_id", "sealed_note"),
        "what": RENAMED.get(step["what"], step["what"]),
        "recorded_at": step["at"],
        "day": day,
        "facility_id": follow_up["facility_id"] if was_at_last_facility(follow_up, step) else None,
        "detail": "" if is_booking else step["detail"],
    }


def later_steps(follow_up: Row, step: Row, *kinds: str) -> list[Row]:
    return [each for each in follow_up["steps"] if each["at"] > step["at"] and each["what"] in kinds]


def was_at_last_facility(follow_up: Row, step: Row) -> bool:
    """Says whether a step is known to concern a follow-up's last facility, which is the only one that was kept."""
    if step["what"] not in {*PROGRESS, *REPORTS, "assigned"}:
        return False
    if not later_steps(follow_up, step, "assigned"):
        return True
    # A move took a referral back to its start, so the step that still gives its status came after any move.
    return step["what"] == follow_up["status"] and not later_steps(follow_up, step, step["what"])


def retraction(follow_up: Row, step: Row, *, is_replaced: bool) -> Row:
    """Retracts a booking, or other progress, that a move or a new follow-up made void. Or it would count again."""
    if step["what"] not in PROGRESS:
        return {}
    if is_replaced:
        cause = follow_up["steps"][-1]
    elif follow_up["status"] == "created" or (follow_up["status"] == "sent" and later_steps(follow_up, step, "sent")):
        cause = [each for each in follow_up["steps"] if each["what"] == "assigned"][-1]
    else:
        return {}
    return {"retracted_at": cause["at"], "retracted_by_id": cause["by_id"]}


def notice(follow_up: Row, old: Row) -> Row:
    columns = picked(old, "id", "topic", "channel", "delivery", "attempts", "due_at")
    if old["topic"] == "referral":
        columns["facility_id"] = follow_up["facility_id"]
    if old["topic"] == "referral" and follow_up["outcome"] == "superseded":
        columns["topic"] = "withdrawal"
    elif follow_up["outcome"] and old["delivery"] in {"waiting", "failed"}:
        columns["delivery"] = "outdated"
    is_urgent = follow_up["kind"] == "urgent" and not follow_up["outcome"]
    alike = [each for each in follow_up["notices"] if each["topic"] == old["topic"]]
    has_no_way = all(each["delivery"] == "no_address" for each in alike)
    # An urgent notice with no address is listed, unless the referral has gone ahead without it.
    columns["must_arrive"] = is_urgent and has_no_way and follow_up["status"] == "created"
    return columns


class Migration(migrations.Migration):
    dependencies = [("referrals", "0003_next_steps")]
    operations = [migrations.RunPython(carry_over)]
