"""From a phone to a referral, through real processes and Chromium, in both modes."""

import csv
import re
from collections import Counter
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta
from playwright.sync_api import expect

from tests import pages
from tests.deployment import json_lines, okulo
from tests.images import NAME, RETINA, encode, retina

OEDEMA = {"0": "None", "1": "Away from centre", "2": "At the centre"}
STEPS = (
    *("Device signed in", "Patient registered", "Visit started, with consent", "Photograph received"),
    *("Photograph analysed", "Signed in", "Case opened", "Photograph viewed", "Case graded"),
    *("Next step changed", "Identity viewed"),
)


def test_a_visit_goes_from_phone_to_referral_and_into_the_audit_log(either_mode, open_page):
    system = either_mode.start()
    administrator = pages.sign_in(open_page(), system, "administrator")
    phone = pages.open_phone(open_page(**pages.PHONE), system, pages.enrolment_link(administrator))
    code = pages.register(phone, NAME)
    pages.photograph(phone, "right", pages.as_file(encode(retina().transpose(0))))
    pages.photograph(phone, "left", RETINA)
    expect(phone.get_by_text("Good photograph")).to_have_count(2)
    pages.finish(phone)
    expect(phone.get_by_text("Sent, waiting for the eye doctor")).to_be_visible()

    reader = pages.sign_in(open_page(), system, "ophthalmologist")
    reader.get_by_role("link", name=code).click()
    due = datetime.now(UTC) + relativedelta(months=3)
    assert pages.grade(reader, 0, (2, "Away from centre")).startswith(f"Referral · Due by {due.day} {due:%B %Y}")
    expect(reader.get_by_text(re.compile(r"Model: (None|Mild) · \d+% referable"))).to_have_count(2)
    reader.get_by_role("link", name="Referral", exact=True).click()
    reader.get_by_role("button", name="Show contact details").click()
    expect(reader.get_by_text(NAME)).to_be_visible()

    phone.get_by_role("button", name="Sync now").click()
    expect(phone.get_by_text(f"Referral by {due.day} {due:%B %Y}")).to_be_visible()

    pages.open_tab(administrator, "Overview")
    expect(administrator.locator(".totals")).to_contain_text(re.compile(r"Open referrals\s+1\s"))
    pages.open_section(administrator, "Audit log")
    for step in STEPS:
        expect(administrator.get_by_role("cell", name=step, exact=True).first).to_be_visible()

    assert system.run("verify").returncode == 0
    assert "Traceback" not in system.log()
    identities = b"".join(bytes(row[0]) for row in system.query("SELECT sealed_identity FROM people_person"))
    for content in (
        identities,
        system.log().encode(),
        *(p.read_bytes() for p in system.data.rglob("*") if p.is_file()),
    ):
        assert not re.search(rb"Abena|555 0147|JFIF\0|\x89PNG", content)


def test_ten_camera_files_reach_a_decision_by_browser_and_by_command(embedded, open_page, shared_data):
    system = embedded
    folder = shared_data / "captures"
    labels = {row["file"]: row for row in csv.DictReader((folder / "labels.csv").read_text().splitlines())}
    names, cases = list(labels), {}
    link = pages.enrolment_link(pages.sign_in(open_page(), system, "administrator"))
    phone = pages.open_phone(open_page(**pages.PHONE), system, link)
    for right, left in zip(names[::2], names[1::2], strict=True):
        cases[pages.register(phone, right)] = [right, left]
        pages.photograph(phone, "right", folder / right)
        pages.photograph(phone, "left", folder / left)
        expect(phone.get_by_text("Good photograph")).to_have_count(2)
        pages.finish(phone)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()

    rows = system.upload(folder, "--wait")
    for row, local in zip(rows, json_lines(okulo("analyse", folder, "--jsonl")), strict=True):
        name = row["file"].rpartition("/")[2]
        assert row == local | {"capture_id": row["capture_id"], "duplicate": False, "tray": "nobody"}
        assert int(labels[name]["grade"]) < 2 or row["triage"] in {"refer", "urgent"}
        [[person]] = system.query(
            "SELECT person_id FROM screening_visit JOIN screening_capture ON visit_id = screening_visit.id"
            f" WHERE screening_capture.id = '{row['capture_id'].replace('-', '')}'"
        )
        digits = str(person).replace("-", "").upper()
        cases[f"{digits[:5]}-{digits[5:10]}"] = [name]
    assert [(row["capture_id"], True) for row in rows] == [
        (r["capture_id"], r["duplicate"]) for r in system.upload(folder)
    ]

    reader, decisions = pages.sign_in(open_page(), system, "ophthalmologist"), []
    urgent, was_urgent = {row["file"].rpartition("/")[2] for row in rows if row["triage"] == "urgent"}, []
    for _ in range(len(cases) + 1):
        reader.get_by_role("button", name="Next case").click()
        files = cases.get(pages.shown_case(reader).locator("h1 .code").inner_text())
        grades = [(labels[name]["grade"], OEDEMA[labels[name]["dme_risk"]]) for name in files] if files else [0]
        was_urgent.append(not urgent.isdisjoint(files or ()))
        if reader.get_by_role("group", name="Which eye").count():
            pages.confirm_sides(reader)
        decision = pages.grade(reader, *grades)
        if "Look again" in decision:
            decision = pages.stand_by_grades(reader)
        decisions.append(decision.partition(" ·")[0])
    assert Counter(decisions) == {"Urgent referral": 6, "Referral": 3, "Recall": 2, "Retake": 5}
    # All that the model finds urgent come first, in any order, since the files were made in the same instant.
    assert was_urgent == sorted(was_urgent, reverse=True)
    assert 4 <= was_urgent.count(True) < len(cases)
    assert set(decisions[-4:]) <= {"Recall", "Retake"}
