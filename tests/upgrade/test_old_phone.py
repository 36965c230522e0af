"""Gives today's phone app the storage that the app of Okulo 0.1 left, with two visits still to send."""

import json
from uuid import UUID

import httpx
from playwright.sync_api import expect

from tests import pages
from tests.deployment import Deployment
from tests.services import eventually
from tests.upgrade.released_data import PHONE, SAID, put_data_folder

WRITE_DATABASE = """async (text) => {
  const asBytes = (_, value) => (value?.bytes ? Uint8Array.fromBase64(value.bytes) : value);
  const { version, stores } = JSON.parse(text, asBytes);
  const request = indexedDB.open("okulo", version);
  request.onupgradeneeded = () => {
    for (const [name, { options, indexes, rows }] of Object.entries(stores)) {
      const store = request.result.createObjectStore(name, options);
      for (const [index, keyPath] of indexes) store.createIndex(index, keyPath);
      for (const [key, value] of rows) store.put(value, options.keyPath ? undefined : key);
    }
  };
  await new Promise((resolve) => { request.onsuccess = resolve; });
  request.result.close();
}"""


def submit(client, path, **fields):
    return client.post(path, data=fields | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})


def test_an_old_outbox_reaches_an_upgraded_server_which_also_finishes_its_old_jobs(open_page, tmp_path):
    with Deployment(tmp_path) as system:
        put_data_folder(system)
        system.start("--workers=1")
        phone = open_page(**pages.PHONE)
        phone.goto(f"{system.url}/healthz")
        phone.evaluate(WRITE_DATABASE, json.dumps(PHONE["database"]))
        phone.goto(f"{system.url}/capture/")
        pages.unlock(phone, PHONE["pin"])
        expect(phone.get_by_text("Everything is sent")).to_be_visible()

        administrator = system.enter_context(httpx.Client(base_url=system.url))
        administrator.get("/sign-in/")
        submit(administrator, "/sign-in/", username="administrator", password=SAID["secrets"]["password"])
        for code, name in PHONE["names"].items():
            expect(phone.get_by_role("link", name=code)).to_be_visible()
            [[person_id, kind]] = system.query(
                f"SELECT person_id, kind FROM referrals_nextstep WHERE person_id LIKE '{code.replace('-', '')}%'"
            )
            assert kind == "awaiting_grade"
            assert name in submit(administrator, f"/people/{UUID(person_id)}/identity/").text

        phone.get_by_role("link", name=list(PHONE["names"])[-1]).click()
        pages.excuse(phone, "right")
        pages.finish(phone)
        expect(phone.get_by_role("heading", name="What to say")).to_be_visible()
        expect(phone.get_by_text("Everything is sent")).to_be_visible()

        eventually(lambda: system.count("analysis_job") == 0)
        assert system.count("screening_capture") == SAID["counts"]["Capture"] + 2
        assert system.count("screening_capture WHERE image = '' AND upload <> ''") == 1, (
            "only the file that is no picture"
        )
        assert system.count("analysis_result") == system.count("screening_capture")
        assert system.count("analysis_lesionmap") > SAID["counts"]["LesionMap"]
        assert system.count("analysis_trialresult") == SAID["counts"]["TrialResult"] + 1
