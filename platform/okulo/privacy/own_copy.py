"""Everything that is held about one person, for them to take away."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.models import Fact
from okulo.letters.page import as_pdf
from okulo.letters.summary import summary_of
from okulo.people.models import Person
from okulo.pictures.images import jpegs_of
from okulo.privacy.audit_trail import events_about
from okulo.screening.models import Capture, Visit

BOOKING_COLUMNS = ("day__date", "day__site__name", "state", "walk_in", "booked_at", "invited_at")


def files_about(administrator: User, person: Person) -> Iterator[tuple[str, bytes]]:
    require(administrator, Ability.administer, person.campaign_id)
    log.record(Action.EXPORTED, administrator, person.campaign_id, person.id, "own copy")
    return _files(person)


def _files(person: Person) -> Iterator[tuple[str, bytes]]:
    registrations = [person, *person.aliases.all()]
    visits = list(person.visits.order_by("captured_at"))
    events = events_about(person).order_by("number")
    record = {
        "programme": person.campaign.name,
        "registrations": [{"code": each.code, **each.unseal_json("identity")} for each in registrations],
        "files_matched_by_hand": [
            entry.unseal_json("details") for each in registrations for entry in each.tray_entries.all()
        ],
        "visits": list(map(_visit, visits)),
        "bookings": list(person.bookings.order_by("booked_at").values(*BOOKING_COLUMNS)),
        "next_step": _columns(person.next_step, "kind", "reason", "due_on", "status", "facility", "appointment_on"),
        "history": list(map(_fact, person.facts.all())),
        "letters_and_texts": [_columns(each, "sent_at", "channel", "topic") for each in person.notices.sent()],
        "who_used_this_record": list(events.values("at", "actor", "action")),
    }
    yield "summary.pdf", summary_of(person)
    if letters := [
        each.unseal_json("letter") for each in person.notices.exclude(sealed_letter=None).order_by("sent_at")
    ]:
        yield "letters.pdf", as_pdf(_("Letters"), letters, stamp=_("Copy for the record"))
    yield "record.json", json.dumps(record, indent=2, ensure_ascii=False, default=str).encode()
    for capture in Capture.objects.filter(visit__in=visits):
        for number, jpeg in enumerate(jpegs_of(capture), 1):
            yield f"images/{capture.id}-{capture.eye}-{number}.jpg", jpeg


def _visit(visit: Visit) -> dict[str, Any]:
    step = getattr(visit, "step", None)
    return {
        "date": visit.captured_at,
        "consent": visit.consent,
        "site": visit.site,
        **visit.context,
        "images": [
            {"id": each.id, "eye": each.eye, "model": each.result.summary if hasattr(each, "result") else None}
            for each in visit.captures.select_related("result")
        ],
        "readings": [
            {
                "at": reading.created_at,
                "by": reading.reader,
                "final": hasattr(reading, "final"),
                "eyes": {eye: asdict(finding) for eye, finding in reading.findings().items()},
                **reading.unseal_json("remarks"),
            }
            for reading in visit.readings.all()
        ],
        "follow_ups": [_columns(step, "kind", "reason", "due_on", "facility", "outcome")] if step else [],
    }


def _fact(fact: Fact) -> dict[str, Any]:
    entry = _columns(fact, "at", "what", "day", "facility", "detail", "note", "retracted_at", "retraction")
    return entry | {"eyes": {each.eye: asdict(each.examined()) for each in fact.eyes.all()}}


def _columns(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
