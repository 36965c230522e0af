"""Upgrades what Okulo 0.1 wrote, on both databases. `released/stories.py` tells each person's story."""

import json
import signal
import subprocess
import sys

import pytest

from tests.deployment import ROOT, Deployment
from tests.services import free_port
from tests.upgrade.released_data import BACKUP, SAID, put_data_folder

IDS = {
    person["identity"].get("name", "Sample erased").removeprefix("Sample "): person_id
    for person_id, person in SAID["people"].items()
}
NAMES = {person_id: name for name, person_id in IDS.items()}
# Everyone whom the upgrade must list for a doctor, with their kind of step, its reason and its due date.
FOR_A_DOCTOR = {
    "counting fingers": ["refer", "poor_sight", "2025-04-07"],
    "pregnant": ["recall", "pregnancy", "2025-03-04"],
    "laser scars": ["refer", "treated_before", "2025-07-06"],
    "moderate with one eye left out": ["refer", "moderate", "2025-04-07"],
    "moderate awaiting a second read": ["refer", "moderate", "2025-07-07"],
    "referral declined": ["refer", "moderate", "2025-07-07"],
    "declined and referred again": ["urgent", "proliferative", "2025-07-07"],
    "referral unreachable": ["urgent", "proliferative", "2025-02-07"],
    "recall unreachable": ["recall", "none", "2026-01-07"],
    "retake declined": ["retake", "ungradable", "2025-02-07"],
    "monitored and screened again": ["hospital_care", "under_hospital", "2025-07-06"],
    "died with a referral open": ["none", "", None],
    "discharged beside a later referral": ["refer", "severe", "2025-05-06"],
    "merged with two referrals": ["urgent", "proliferative", "2025-03-06"],
    "booked and later referred again": ["urgent", "proliferative", "2025-03-06"],
    "booked and later sent elsewhere": ["urgent", "proliferative", "2025-02-07"],
}
# Everyone else whose next step is not an old follow-up.
NEW_KINDS = {
    "treated": "hospital_care",
    "monitored": "hospital_care",
    "died": "none",
    "erased": "none",
    "unread": "awaiting_grade",
    "unread with a recall open": "awaiting_grade",
    "no retina": "awaiting_grade",
    "unreadable file": "awaiting_grade",
    "waiting for analysis": "awaiting_grade",
    "on the roster": "invite",
    "possible duplicate": "invite",
}
RENAMED_TABLES = {
    "Participant": "Person",
    "DoomedFile": "PendingDeletion",
    "Pulse": "Heartbeat",
    "InstalledGrader": "InstalledModel",
}
# The power fails while the follow-ups are being copied, and again while people are put through today's rules.
POWER_CUTS = [('INSERT INTO "referrals_fact"', "1"), ('INSERT INTO "referrals_nextstep"', "4")]


def run_module(system, name, *arguments):
    command = [sys.executable, "-m", f"tests.upgrade.{name}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=system.env, cwd=ROOT, check=False)


def upgrade_in_place(system):
    put_data_folder(system)
    for moment in POWER_CUTS:
        interrupted = run_module(system, "interrupted_upgrade", *moment)
        assert interrupted.returncode == -signal.SIGKILL, interrupted.stderr
    return system.run("migrate")


def restore_backup(system):
    system.env["OKULO_BACKUP_PASSPHRASE"] = SAID["secrets"]["passphrase"]
    return system.run("restore", BACKUP)


@pytest.fixture(
    scope="module",
    params=[(route, database) for route in (upgrade_in_place, restore_backup) for database in ("sqlite", "postgres")],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def found(request, tmp_path_factory):
    """Upgrades the old installation by one route, and gives what today's code then finds in it."""
    route, database = request.param
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    with Deployment(tmp_path_factory.mktemp("upgrade"), postgres) as system:
        # With gateways named, any message would be queued. Nothing here sends one.
        system.env["OKULO_SMS_URL"] = f"http://127.0.0.1:{free_port()}/"
        system.env["OKULO_EMAIL_URL"] = "memorymail://"
        upgraded = route(system)
        assert upgraded.returncode == 0, upgraded.stderr
        verified = system.run("verify")
        inspected = run_module(system, "inspect_installation")
        assert inspected.returncode == 0, inspected.stderr
    return json.loads(inspected.stdout) | {"verified": verified}


def most_pressing(follow_ups):
    return min(
        follow_ups, key=lambda each: (["urgent", "refer", "retake", "recall"].index(each["kind"]), each["due_on"])
    )


def picked(row, *columns):
    return [row[column] for column in columns]


def test_verify_passes_and_no_migration_is_missing(found):
    assert found["verified"].returncode == 0, found["verified"].stdout
    assert found["unmade_migrations"] == "No changes detected"


def test_everything_sealed_opens_as_it_was(found):
    assert found["identities"] == {person_id: person["identity"] for person_id, person in SAID["people"].items()}
    for part in ("notes", "remarks", "images", "heat_maps", "lesion_maps"):
        assert SAID[part]
        assert found[part] == SAID[part]


def test_no_row_is_lost_and_waiting_work_still_waits(found):
    counts = {RENAMED_TABLES.get(table, table): count for table, count in SAID["counts"].items()}
    # Follow-ups and their steps have become facts, the audit log grows, and snapshots are made afresh.
    for table in counts.keys() - {"FollowUp", "Step", "Event", "Snapshot"}:
        assert found["counts"][table] == counts[table], table
    assert found["counts"]["Event"] >= counts["Event"]
    for part in ("aliases", "unread", "jobs"):
        assert found[part] == SAID[part]


def test_old_passwords_second_factors_and_tokens_work(found):
    assert found["answers"] == {
        "password alone": 302,
        "second factor": 200,
        "recovery code": 200,
        "device token": 200,
        "revoked token": 401,
    }


def test_every_person_has_one_next_step(found):
    assert found["steps"].keys() == SAID["people"].keys()
    assert {name: found["steps"][IDS[name]]["kind"] for name in NEW_KINDS} == NEW_KINDS


def test_an_open_follow_up_is_the_next_step_and_keeps_its_date(found):
    names = IDS.keys() - FOR_A_DOCTOR.keys() - NEW_KINDS.keys()
    old = {name: picked(most_pressing(SAID["people"][IDS[name]]["open"]), "kind", "due_on") for name in names}
    assert {name: picked(found["steps"][IDS[name]], "kind", "due_on") for name in names} == old


def test_an_open_follow_up_keeps_its_owner_and_a_referral_its_facility_and_booking(found):
    old = {}
    new = {}
    for name in IDS.keys() - {"died with a referral open"}:
        follow_ups = SAID["people"][IDS[name]]["open"]
        if not follow_ups:
            continue
        # Of two referrals, the one with an appointment carries on.
        kept = most_pressing([each for each in follow_ups if each["status"] == "booked"] or follow_ups)
        columns = ["owner"]
        if kept["kind"] in {"urgent", "refer"}:
            columns += ["status", "facility"]
        if kept["kind"] in {"urgent", "refer"} and kept["status"] != "attended":
            columns += ["appointment_on"]
        old[name] = picked(kept, *columns)
        new[name] = picked(found["steps"][IDS[name]], *columns)
    assert new == old


def test_whoever_the_old_rules_dropped_is_listed_for_a_doctor(found):
    listed = {NAMES[person_id]: step for person_id, step in found["steps"].items() if step["review"]}
    assert {name: picked(step, "kind", "reason", "due_on") for name, step in listed.items()} == FOR_A_DOCTOR
    assert {step["review"] for step in listed.values()} == {"upgrade"}
    assert {NAMES[person_id] for person_id in found["pages"]["for_a_doctor"]} == FOR_A_DOCTOR.keys()


def test_a_visits_referral_keeps_the_id_that_exports_gave_it(found):
    [referral] = SAID["people"][IDS["booked"]]["open"]
    assert found["visit_steps"][referral["visit"]] == referral["id"]


def test_the_upgrade_sends_nothing_and_old_notices_stay_as_they_were(found):
    def deliveries(notices):
        return {notice_id: [channel, delivery] for notice_id, (_topic, channel, delivery) in notices.items()}

    assert deliveries(found["notices"]) == deliveries(SAID["notices"])
    assert sorted([NAMES[person_id], topic] for person_id, topic in found["undelivered"]) == [
        ["no phone", "result"],
        ["notice failed", "result"],
        ["withdrawal notice failed", "withdrawal"],
    ]


def test_working_the_steps_out_again_changes_none_and_only_reminds(found):
    assert found["again"]["steps"] == found["steps"]
    for person_id, topic in found["again"]["queued"]:
        unreminded = [each for each in SAID["people"][person_id]["open"] if not each["reminded"]]
        assert topic == "reminder", NAMES[person_id]
        assert unreminded, NAMES[person_id]
        assert NAMES[person_id] not in FOR_A_DOCTOR


def test_lists_figures_records_and_cases_open(found):
    assert {path: status for path, status in found["pages"]["statuses"].items() if status != 200} == {}
