import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests import pages
from tests.accessibility import serious_findings
from tests.images import RETINA


def test_the_app_locks_itself_and_an_easy_pin_is_refused(open_page, embedded):
    phone = open_page(**pages.PHONE)
    phone.goto(f"{embedded.url}/capture/")
    pages.enter_password(phone, embedded.demo["accounts"]["field_worker"])
    pages.choose_pin(phone, "123456")
    expect(phone.get_by_role("alert")).to_contain_text("hard to guess")
    pages.choose_pin(phone)
    code = pages.register(phone, "Locked")
    phone.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=6))
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(phone.get_by_text(code)).to_have_count(0)
    pages.unlock(phone, pages.PIN.translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")))
    expect(phone.get_by_text(code)).to_be_visible()


def test_a_visit_carries_its_site_context_and_the_reason_for_a_skipped_eye(open_page, embedded):
    administrator = pages.open_tab(pages.sign_in(open_page(), embedded, "administrator"), "Sites and cameras")
    administrator.get_by_role("link", name="Add: Sites").click()
    administrator.get_by_label("Name").fill("Market hall")
    administrator.get_by_role("button", name="Save").click()
    phone = pages.open_phone(open_page(**pages.PHONE), embedded)
    phone.get_by_role("link", name="Choose today's site").click()
    phone.get_by_label("Site").select_option(label="Market hall")
    phone.get_by_role("button", name="Save").click()

    phone.get_by_role("link", name="New visit").click()
    phone.get_by_label("Full name").fill("With context")
    phone.get_by_label("Years with diabetes").fill("0")
    for label, value in {"Type 1": "type_1", "Acuity, left": "CF", "Pregnant": "true", "Dilated": "false"}.items():
        phone.get_by_label(label).select_option(value)
    pages.start_visit(phone)
    pages.photograph(phone, "left", RETINA)
    pages.excuse(phone, "right", "The retina could not be seen")
    pages.finish(phone)
    expect(phone.get_by_text("Everything is sent")).to_be_visible()
    [row] = embedded.query("SELECT context, skipped_eyes FROM screening_visit WHERE site_id IS NOT NULL")
    context = {"diabetes": "type_1", "diabetes_years": 0, "acuity_left": "CF", "pregnant": True, "dilated": False}
    assert list(map(json.loads, row)) == [context, {"right": "no_view"}]


def test_two_offline_phones_register_one_person_who_is_merged_and_then_found(open_page, embedded):
    phones = [pages.open_phone(open_page(**pages.PHONE), embedded, with_models=False) for _ in range(2)]
    codes = []
    for phone, name in zip(phones, ("Efua Asanté", "ASANTE Efua"), strict=True):
        phone.context.set_offline(True)
        codes.append(pages.register(phone, name, "024 000 1111"))
        phone.get_by_role("link", name="All visits").click()
    for phone in phones:
        phone.context.set_offline(False)
        expect(phone.get_by_text("Everything is sent")).to_be_visible()
    administrator = pages.sign_in(open_page(), embedded, "administrator", "/people/")
    administrator.get_by_role("row", name=codes[1]).get_by_role("link", name="Compare").click()
    pages.click_and_confirm(administrator.get_by_role("button", name="Merge"))
    expect(administrator.locator("h1")).to_have_text(codes[0])

    offline, online = phones
    offline.context.set_offline(True)
    offline.get_by_role("link", name="New visit").click()
    offline.get_by_label("Their code").fill(codes[0].lower().replace("-", " "))
    expect(offline.get_by_label("Full name")).to_be_hidden()
    assert pages.start_visit(offline) == codes[0]
    online.get_by_role("link", name="New visit").click()
    online.get_by_label("Full name").fill("efua asante")
    online.get_by_label("Phone number").fill("+233240001111")
    online.get_by_role("button", name="Find them").click()
    online.get_by_role("button", name=codes[0]).click()
    assert pages.start_visit(online) == codes[0]


def test_it_speaks_arabic_from_the_right_offline_and_has_no_serious_barrier(phone):
    assert not serious_findings(phone)
    phone.get_by_role("link", name="New visit").click()
    phone.get_by_label("Full name").fill("A")
    assert not serious_findings(phone)
    pages.start_visit(phone)
    assert not serious_findings(phone)
    assert all(each.bounding_box()["height"] >= 44 for each in phone.locator("main :is(button, select, a)").all())
    phone.context.set_offline(True)
    phone.get_by_role("link", name="All visits").click()
    phone.get_by_role("link", name="Settings").click()
    phone.get_by_label("Language").select_option("ar")
    phone.reload()
    expect(phone.get_by_role("heading")).to_have_text("أدخل رقمك السري")
    expect(phone.locator("html")).to_have_attribute("dir", "rtl")
