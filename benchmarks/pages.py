"""Times every page and list call on PostgreSQL, and the step from one case to the next in Chromium.

Usage: python -m benchmarks.pages VISITS
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from playwright.sync_api import expect, sync_playwright

from benchmarks.large_programme import fill
from benchmarks.timing import post, seconds, signed_in, spread
from tests.deployment import Deployment
from tests.services import chromium, eventually, free_port, run_postgres

ROUNDS = 40
CASES = 30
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


def time_pages(system: Any, reader: httpx.Client, administrator: httpx.Client) -> None:  # noqa: ANN401
    [[campaign, visit, person, follow_up]] = system.query(
        "SELECT v.campaign_id, v.id, v.participant_id, f.id FROM screening_visit v"
        " JOIN referrals_followup f ON f.visit_id = v.id WHERE kind = 'refer' AND outcome = '' LIMIT 1"
    )
    phone = httpx.Client(
        base_url=f"{system.url}/api/v1/", headers={"Authorization": f"Bearer {system.demo['device_token']}"}
    )
    pages = {
        reader: ["/queue/", "/queue/?priority=3&page=100", "/queue/?turn=adjudication", f"/cases/{visit}/"],
        administrator: [
            *("/referrals/", "/referrals/?tab=recalls", "/referrals/?tab=closed", f"/referrals/{follow_up}/"),
            *("/failsafe/", "/people/", f"/people/{person}/", "/campaigns/", "/status/"),
            *(f"/campaigns/{campaign}/{tab}" for tab in ("", "readers/", "model/", "team/")),
            *("/audit/", "/audit/?action=key.rotated", f"/audit/?subject={person.replace('-', '')[:10]}"),
        ],
        phone: ["device/", "participants/expected/", f"visits/{visit}/"],
    }
    for client, paths in pages.items():
        for path in paths:
            client.get(path).raise_for_status()
            print(path, spread([seconds(partial(client.get, path)) for _ in range(ROUNDS)]), flush=True)
    for path, form in {"/people/": {"text": "waiting"}, f"/referrals/{follow_up}/letter/": {"to": "hospital"}}.items():
        print("POST", path, spread([seconds(partial(post, administrator, path, **form)) for _ in range(10)]))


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
