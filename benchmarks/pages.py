"""Times every page and list call on PostgreSQL, and the step from one case to the next in Chromium.

Usage: python -m benchmarks.pages VISITS [--keep FOLDER] [--only PART...]

Each call is timed 30 times, or as often as ROUNDS in the environment says.
"""

import argparse
import re
import tempfile
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import httpx
import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.call_and_recall import time_lists
from benchmarks.large_programme import large_programme
from benchmarks.letters import time_letters
from benchmarks.register import ROWS_A_FILE, SEARCHES, roster, time_import
from benchmarks.serving import send_visit
from benchmarks.timing import (
    ROUNDS,
    peak_megabytes,
    post,
    report,
    report_pages,
    seconds,
    signed_in,
    spread,
    watched,
    with_token,
)
from okulo.api.client import Client
from okulo.common.file_uploads import Claim
from tests import images
from tests.deployment import administer
from tests.services import chromium, eventually

CASES = 30
PARTS = (
    *("reading", "browser", "lists", "search", "records", "reports"),
    *("hospital", "staff", "fhir", "phone", "roster", "letters", "import"),
)
LAST_SNAPSHOT = "SELECT at FROM reporting_snapshot WHERE report = 'ledger'"
CAMPAIGN_TABS = (
    "",
    "settings/",
    "places/",
    "messages/",
    "messages/en/",
    "team/",
    "import/",
    "readers/",
    "model/",
    "calibration/",
    "medical-record/",
    "export/",
)
# Two frames after the swap, so that the new case has been painted.
SAVE_AND_TIME = """async () => {
  const shown = () => document.querySelector(".case:not([inert])");
  const [before, frame] = [shown(), () => new Promise(requestAnimationFrame)];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true }));
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  while (shown() === before || shown().querySelector(".viewer:not(.shown)")) await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""


class Waiting(NamedTuple):
    """An unread visit with two 1,600 px photographs."""

    campaign: str
    visit: str
    person: str
    capture: str
    revision: int


def waiting_visits(system: Any) -> list[Waiting]:  # noqa: ANN401
    rows = system.query(
        "SELECT v.campaign_id, v.id, person_id, c.id, revision FROM grading_case"
        " JOIN screening_visit v ON v.id = grading_case.visit_id JOIN screening_capture c ON c.visit_id = v.id"
        " WHERE unread AND priority = 1 AND eye = 'left' LIMIT 200"
    )
    return [Waiting(*row) for row in rows]


def time_grading(reader: httpx.Client, staff: httpx.Client, waiting: list[Waiting]) -> None:
    """Refers visits from the start of the list, on the page and then through the staff API."""
    unread = iter(waiting)

    def on_the_page() -> httpx.Response:
        case = next(unread)
        return post(reader, f"/cases/{case.visit}/", revision=case.revision, **{"right-stage": 2, "left-stage": 0})

    def by_the_api() -> httpx.Response:
        grades = {"right": {"stage": 2}, "left": {"stage": 0}}
        return staff.post(f"/api/v1/visits/{next(unread).visit}/readings/", json=grades)

    report("POST grades", on_the_page)
    report("POST readings/", by_the_api)


def time_reading_room(reader: httpx.Client, referred: Waiting) -> None:
    report_pages(reader, "/queue/", "/queue/?priority=3&page=100", "/queue/?turn=adjudication", "/queue/tests/")
    report("POST /queue/next/", partial(post, reader, "/queue/next/"))
    case = f"/cases/{referred.visit}/"
    report_pages(reader, "/queue/recent/", case, f"{case}amend/", f"/images/{referred.capture}/")


def time_records(administrator: httpx.Client, referred: Waiting) -> None:
    step = f"/referrals/{referred.person}/"
    person = f"/people/{referred.person}/"
    report_pages(administrator, step, person, "/people/", "/campaigns/", "/status/", "/readyz")
    report_pages(administrator, *(f"/campaigns/{referred.campaign}/{tab}" for tab in CAMPAIGN_TABS))
    code = referred.person.replace("-", "")[:10]
    report_pages(administrator, "/audit/", "/audit/?action=key.rotated", f"/audit/?subject={code}")
    forms: list[tuple[str, dict[str, str]]] = [
        ("/people/", {"text": "waiting"}),
        (step, {"what": "note", "note": "Rang twice"}),
        (f"{step}letter/", {"to": "patient"}),
        (f"{step}letter/", {"to": "hospital"}),
        (f"/cases/{referred.visit}/fhir/", {}),
        (f"/cases/{referred.visit}/dicom/", {}),
        (f"{person}copy/", {}),
    ]
    for path, form in forms:
        report(f"POST {path} {form}", partial(post, administrator, path, **form), ROUNDS // 2)


def time_searches(user: httpx.Client, path: str = "/people/") -> None:
    def look_for(text: str) -> httpx.Response:
        answer = post(user, path, text=text)
        return user.get(answer.headers["Location"]) if answer.is_redirect else answer

    for text in SEARCHES:
        report(f"{path} {text}", partial(look_for, text))


def time_reports(administrator: httpx.Client, campaign: str) -> None:
    tab = f"/campaigns/{campaign}/report/"
    print(f"The first report after a snapshot: {seconds(partial(administrator.get, tab)):.2f} s", flush=True)
    views = ("", "?sex=1&age=4", "full/", "coverage/?answer=yes", "results/?answer=yes&page=200", "lost/")
    report_pages(administrator, *(tab + view for view in views), f"/campaigns/{campaign}/planner/?hours=900&places=900")
    report("POST report/", partial(post, administrator, tab), ROUNDS // 2)


def time_hospital(hospital: httpx.Client, doctor: httpx.Client, referred: Waiting) -> None:
    tabs = re.findall(r'href="(\?tab=[\w-]+)', hospital.get("/referrals/").text)
    report_pages(hospital, *(f"/referrals/{tab}" for tab in tabs))
    time_searches(hospital, "/find/")
    report_pages(hospital, f"/r/{referred.person}/", f"/referrals/images/{referred.capture}/")
    scores = f"/campaigns/{referred.campaign}/hospital-findings/"
    report_pages(doctor, scores, f"{scores}?scored=final&cases=all", "/queue/hospital-findings/")


def time_staff_calls(staff: httpx.Client, referred: Waiting) -> None:
    report("POST people/search/", partial(staff.post, "/api/v1/people/search/", json={"text": "waiting"}))
    lists = ("next-steps/", "next-steps/?list=recalls&page=100", "calls/", "failsafe/", "days/", "queue/")
    report_pages(staff, *(f"/api/v1/{path}" for path in (*lists, f"people/{referred.person}/care/")))


def time_fhir(staff: httpx.Client, referred: Waiting) -> None:
    """Times searches for one patient, and pages of everyone's records from the start, the middle and the end."""
    middle = (datetime.now(UTC) - timedelta(days=180)).date()
    searches = ["Patient?identifier=H-0004242", "Patient?name=Mohamed", "Patient?name=Mensah&birthdate=1961"]
    for kind in ("Patient", "DiagnosticReport", "Observation", "ServiceRequest"):
        searches += [f"{kind}?_lastUpdated=gt{since}" for since in (2000, middle, 2900)]
        following = staff.get(f"/fhir/{kind}?_lastUpdated=gt{middle}&_count=100").json()["link"][-1]["url"]
        searches.append(following.partition("/fhir/")[2])
        if kind != "Patient":
            searches.append(f"{kind}?patient={referred.person}")
    searches += [f"DiagnosticReport?{each}" for each in ("status=amended", f"date={middle}", "_sort=-date")]
    searches += [
        "DiagnosticReport?_include=DiagnosticReport:result",
        "Patient?gender=other",
        f"Binary/{referred.visit}",
    ]
    report_pages(staff, *(f"/fhir/{each}" for each in searches))


def time_phone_calls(system: Any, waiting: list[Waiting]) -> None:  # noqa: ANN401
    phone = with_token(system, "device_token")
    paths = ["device/", "participants/expected/", "schema/?format=json"]
    paths += [f"visits/{waiting[0].visit}/", f"captures/{waiting[0].capture}/", "worklist/?names=true"]
    report_pages(phone, *(f"/api/v1/{path}" for path in paths))
    questions = {
        "visit-states/": {"ids": [each.visit for each in waiting]},
        "capture-states/": {"ids": [each.capture for each in waiting]},
        "participants/search/": {"reference": "waiting"},
    }
    for path, question in questions.items():
        report(f"POST {path}", partial(phone.post, f"/api/v1/{path}", json=question))
    with closing(Client(system.url, system.demo["device_token"])) as sender:
        photograph = images.encode(images.retina(1600))
        print("Sending a visit:", spread([seconds(partial(send_visit, sender, photograph)) for _ in range(ROUNDS)]))
        claims = [Claim(f"{at}.jpg", datetime.now(UTC), f"F-{at}", bulk=True) for at in range(ROUNDS)]
        sends = [partial(sender.send_file, uuid4(), each, photograph + each.name.encode()) for each in claims]
        print("Sending a camera's file:", spread(list(map(seconds, sends))))


def time_roster(administrator: httpx.Client, path: str) -> None:
    """Times a roster that is small enough to be imported within the request. `benchmarks.register` times large ones."""
    files = {"file": roster(range(100)).encode()}
    form = {"csrfmiddlewaretoken": administrator.cookies["csrftoken"]}
    upload = partial(administrator.post, path, data=form, files=files)
    report("POST a roster of 100", upload)
    print(f"Importing it: {seconds(partial(post, administrator, upload().headers['Location'])):.2f} s")


def time_next_case(system: Any, reader: httpx.Client) -> None:  # noqa: ANN401
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**chromium()).new_page(viewport={"width": 1600, "height": 900})
        taken = []
        page.context.add_cookies(
            [{"name": name, "value": value, "url": system.url} for name, value in reader.cookies.items()]
        )
        page.goto(f"{system.url}/queue/?priority=3")
        page.get_by_role("button", name="Next case").click()
        for _ in range(CASES):
            expect(page.locator(".viewer.shown")).to_have_count(4, timeout=30_000)
            page.wait_for_timeout(500)
            taken.append(page.evaluate(SAVE_AND_TIME))
    print("From saving to the next case on screen:", spread(taken))


def time_large_import(system: Any, people: int) -> None:  # noqa: ANN401
    """Imports into a copy of the database, so that a programme that is kept stays the size that it was."""
    system.kill("web")
    del watched[1:]
    drop = "DROP DATABASE IF EXISTS copy"
    administer(system.postgres, drop, f"CREATE DATABASE copy TEMPLATE {system.database} STRATEGY FILE_COPY")
    numbers = range(people + 1, people + 1 + ROWS_A_FILE)
    time_import(system.data, numbers, system.env | {"DATABASE_URL": f"{system.postgres}/copy"})
    administer(system.postgres, drop)


def take_snapshots(system: Any) -> None:  # noqa: ANN401
    """Has `beat` make the reports' snapshots, unless an earlier run left them."""
    if system.query(LAST_SNAPSHOT):
        return
    system.spawn("beat", "beat")
    taken = seconds(lambda: eventually(lambda: system.query(LAST_SNAPSHOT), 3600))
    beat = system.processes["beat"].pid
    computed = sum(psutil.Process(beat).cpu_times()[:2])
    print(f"First snapshots: {taken:.0f} s, {computed:.0f} s of processor time, {peak_megabytes(beat)} MB", flush=True)
    system.kill("beat")


def main(visits: int, folder: Path, parts: Sequence[str]) -> None:
    with large_programme(visits, folder) as system:
        take_snapshots(system)
        reader = signed_in(system, "ophthalmologist")
        administrator = signed_in(system, "administrator")
        staff = with_token(system, "staff_token")
        waiting = waiting_visits(system)
        referred = waiting[0]
        time_grading(reader, staff, waiting)
        timings = {
            "reading": partial(time_reading_room, reader, referred),
            "browser": partial(time_next_case, system, reader),
            "lists": partial(time_lists, system, administrator),
            "search": partial(time_searches, administrator),
            "records": partial(time_records, administrator, referred),
            "reports": partial(time_reports, administrator, referred.campaign),
            "hospital": partial(time_hospital, signed_in(system, "hospital_staff"), reader, referred),
            "staff": partial(time_staff_calls, staff, referred),
            "fhir": partial(time_fhir, staff, referred),
            "phone": partial(time_phone_calls, system, waiting),
            "roster": partial(time_roster, administrator, f"/campaigns/{referred.campaign}/import/"),
            "letters": partial(time_letters, system, administrator),
        }
        for part, time_it in timings.items():
            if part in parts:
                time_it()
        server = psutil.Process(system.processes["web"].pid)
        print(
            f"The largest web process: {max(peak_megabytes(each.pid) for each in server.children(recursive=True))} MB"
        )
        if "import" in parts:
            time_large_import(system, visits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visits", type=int, help="10,000 or more")
    parser.add_argument("--keep", type=Path, help="a folder in which the programme is made once, and used again")
    parser.add_argument("--only", nargs="+", default=PARTS, choices=PARTS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(given.visits, given.keep or Path(temporary), given.only)
