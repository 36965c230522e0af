import base64
import contextlib
import json
import re

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import images, pages
from tests.capture import inside
from tests.deployment import Deployment
from tests.pages import as_file
from tests.services import chromium


def eye(size):
    return as_file(images.encode(images.retina(size)))


def one_eyed_visit(phone, name, size):
    code = pages.register(phone, name)
    pages.photograph(phone, "left", eye(size))
    pages.excuse(phone, "right")
    pages.finish(phone)
    return code


def test_sealed_work_survives_a_killed_browser_an_update_and_a_new_key(playwright, tmp_path):
    def launch(**options):
        return playwright.chromium.launch_persistent_context(
            tmp_path / "profile", **chromium(), **pages.PHONE, **options
        )

    with Deployment(tmp_path) as system:
        phone = pages.open_phone(launch().new_page(), system.start())
        system.kill()
        code = one_eyed_visit(phone, images.NAME, 500)
        expect(phone.get_by_text("No connection. Visits to send: 1, waiting for up to 1 minute")).to_be_visible()

        stored = inside.storage(phone)
        opaque = [
            *(each["envelope"] for each in stored["outbox"]),
            *(each["content"] for each in stored["boxes"] + stored["visits"]),
        ]
        everything = json.dumps(stored).encode() + b"".join(map(base64.b64decode, opaque))
        assert not any(
            text in everything for text in (b"Abena", b"555 0147", b"JFIF", b"okulo_", b"triage", code.encode())
        )
        assert not any(url.startswith("blob:") or "captures" in url for url in stored["cached"])
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if f"--user-data-dir={tmp_path / 'profile'}" in " ".join(process.cmdline()):
                    process.kill()

        with launch() as context:
            phone = context.new_page()
            phone.goto(f"{system.url}/capture/")
            pages.unlock(phone)
            expect(phone.get_by_role("link", name=code)).to_contain_text("Saved on this phone")
            system.run("rotate-key")
            context.route("**/api/**", lambda route: route.abort())
            system.start()
            # A worker at a new address is installed and activated just as a new version is.
            phone.evaluate(
                """async () => { await caches.open("okulo-shell-old");
                const changed = new Promise((resolve) => { navigator.serviceWorker.oncontrollerchange = resolve; });
                await navigator.serviceWorker.register("/capture/service-worker.js?next"); await changed; }"""
            )
            phone.reload()
            pages.unlock(phone)
            expect(phone.get_by_text("Ready to check")).to_be_visible()
            assert "okulo-shell-old" not in phone.evaluate("caches.keys()")
            context.unroute("**/api/**")
            phone.get_by_role("button", name="Sync now").click()
            expect(phone.get_by_text("Everything is sent")).to_be_visible()
        assert system.count("""screening_visit WHERE finished AND absent_eyes = '["right"]'""") == 1
        assert system.count("screening_capture") == 2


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


def test_a_visit_that_the_server_fails_on_is_kept_and_holds_up_no_other(phone):
    phone.context.set_offline(True)
    codes = [one_eyed_visit(phone, name, size) for name, size in (("First", 503), ("Second", 504))]
    stuck = inside.storage(phone)["outbox"][-2]["path"]
    phone.context.route(f"**/{stuck}", lambda route: route.fulfill(status=500, body="<html>"))
    phone.get_by_role("link", name="All visits").click()
    phone.context.set_offline(False)
    expect(phone.get_by_role("link", name=codes[0])).to_contain_text("Sent, waiting")
    expect(phone.get_by_role("link", name=codes[1])).to_contain_text(re.compile("Kept on this phone.*error 500"))
    phone.context.unroute(f"**/{stuck}")
    phone.get_by_role("button", name="Sync now").click()
    expect(phone.get_by_role("link", name=codes[1])).to_contain_text("Sent, waiting")


def test_a_full_phone_warns_and_never_says_saved(open_page, embedded):
    phone = open_page(**pages.PHONE)
    phone.context.new_cdp_session(phone).send(
        "Storage.overrideQuotaForOrigin", {"origin": embedded.url, "quotaSize": 1_500_000}
    )
    pages.open_phone(phone, embedded, with_models=False)
    expect(phone.get_by_text("This phone is nearly full")).to_be_visible()
    pages.register(phone, "Full phone")
    pages.choose(phone, "left", as_file(images.dicom(Image.effect_noise((1200, 1200), 60).convert("RGB"))))
    pages.keep(phone)
    expect(phone.get_by_role("dialog")).to_contain_text("Not saved")
    phone.get_by_role("button", name="Discard").click()
    expect(pages.eye_card(phone, "left")).not_to_contain_text("server will check")


def test_a_readers_request_for_a_retake_comes_back_and_is_answered(phone, embedded, open_page):
    code = one_eyed_visit(phone, "Retake", 505)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    reader = pages.sign_in(open_page(), embedded, "ophthalmologist")
    reader.get_by_role("link", name=code).click()
    pages.wait_for_images(reader)
    for key in ("u", "Enter"):
        reader.keyboard.press(key)
    expect(reader.get_by_role("status")).to_contain_text("Retake")
    phone.get_by_role("button", name="Sync now").click()
    expect(phone.get_by_role("link", name=code)).to_contain_text(re.compile("Retake.*555.*Left eye: .* not clear"))
    phone.get_by_text("Photograph again by").click()
    pages.photograph(phone, "left", as_file(images.encode(images.retina().point(lambda value: value // 16))))
    expect(pages.eye_card(phone, "left")).to_contain_text("too dark")
    expect(phone.get_by_text("Photograph again by")).to_be_visible()
    pages.photograph(phone, "left", eye(506))
    expect(phone.get_by_text("Sent, waiting for the eye doctor")).to_be_visible()
    assert embedded.count("screening_capture WHERE field = 'disc'") == 0


@pytest.mark.parametrize("how", ["revoked", "ten wrong PINs"])
def test_a_phone_that_is_shut_out_keeps_its_work_until_it_is_enrolled_again(phone, embedded, open_page, how):
    before = embedded.count("screening_capture")
    phone.context.set_offline(True)
    one_eyed_visit(phone, how, 510)
    administrator = pages.open_tab(pages.sign_in(open_page(), embedded, "administrator"), "Team")
    if how == "revoked":
        pages.click_and_confirm(administrator.get_by_role("button", name="Revoke").first)
        expect(administrator.get_by_role("alert")).to_contain_text("can no longer")
    else:
        phone.reload()
        for left in reversed(range(10)):
            pages.unlock(phone, "000001")
            expect(phone.get_by_role("alert")).to_contain_text(f"Tries left: {left}")
        assert inside.storage(phone)["boxes"] == []
    phone.context.set_offline(False)
    expect(phone.get_by_text("Unsent work is safe here")).to_be_visible()
    phone.goto(pages.enrolment_link(administrator))
    phone.get_by_role("button", name="Enrol").click()
    if how != "revoked":
        pages.choose_pin(phone)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    assert embedded.count("screening_capture") == before + 1
