"""What people do in the browser."""

import re

import pyotp
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
PIN = "731904"
INVITED_PASSWORD = "correct horse battery"


def enter_password(page, account):
    page.get_by_label("Username").fill(account["username"])
    page.get_by_label("Password").fill(account["password"])
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign in")).to_have_count(0)


def sign_in(page, deployment, role, path="/"):
    """In server mode this sets up the account's second factor, so it works once for each role."""
    page.goto(deployment.url + path)
    enter_password(page, deployment.demo["accounts"][role] if isinstance(role, str) else role)
    if deployment.server_mode:
        page.get_by_label("Code").fill(pyotp.TOTP(page.locator("code.secret").inner_text()).now())
        page.get_by_role("button", name="Turn on").click()
        page.get_by_role("link", name="Continue").click()
    return page


def click_and_confirm(button):
    button.page.once("dialog", lambda dialog: dialog.accept())
    button.click()


def open_section(page, name):
    """Opens the menu first on a phone, and its last part where it is long."""
    for opener in (page.get_by_role("button", name="Menu"), page.locator(".more:not([open]) summary")):
        if opener.is_visible():
            opener.click()
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()
    return page


def open_tab(administrator, tab):
    open_section(administrator, "Campaigns").get_by_role("link", name="Demo campaign").click()
    administrator.get_by_role("navigation", name="Campaign").get_by_role("link", name=tab).click()
    return administrator


def invite(administrator, page, username, role="Ophthalmologist"):
    """Returns the page, signed in as the new member."""
    open_tab(administrator, "Team").get_by_label("Username").fill(username)
    administrator.get_by_label("Role").select_option(label=role)
    administrator.get_by_role("button", name="Add").click()
    page.goto(administrator.locator("code.secret").inner_text())
    for box in page.locator("[type=password]").all():
        box.fill(INVITED_PASSWORD)
    page.get_by_role("button", name="Set password").click()
    enter_password(page, {"username": username, "password": INVITED_PASSWORD})
    return page


def enrolment_link(administrator):
    open_tab(administrator, "Team").get_by_role("button", name="Enrol a phone").first.click()
    return administrator.locator("code.secret").inner_text()


def open_phone(phone, deployment, link=None, *, with_models=True):
    phone.goto(link or f"{deployment.url}/capture/")
    if link:
        phone.get_by_role("button", name="Enrol").click()
    else:
        enter_password(phone, deployment.demo["accounts"]["field_worker"])
    choose_pin(phone)
    expect(phone.get_by_text("Ready to check" if with_models else "New visit")).to_be_visible(timeout=60_000)
    phone.evaluate("navigator.serviceWorker.ready.then(() => true)")
    return phone


def choose_pin(phone, pin=PIN):
    phone.get_by_label("PIN").fill(pin)
    phone.get_by_label("Again").fill(pin)
    phone.get_by_role("button", name="Save").click()


def unlock(phone, pin=PIN):
    phone.get_by_label("PIN").fill(pin)
    phone.get_by_role("button", name="Unlock").click()


def protect_names(phone):
    """Returns the passphrase."""
    phone.get_by_role("link", name="Settings").click()
    phone.get_by_role("link", name="Names with no signal").click()
    phone.get_by_role("button", name="Use a passphrase").click()
    passphrase = phone.locator(".passphrase").inner_text()
    phone.get_by_label("Passphrase").fill(passphrase)
    phone.get_by_role("button", name="Save").click()
    expect(phone.get_by_role("link", name="New visit")).to_be_visible()
    return passphrase


def register(phone, name, number="+233 20 555 0147"):
    phone.get_by_role("link", name="New visit").click()
    phone.get_by_label("Full name").fill(name)
    phone.get_by_label("Phone number").fill(number)
    return start_visit(phone)


def start_visit(phone):
    phone.get_by_label("consents").check()
    phone.get_by_role("button", name="Start visit").click()
    return phone.locator("h1.code").inner_text()


def eye_card(phone, eye):
    return phone.get_by_role("region", name=f"{eye} eye")


def choose(phone, eye, file):
    with phone.expect_file_chooser() as chooser:
        eye_card(phone, eye).get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(file)


def keep(phone):
    phone.get_by_role("button", name=re.compile("Use this photograph|Keep it and retake")).click()


def photograph(phone, eye, file):
    choose(phone, eye, file)
    keep(phone)
    expect(phone.get_by_role("dialog")).to_have_count(0)


def excuse(phone, eye, reason="The eye is absent"):
    eye_card(phone, eye).get_by_label("No photograph, because").select_option(label=reason)
    expect(phone.locator("body")).to_have_attribute("aria-busy", "false")


def finish(phone):
    phone.get_by_role("button", name="Finish visit").click()
    expect(phone.get_by_role("link", name="New visit")).to_be_visible()


def as_file(content, name="eye.jpg", kind="image/jpeg"):
    return {"name": name, "mimeType": kind, "buffer": content}


def shown_case(page):
    return page.locator(".case:not([inert])")


def wait_for_images(page):
    expect(shown_case(page).locator(".viewer").first).to_be_visible()
    expect(shown_case(page).locator("figure:not(.earlier) .viewer:not(.shown)")).to_have_count(0)


def grade(page, *eyes):
    """Each eye is a stage, or a stage and the label of its oedema. Returns the decision."""
    wait_for_images(page)
    for panel, eye in zip(shown_case(page).locator("[data-eye]").all(), eyes, strict=True):
        stage, oedema = eye if isinstance(eye, tuple) else (eye, "None")
        panel.get_by_role("group", name="Stage").get_by_label(str(stage)).check()
        panel.get_by_role("group", name="Oedema").get_by_label(oedema).check()
    page.keyboard.press("Shift+Enter")
    return shown_case(page).get_by_role("status").inner_text().strip()


def confirm_sides(page):
    """Accepts the sides that the model proposes."""
    wait_for_images(page)
    page.keyboard.press("Enter")
    expect(shown_case(page).get_by_role("group", name="Stage").first).to_be_visible()


def stand_by_grades(page):
    """Confirms the grades on a second look, and returns the decision."""
    wait_for_images(page)
    page.keyboard.press("y")
    page.keyboard.press("Shift+Enter")
    expect(page.get_by_role("button", name="Next case")).to_be_visible()
    return shown_case(page).get_by_role("status").inner_text().strip()
