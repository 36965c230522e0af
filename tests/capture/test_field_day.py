"""A screening day on the phone: knowing its people, putting mistakes right, and sending them home with a slip."""

import json
import re
from datetime import UTC, datetime, timedelta

import cv2
import httpx
import pytest
from PIL import ImageOps
from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings
from tests.capture import inside
from tests.capture.screening_day import book_today

AMINA = {
    "name": "Sample Aminata Diallo",
    "reference": "H-0042",
    "year_of_birth": 1961,
    "sex": "female",
    "village": "Hilltop",
    "phone": "+233205550101",
    "language": "fr",
}
KOFI = {"name": "Sample Kofi Boateng", "phone": "+233205550102"}
SMALL_PHONE = pages.PHONE | {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def codes(embedded):
    return book_today(embedded, [AMINA, KOFI])


@pytest.fixture
def phone(open_page, embedded):
    return open_page(**SMALL_PHONE)


def left_eye(size):
    return pages.as_file(images.encode(images.retina(size)))


def right_eye(size):
    return pages.as_file(images.encode(ImageOps.mirror(images.retina(size))))


def as_doctor(deployment, path, **body):
    headers = {"Authorization": f"Bearer {deployment.demo['staff_token']}"}
    return httpx.post(f"{deployment.url}/api/v1/{path}", json=body, headers=headers).raise_for_status().json()


def people_called(deployment, text):
    return as_doctor(deployment, "people/search/", text=text)["results"]


def search(phone, text):
    phone.get_by_label("Search the list").fill(text)


def restart_offline(phone):
    phone.context.set_offline(True)
    phone.reload()
    pages.unlock(phone)
    expect(phone.get_by_role("heading", name="Enter your PIN")).to_have_count(0)


def test_with_only_a_pin_names_are_fetched_and_never_stored(phone, embedded, codes):
    pages.open_phone(phone, embedded, with_models=False)
    phone.get_by_role("link", name="New visit").click()
    search(phone, "diallo amin")
    expect(phone.get_by_role("button", name=AMINA["name"])).to_contain_text("Hilltop")
    stolen = inside.opened_with_pin(phone)
    assert (codes[0].encode() in stolen, b"Diallo" in stolen, inside.private_names(phone)) == (True, False, [])

    restart_offline(phone)
    phone.get_by_label("Full name").fill(AMINA["name"])
    phone.get_by_role("button", name="Find them").click()
    expect(phone.get_by_text("couldn't ask the server")).to_be_visible()
    expect(phone.get_by_text("Nobody was found")).to_have_count(0)

    phone.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=6))
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    pages.unlock(phone)
    expect(phone.get_by_label("Full name")).to_have_value(AMINA["name"])


def test_under_a_passphrase_a_listed_person_is_found_offline_and_goes_home_with_a_slip(phone, embedded, codes):
    pages.open_phone(phone, embedded)
    passphrase = pages.protect_names(phone)
    restart_offline(phone)
    phone.get_by_role("link", name="New visit").click()
    search(phone, "h 0042")
    expect(phone.get_by_text("Nobody on this phone matches")).to_be_visible()
    phone.get_by_label("Passphrase").fill(passphrase.upper())
    phone.get_by_role("button", name="Show names").click()
    phone.get_by_role("button", name=AMINA["name"]).click()
    expect(phone.get_by_role("region", name="Returning")).to_contain_text("First screening by")
    phone.get_by_label("Phone number").fill("+233 20 555 0199")
    phone.get_by_label("Years with diabetes").fill("١٢")
    phone.get_by_label("Symptoms").select_option("sudden_loss")
    assert pages.start_visit(phone) == codes[0]
    pages.photograph(phone, "right", right_eye(500))
    expect(phone.get_by_text("Still needed: Left eye")).to_be_visible()
    pages.photograph(phone, "left", left_eye(500))
    expect(pages.eye_card(phone, "left").get_by_role("img")).to_be_visible()
    phone.get_by_role("button", name="Cancel visit").scroll_into_view_if_needed()
    expect(phone.get_by_text("may threaten sight")).to_be_in_viewport(ratio=1)
    stolen = inside.opened_with_pin(phone)
    assert not any(secret in stolen for secret in (b"Diallo", b"555 0199", b"5550101", b"Exif\0", b"JFIF\0"))

    pages.finish(phone)
    assert not serious_findings(phone)
    phone.get_by_role("link", name="Slip").click()
    slip = phone.get_by_role("article")
    expect(slip).to_contain_text(AMINA["name"])
    expect(slip).to_contain_text("provisoire")
    with phone.expect_download() as shared:
        phone.get_by_role("button", name="Share").click()
    address = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.imread(shared.value.path()))[0]
    assert address == f"{embedded.url}/r/{people_called(embedded, 'Diallo')[0]['id']}/"

    phone.goto(f"{embedded.url}/capture/#new")
    phone.get_by_role("button", name="Scan a QR code").click()
    with phone.expect_file_chooser() as chooser:
        phone.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(shared.value.path())
    expect(phone.get_by_role("region", name="Returning")).to_contain_text(AMINA["name"])

    phone.get_by_role("link", name="All visits").click()
    phone.context.set_offline(False)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    [person] = people_called(embedded, "020 555 0199")
    assert (person["code"], person["next_step"]["kind"]) == (codes[0], "urgent")
    [[context]] = embedded.query("SELECT context FROM screening_visit WHERE context LIKE '%sudden%'")
    assert json.loads(context)["diabetes_years"] == 12

    phone.context.set_offline(True)
    assert inside.private_names(phone)
    phone.clock.set_system_time(datetime.now(UTC) + timedelta(hours=73))
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    pages.unlock(phone)
    expect(phone.get_by_role("link", name=codes[0])).to_contain_text("URGENT")
    assert inside.private_names(phone) == []


def test_the_screen_lock_opens_names_only_for_its_owner(phone, embedded, codes):
    authenticator = phone.context.new_cdp_session(phone)
    authenticator.send("WebAuthn.enable")
    abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified", "hasPrf"), True)
    added = authenticator.send(
        "WebAuthn.addVirtualAuthenticator", {"options": {"protocol": "ctap2", "transport": "internal", **abilities}}
    )
    phone.goto(f"http://localhost:{embedded.port}/capture/")
    pages.enter_password(phone, embedded.demo["accounts"]["field_worker"])
    pages.choose_pin(phone)
    phone.get_by_role("link", name="People on your list").click()
    expect(phone.get_by_text(KOFI["name"])).to_be_visible()
    phone.get_by_role("link", name="Protect them").click()
    phone.get_by_role("button", name="Use the screen lock").click()
    phone.get_by_role("link", name="People on your list").click()
    phone.evaluate("navigator.serviceWorker.ready.then(() => true)")

    restart_offline(phone)
    expect(phone.get_by_role("link", name=codes[1])).not_to_contain_text("Kofi")
    phone.get_by_role("button", name="Show names").click()
    expect(phone.get_by_role("link", name=codes[1])).to_contain_text(KOFI["name"])

    restart_offline(phone)
    authenticator.send("WebAuthn.setUserVerified", added | {"isUserVerified": False})
    phone.get_by_role("button", name="Show names").click()
    expect(phone.get_by_role("alert")).to_contain_text("not confirmed")
    expect(phone.get_by_text("Kofi")).to_have_count(0)


def test_mistakes_are_put_right_before_and_after_sending_and_outlast_a_forgotten_pin(phone, embedded):
    def open_photograph(eye):
        pages.eye_card(phone, eye).get_by_role("button", name="Move or remove").last.click()

    def eyes_of(name):
        [[visit]] = [person["visits"] for person in people_called(embedded, name)]
        rows = embedded.query(f"SELECT eye FROM screening_capture WHERE visit_id = '{visit['id'].replace('-', '')}'")
        return sorted(eye for (eye,) in rows)

    pages.open_phone(phone, embedded)
    pages.register(phone, "Sample Accident", "0205550111")
    pages.click_and_confirm(phone.get_by_role("button", name="Cancel visit"))
    first = pages.register(phone, "Sample Mistypd", "0205550112")
    pages.photograph(phone, "right", left_eye(510))
    pages.photograph(phone, "right", right_eye(511))
    phone.get_by_role("link", name="All visits").click()
    expect(phone.get_by_text("Everything is sent")).to_be_visible()

    phone.context.set_offline(True)
    second = pages.register(phone, "Sample Neighbour", "0205550113")
    pages.photograph(phone, "left", left_eye(512))
    open_photograph("left")
    pages.click_and_confirm(phone.get_by_role("button", name="Remove", exact=True))
    phone.get_by_role("link", name="All visits").click()
    phone.get_by_role("link", name=first).click()
    open_photograph("right")
    phone.get_by_role("button", name="Move to another person").click()
    phone.get_by_role("button", name=second).click()
    expect(phone.get_by_role("dialog")).to_have_count(0)
    open_photograph("right")
    phone.get_by_role("button", name="Move to: Left eye").click()
    phone.get_by_role("link", name="Edit details").click()
    phone.get_by_label("Full name").fill("Sample Yeboah")
    phone.get_by_label("Acuity, left").select_option("6/36")
    phone.get_by_role("button", name="Save").click()
    expect(phone.get_by_text("Provisional: possible signs")).to_be_visible()

    phone.reload()
    pages.click_and_confirm(phone.get_by_role("button", name="I forgot my PIN"))
    expect(phone.get_by_text("Unsent work is safe here")).to_be_visible()
    phone.context.set_offline(False)
    pages.enter_password(phone, embedded.demo["accounts"]["field_worker"])
    pages.choose_pin(phone)
    expect(phone.get_by_role("link", name="Sample Yeboah")).to_contain_text("Not finished")
    assert (eyes_of("Yeboah"), eyes_of("Neighbour"), people_called(embedded, "Accident")) == (["left"], ["right"], [])
    for action in ("capture.moved", "capture.deleted", "visit.corrected", "visit.deleted"):
        assert embedded.count(f"audit_event WHERE action = '{action}'") > 0, action

    phone.get_by_role("link", name=second).click()
    pages.excuse(phone, "left", "The person declined")
    pages.photograph(phone, "left", left_eye(513))
    pages.finish(phone)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    assert embedded.count("screening_visit WHERE skipped_eyes LIKE '%declined%'") == 0


def test_a_visit_under_the_wrong_person_goes_to_one_whose_code_the_phone_never_knew(phone, embedded, codes, open_page):
    pages.open_phone(phone, embedded, with_models=False)
    expect(phone.get_by_text(re.compile("People on your list: [1-9]"))).to_be_visible()
    phone.context.set_offline(True)
    elsewhere = pages.open_phone(open_page(**SMALL_PHONE), embedded, with_models=False)
    code = pages.register(elsewhere, "Sample Traveller", "0205550121")
    elsewhere.get_by_role("link", name="All visits").click()
    expect(elsewhere.get_by_text("Everything is sent")).to_be_visible()

    phone.get_by_role("link", name="New visit").click()
    phone.get_by_label("Their code").fill(codes[1])
    pages.start_visit(phone)
    pages.photograph(phone, "left", left_eye(520))
    phone.get_by_role("link", name="Edit details").click()
    phone.get_by_role("button", name="This is the wrong person").click()
    phone.get_by_label("Their code").fill(code)
    phone.get_by_label("Full name").fill("Sample Traveller")
    pages.start_visit(phone)
    expect(pages.eye_card(phone, "left").get_by_role("img")).to_be_visible()
    phone.context.set_offline(False)
    expect(phone.get_by_role("heading", name=code)).to_be_visible()
    assert [len(each["visits"]) for each in people_called(embedded, "Traveller")] == [2]
    assert [each["visits"] for each in people_called(embedded, "Boateng")] == [[]]


def test_no_way_of_enrolling_or_being_shut_out_is_a_dead_end(phone, embedded, open_page):
    administrator = pages.sign_in(open_page(), embedded, "administrator")
    link = pages.enrolment_link(administrator)
    iphone = open_page(**SMALL_PHONE, user_agent="Mozilla/5.0 (iPhone; CPU iPhone OS 26_0 like Mac OS X)")
    iphone.goto(link)
    expect(iphone.get_by_text("Install first")).to_be_visible()

    phone.goto(f"{embedded.url}/capture/")
    phone.get_by_label("Enrolment code").fill(iphone.locator(".code").inner_text().lower())
    phone.get_by_role("button", name="Enrol").click()
    expect(phone.get_by_role("heading", name="Choose a PIN")).to_be_visible()
    phone.reload()
    pages.choose_pin(phone)
    expect(phone.get_by_role("link", name="New visit")).to_be_visible()
    phone.goto(link)
    phone.get_by_role("button", name="Enrol").click()
    expect(phone.get_by_role("alert")).to_contain_text("used already")

    worker = embedded.demo["accounts"]["field_worker"]["username"]
    for is_active, shown in ((0, "Your account is disabled"), (1, "Everything is sent")):
        embedded.query(f"UPDATE accounts_user SET is_active = {is_active} WHERE username = '{worker}'")
        phone.get_by_role("button", name="Sync now").click()
        expect(phone.get_by_text(shown)).to_be_visible()

    phone.get_by_role("link", name="Settings").click()
    with phone.expect_event("dialog") as asked:
        phone.once("dialog", lambda dialog: dialog.dismiss())
        phone.get_by_role("button", name="Sign out").click()
    assert asked.value.message.startswith("Sign out?")
    pages.click_and_confirm(phone.get_by_role("button", name="Sign out"))
    expect(phone.get_by_role("heading", name="Enrol this phone")).to_be_visible()
    assert inside.storage(phone)["boxes"] == []
