"""What the audit log shows, and to whom."""

import csv
import io
from datetime import timedelta

from django.utils import timezone

from okulo.accounts import users
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Role
from okulo.people.models import Duplicate
from okulo.privacy import merging
from tests.server.test_accounts import act_on
from tests.server.world import content_of, signed_in


def exported(world, address="/audit/", **typed):
    return list(csv.DictReader(io.StringIO(content_of(world.admin.post(address, typed)).decode("utf-8-sig"))))


def shown(world, **given):
    """Every page's events, each with its code."""
    context = world.admin.get("/audit/", given).context
    rows = [(event, code) for event, code, _campaign in context["rows"]]
    return rows + (shown(world, **given | {"before": context["older"]}) if context["older"] else [])


def test_a_search_shows_everyone_who_saw_or_took_a_persons_data_while_it_was_held(world, elsewhere):
    world.admin.post(world.url("export/"), {"kind": "xlsx"})
    visit = world.visit()
    signed_in(world.reader).get(f"/cases/{visit.id}/")
    world.grade(visit, right=3, left=0)
    signed_in(world.member("ama", Role.OPHTHALMOLOGIST)).get(f"/people/{visit.person_id}/")
    signed_in(world.member("kofi", Role.OPHTHALMOLOGIST)).get(f"/referrals/{visit.person_id}/")
    signed_in(world.member("yaw", Role.ADMINISTRATOR)).post(world.url("export/"), {"kind": "csv"})
    elsewhere.admin.post(elsewhere.url("export/"), {"kind": "fhir"})
    log.record(Action.BACKUP_MADE, log.SYSTEM)
    world.admin.post(f"/people/{visit.person_id}/erase/", {"code": visit.code})
    world.admin.post(world.url("export/"), {"kind": "dicom"})

    rows = shown(world, subject=visit.code)
    assert {(event.actor, event.action) for event, _code in rows} >= {
        ("ama", Action.PERSON_VIEWED),
        ("kofi", Action.FOLLOW_UP_VIEWED),
        ("north-reader", Action.CASE_OPENED),
        (log.SYSTEM, Action.BACKUP_MADE),
    }
    assert [(event.actor, event.detail) for event, _ in rows if event.action == Action.EXPORTED] == [("yaw", "csv")]
    assert {code for _event, code in rows} == {visit.code}
    assert shown(elsewhere, subject=visit.code) == shown(elsewhere, subject=visit.person_id) == []


def test_code_id_and_merged_aliases_find_the_same_events(world):
    first, second = (world.visit(person=f"{digit * 8}-0000-4000-8000-{digit * 12}") for digit in "ab")
    merging.merge(world.administrator, Duplicate.objects.get())
    names = [first.code, second.code.lower(), first.person_id, second.person_id.hex.upper()]
    found = [shown(world, subject=name) for name in names]
    assert all(each == found[0] for each in found)
    assert {str(first.id), str(second.id)} <= {event.subject for event, _code in found[0]}
    assert {row["code"] for row in exported(world, action=Action.VISIT_STARTED)} == {first.code}


def test_export_uses_the_filter_as_typed(world):
    rows = exported(world, "/audit/?action=user.created&actor=nobody", action="member.added", actor="North-Admin")
    assert [(row["action"], row["subject"]) for row in rows] == [
        ("member.added", "north-worker"),
        ("member.added", "north-reader"),
    ]
    assert "Enter a valid date" in world.admin.post("/audit/", {"since": "soon"}).text


def test_an_administrator_sees_only_her_own_staffs_accounts(world, elsewhere):
    for each in (world, elsewhere):
        act_on(each, each.reader, "reset")
        # As earlier versions recorded it, with no campaign.
        users.reset(each.administrator, each.worker)
    act_on(world, world.worker, "remove")
    for action in (Action.USER_CREATED, Action.USER_RESET, Action.PASSWORD_SET):
        assert {event.subject for event, _code in shown(world, action=action)} == {"north-worker", "north-reader"}


def test_dates_find_the_right_events_after_the_clock_jumped_ahead_and_back(world, later):
    for days, detail in ((0, "before"), (365, "ahead"), (-365, "after")):
        later(days=days)
        for _ in range(30):
            log.record(Action.BACKUP_MADE, log.SYSTEM, detail=detail)
    today = timezone.localdate()

    def details(**dates):
        return [event.detail for event, _code in shown(world, action=Action.BACKUP_MADE, **dates)]

    assert details(until=today) == ["after"] * 30 + ["before"] * 30
    assert details(since=today + timedelta(300)) == ["ahead"] * 30
