import io
import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from PIL import Image
from playwright.sync_api import expect

from okulo.vault import envelope
from tests import images, pages
from tests.deployment import Deployment
from tests.pages import as_file

READ_STORAGE = """async () => {
  const settled = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const database = await settled(indexedDB.open("okulo"));
  const stores = {};
  for (const name of database.objectStoreNames) {
    stores[name] = await settled(database.transaction(name).objectStore(name).getAll());
  }
  database.close();
  return JSON.stringify(stores, (_, value) => (value instanceof Uint8Array ? Array.from(value) : value));
}"""


@pytest.fixture
def phone(open_page, embedded):
    return pages.open_phone(open_page, embedded)


def eye(size):
    return as_file(images.encode(images.retina(size)))


def test_offline_work_is_stripped_sealed_survives_a_reload_and_is_sent_later(phone, embedded):
    phone.evaluate("navigator.serviceWorker.ready.then(() => true)")
    phone.context.set_offline(True)
    before = embedded.count("screening_capture")
    pages.register(phone, images.NAME)
    for orientation in range(1, 9):
        pages.photograph(phone, "left", as_file(images.with_metadata(images.retina(400), orientation)))
    pages.eye_card(phone, "right").get_by_role("button", name="This eye is absent").click()
    expect(phone.get_by_text("Recorded as absent")).to_be_visible()
    pages.finish(phone)
    phone.reload()
    expect(phone.get_by_text("No connection. 10 sealed items")).to_be_visible()

    stored = phone.evaluate(READ_STORAGE)
    key = load_pem_private_key(next(embedded.data.glob("keys/*.pem")).read_bytes(), None)
    parcels = json.loads(stored)["outbox"]
    assert images.NAME not in stored
    assert all(images.NAME.encode() not in bytes(parcel["envelope"]) for parcel in parcels)
    for parcel in parcels[1:-1]:
        sent = envelope.unseal(bytes(parcel["envelope"]), lambda _: key, f"capture/{parcel['id']}").partition(b"\n")[2]
        assert images.NAME.encode() not in sent
        assert not Image.open(io.BytesIO(sent)).getexif()
        assert images.difference(images.pixels(sent), images.retina(400)) < 2

    phone.context.set_offline(False)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    assert embedded.count("screening_capture") == before + 8
    assert embedded.count("""screening_visit WHERE finished AND absent_eyes = '["right"]'""") == 1


def test_lost_and_false_receipts_and_a_retake_leave_nothing_lost_or_doubled(phone, embedded):
    sent, link = [], {"up": False}

    def unreliable(route):
        if not sent:
            route.fulfill(json={"id": route.request.url.split("/")[-2], "sha256": "0", "duplicate": False})
        elif link["up"]:
            route.continue_()
        else:
            route.fetch()
            route.abort()
        sent.append(route.request.url)

    phone.context.route("**/api/v1/captures/**", unreliable)
    before = embedded.count("screening_capture")
    pages.register(phone, "Dropped link")
    for side, size in (("right", 500), ("right", 501), ("left", 502)):
        pages.photograph(phone, side, eye(size))
    pages.finish(phone)
    while len(sent) < 3:
        phone.wait_for_timeout(100)
    assert embedded.count("screening_capture") == before + 1

    link["up"] = True
    expect(phone.get_by_text("Sent, waiting for the eye doctor")).to_be_visible()
    assert embedded.count("screening_capture") == before + 3


def test_a_bad_file_gets_its_reason_on_the_spot(phone):
    pages.register(phone, "Bad files")
    for content, reason in [
        (b"", "empty"),
        (images.encode(images.retina(), "PDF"), "PDF"),
        (images.encode(images.retina())[:20_000], "cut short"),
        (b"hello", "not a readable image"),
        (images.encode(images.retina(), "PNG")[:90_000], "cut short"),
    ]:
        pages.choose(phone, "left", as_file(content))
        expect(phone.get_by_role("alert")).to_contain_text(reason, timeout=10_000)

    pages.photograph(phone, "left", as_file(images.encode(images.retina().point(lambda value: value // 16))))
    expect(pages.eye_card(phone, "left")).to_contain_text("too dark")
    expect(pages.eye_card(phone, "left").get_by_role("button", name="Retake")).to_be_visible()


def test_a_format_that_the_browser_cannot_show_is_still_sent(phone, shared_data):
    pages.register(phone, "Other formats")
    pages.photograph(phone, "left", as_file(images.dicom(images.retina())))
    pages.photograph(phone, "right", as_file((shared_data / "not-fundus" / "samplefilehub.heif").read_bytes()))
    expect(pages.eye_card(phone, "left")).to_contain_text("Good photograph")
    expect(pages.eye_card(phone, "right")).to_contain_text("No retina shows")


def test_a_full_phone_never_says_saved(open_page, embedded):
    phone = open_page(**pages.PHONE)
    quota = {"origin": embedded.url, "quotaSize": 600_000}
    phone.context.new_cdp_session(phone).send("Storage.overrideQuotaForOrigin", quota)
    pages.register(pages.sign_in(phone, embedded, "field_worker", "/capture/"), "Full phone")
    pages.choose(phone, "left", as_file(images.dicom(Image.effect_noise((900, 900), 60).convert("RGB"))))
    phone.get_by_role("button", name="Use this photograph").click()
    expect(phone.get_by_role("dialog")).to_contain_text("Not saved")
    phone.get_by_role("button", name="Discard").click()
    expect(pages.eye_card(phone, "left")).not_to_contain_text("Saved")


def test_a_revoked_phone_keeps_its_work_until_it_signs_in_again(phone, embedded, open_page):
    pages.register(phone, "Revoked")
    phone.context.set_offline(True)
    pages.photograph(phone, "left", eye(510))
    administrator = pages.sign_in(open_page(), embedded, "administrator")
    administrator.get_by_role("link", name="Demo campaign").click()
    administrator.get_by_role("button", name="Revoke").first.click()
    expect(administrator.get_by_role("alert")).to_contain_text("can no longer")
    phone.context.set_offline(False)
    expect(phone.get_by_text("Unsent work for Demo campaign is safe here")).to_be_visible()
    pages.sign_in(phone, embedded, "field_worker", "/capture/")
    expect(phone.get_by_text("Everything is sent")).to_be_visible()


@pytest.mark.parametrize("named", [False, True], ids=["an unknown address", "the configured address"])
def test_plain_http_on_a_network_explains_itself_and_offers_no_form(open_page, tmp_path, named):
    with Deployment(tmp_path) as system:
        url = f"http://clinic.test:{system.port}"
        system.env["OKULO_URL"] = url if named else ""
        system.start()
        page = open_page()
        page.goto(f"{url}/capture/")
        expect(page.get_by_text("Ask your administrator for the https:// address")).to_be_visible()
        assert page.locator("input").count() == 0
