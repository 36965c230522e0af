"""Times every page and list call on PostgreSQL, and the step from one case to the next in Chromium.

Usage: python -m benchmarks.pages VISITS
"""

import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from playwright.sync_api import expect, sync_playwright

from benchmarks.large_programme import fill
from benchmarks.serving import send_visit
from benchmarks.timing import post, seconds, signed_in, spread
from okulo.api.client import Client
from okulo.common.file_uploads import CameraFile, plan_upload
from tests import images
from tests.deployment import Deployment
from tests.services import chromium, eventually, free_port, run_postgres

ROUNDS = 30
CASES = 30
CAMPAIGN_TABS = ("", "settings/", "places/", "team/", "import/", "readers/", "model/", "export/")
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


def report(name: str, call: Callable[[], httpx.Response], rounds: int = ROUNDS) -> None:
    if (first := call()).is_error:
        first.raise_for_status()
    print(re.sub(r"[0-9a-f-]{36}", "ID", name), spread([seconds(call) for _ in range(rounds)]), flush=True)


def time_pages(system: Any, reader: httpx.Client, administrator: httpx.Client) -> None:  # noqa: ANN401
    """On one visit with two 1,600 px photographs, which is first graded and referred."""
    waiting = system.query(
        "SELECT v.campaign_id, v.id, person_id, c.id, revision FROM screening_visit v"
        " JOIN screening_capture c ON c.visit_id = v.id WHERE unread AND priority = 1 AND eye = 'left' LIMIT 200"
    )
    unread = iter(waiting)

    def grade() -> httpx.Response:
        _, visit, _, _, revision = next(unread)
        return post(reader, f"/cases/{visit}/", revision=revision, **{"right-stage": 2, "left-stage": 0})

    report("POST grades", grade)
    campaign, visit, person, capture, _ = waiting[0]
    [[follow_up]] = system.query(f"SELECT id FROM referrals_followup WHERE visit_id = '{visit}'")  # noqa: S608
    phone = httpx.Client(
        base_url=f"{system.url}/api/v1/", headers={"Authorization": f"Bearer {system.demo['device_token']}"}
    )
    failsafe_tabs = re.findall(r'href="(\?tab=[\w-]+)"', administrator.get("/failsafe/").text)
    pages = {
        reader: [
            *("/queue/", "/queue/?priority=3&page=100", "/queue/?turn=adjudication", "/queue/tests/"),
            *(f"/cases/{visit}/", f"/cases/{visit}/amend/", f"/images/{capture}/"),
        ],
        administrator: [
            *(f"/referrals/?{query}" for query in ("", "mine", "page=200", "tab=urgent", "tab=recalls", "tab=closed")),
            *(f"/failsafe/{tab}" for tab in failsafe_tabs),
            *(f"/referrals/{follow_up}/", "/people/", f"/people/{person}/", "/campaigns/", "/status/", "/readyz"),
            *(f"/campaigns/{campaign}/{tab}" for tab in CAMPAIGN_TABS),
            *("/audit/", "/audit/?action=key.rotated", f"/audit/?subject={person.replace('-', '')[:10]}"),
        ],
        phone: ["device/", "participants/expected/", f"visits/{visit}/", f"captures/{capture}/", "schema/?format=json"],
    }
    for client, paths in pages.items():
        for path in paths:
            report(path, partial(client.get, path))
    for path, form in [
        ("/people/", {"text": "waiting"}),
        (f"/referrals/{follow_up}/", {"what": "note", "note": "Rang twice"}),
        *((f"/referrals/{follow_up}/letter/", {"to": to}) for to in ("patient", "hospital")),
        *((path, {}) for path in (f"/cases/{visit}/fhir/", f"/cases/{visit}/dicom/", f"/people/{person}/copy/")),
    ]:
        report(f"POST {path} {form}", partial(post, administrator, path, **form), ROUNDS // 2)
    report("POST visit-states/", partial(phone.post, "visit-states/", json={"ids": [row[1] for row in waiting]}))
    report("POST capture-states/", partial(phone.post, "capture-states/", json={"ids": [row[3] for row in waiting]}))
    report("POST participants/search/", partial(phone.post, "participants/search/", json={"reference": "waiting"}))
    with closing(Client(system.url, system.demo["device_token"])) as sender:
        photograph = images.encode(images.retina(1600))
        print("Sending a visit:", spread([seconds(partial(send_visit, sender, photograph)) for _ in range(ROUNDS)]))
        files = [CameraFile(f"{at}.jpg", photograph + bytes([at]), datetime.now(UTC)) for at in range(ROUNDS)]
        sends = [partial(sender.add_file, plan_upload(each, sender.campaign), bulk=True) for each in files]
        print("Sending a camera's file:", spread(list(map(seconds, sends))))
    time_roster(administrator, f"/campaigns/{campaign}/import/")


def time_roster(administrator: httpx.Client, path: str) -> None:
    for count in (100, 50_000):
        rows = "".join(f"Person {count} {number},020{number:07},1961-03-25\n" for number in range(count))
        files, token = {"file": f"Name,Phone,Date of birth\n{rows}".encode()}, administrator.cookies["csrftoken"]
        draft = administrator.post(path, data={"csrfmiddlewaretoken": token}, files=files).headers["Location"]
        preview = seconds(partial(administrator.get, draft))
        print(
            f"A roster of {count}: preview {preview:.2f} s, import {seconds(partial(post, administrator, draft)):.2f} s"
        )


def time_next_case(system: Any, reader: httpx.Client) -> None:  # noqa: ANN401
    with sync_playwright() as playwright:
        page, taken = playwright.chromium.launch(**chromium()).new_page(viewport={"width": 1600, "height": 900}), []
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


def main(visits: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        run_postgres(free_port(), "-c shared_buffers=1GB") as url,
        Deployment(Path(folder), url) as system,
    ):
        system.env["OKULO_IDLE_MINUTES"] = "60"
        reader, administrator = signed_in(system.start(), "ophthalmologist"), signed_in(system, "administrator")
        system.kill("beat")
        fill(system, reader, visits, all_images=False)
        system.spawn("beat", "beat")
        taken = seconds(lambda: eventually(lambda: system.count("reporting_snapshot") == 3, 900))
        print(f"First snapshots: {taken:.0f} s", flush=True)
        time_pages(system, reader, administrator)
        time_next_case(system, reader)


if __name__ == "__main__":
    main(int(sys.argv[1]))
