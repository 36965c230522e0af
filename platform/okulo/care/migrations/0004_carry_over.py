"""Turns each person's follow-ups into facts, and the most pressing open one into their next step.

`care.carrying_over` then puts each record through today's rules.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any

from django.db import migrations

BATCH = 500
KINDS = ("urgent", "refer", "retake", "recall")
REFERRALS = ("urgent", "refer")
# These steps only echoed what the rules had decided, and the history of decisions now holds that.
ECHOES = ("created", "regraded", "superseded", "screened_again")
RENAMED = {"unreachable": "not_reached"}
AT_A_FACILITY = ("sent", "booked", "missed", "attended", "treated", "monitored", "seen")
# Declining and not being reached no longer end anything.
NO_LONGER_OUTCOMES = ("declined", "unreachable")


def carry_over(apps: Any, _editor: object) -> None:
    people = apps.get_model("people", "Person").objects.filter(merged_into=None).select_related("campaign")
    stream = people.defer("sealed_identity").iterator(BATCH)
    while batch := list(islice(stream, BATCH)):
        follow_ups = defaultdict(list)
        found = apps.get_model("referrals", "FollowUp").objects.filter(visit__person__in=batch).order_by("created_at")
        for follow_up in found.select_related("visit").prefetch_related("steps", "notices"):
            follow_ups[follow_up.visit.person_id].append(follow_up)
        rows = defaultdict(list)
        for person in batch:
            for table, columns in rows_for(person, follow_ups[person.id]):
                rows[table].append(columns | {"person_id": person.id} if table != "VisitStep" else columns)
        for table, own in rows.items():
            model = apps.get_model("referrals", table)
            model.objects.bulk_create(model(**columns) for columns in own)


def rows_for(person: Any, follow_ups: list[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    still_open = [each for each in follow_ups if not each.outcome]
    present = min(still_open, key=lambda each: (KINDS.index(each.kind), each.due_on), default=None)
    yield "NextStep", next_step(person, present)
    for follow_up in follow_ups:
        yield "StepChange", decision(follow_up) | {"at": follow_up.created_at}
        yield from (("Fact", fact) for fact in facts(follow_up))
        yield from (("Notice", notice(follow_up, each)) for each in follow_up.notices.all())
    if present and (present.facility_id or present.owner_id != person.campaign.coordinator_id):
        yield "Fact", assignment(person, present)
    by_visit = {each.visit_id: each for each in follow_ups if each.outcome != "superseded" and each.reason != "return"}
    yield from (("VisitStep", visit_step(each)) for each in by_visit.values())


def decision(follow_up: Any) -> dict[str, Any]:
    return {"kind": follow_up.kind, "reason": follow_up.reason, "due_on": follow_up.due_on}


def progress(follow_up: Any) -> dict[str, Any]:
    return {name: getattr(follow_up, name) for name in ("status", "facility_id", "appointment_on")}


def next_step(person: Any, follow_up: Any) -> dict[str, Any]:
    columns = {"campaign_id": person.campaign_id, "carried_over": True, "kind": "none"}
    if follow_up is None:
        return columns
    is_known_to_facility = follow_up.kind in REFERRALS and follow_up.status != "created"
    told = {
        "facility_told_id": follow_up.facility_id if is_known_to_facility else None,
        # Nothing recorded whether they had a letter, so they are taken to know.
        "patient_told": True,
        "reminded": follow_up.reminded,
    }
    about = {"visit_id": follow_up.visit_id, "owner_id": follow_up.owner_id, "since": follow_up.created_at}
    return columns | decision(follow_up) | progress(follow_up) | told | about


def visit_step(follow_up: Any) -> dict[str, Any]:
    columns = {name: getattr(follow_up, name) for name in ("id", "campaign_id", "visit_id", "created_at")}
    outcome = "" if follow_up.outcome in NO_LONGER_OUTCOMES else follow_up.outcome
    return columns | decision(follow_up) | progress(follow_up) | {"outcome": outcome}


def facts(follow_up: Any) -> Iterator[dict[str, Any]]:
    """Each keeps its step's id, to which its note is sealed."""
    steps = sorted(follow_up.steps.all(), key=lambda each: each.at)
    last_assigned = max((each.at for each in steps if each.what == "assigned"), default=None)
    for step in steps:
        if step.what in ECHOES:
            continue
        # Only the last facility is known. If no booking is left, what came before the last change was elsewhere.
        was_elsewhere = last_assigned and step.at < last_assigned and follow_up.status in {"created", "sent"}
        is_at_facility = step.what in {*AT_A_FACILITY, "assigned"} and not was_elsewhere
        is_booking = step.what == "booked"
        yield {
            "id": step.id,
            "what": RENAMED.get(step.what, step.what),
            "at": step.at,
            "recorded_at": step.at,
            "by_id": step.by_id,
            "day": date.fromisoformat(step.detail) if is_booking else None,
            "facility_id": follow_up.facility_id if is_at_facility else None,
            "detail": "" if is_booking else step.detail,
            "sealed_note": step.sealed_note,
        }


def assignment(person: Any, follow_up: Any) -> dict[str, Any]:
    """Keeps an open follow-up with its facility and owner, whatever today's defaults would be."""
    at = max([follow_up.created_at, *(each.at for each in follow_up.steps.all())]) + timedelta(microseconds=1)
    owner = follow_up.owner_id if follow_up.owner_id != person.campaign.coordinator_id else None
    return {"what": "assigned", "at": at, "recorded_at": at, "facility_id": follow_up.facility_id, "owner_id": owner}


def notice(follow_up: Any, old: Any) -> dict[str, Any]:
    columns = {name: getattr(old, name) for name in ("id", "topic", "channel", "delivery", "attempts", "due_at")}
    is_withdrawal = old.topic == "referral" and follow_up.outcome == "superseded"
    if old.topic == "referral":
        columns["facility_id"] = follow_up.facility_id
    if is_withdrawal:
        columns["topic"] = "withdrawal"
    elif follow_up.outcome and old.delivery in {"waiting", "failed"}:
        columns["delivery"] = "outdated"
    return columns


class Migration(migrations.Migration):
    dependencies = [("referrals", "0003_next_steps")]
    operations = [migrations.RunPython(carry_over)]
