"""What people do in the browser."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}


def sign_in(page, deployment, role, path="/"):
    account = deployment.demo["accounts"][role]
    page.goto(deployment.url + path)
    page.get_by_label("Username").fill(account["username"])
    page.get_by_label("Password").fill(account["password"])
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign in")).to_have_count(0)
    return page


def open_phone(open_page, deployment):
    return sign_in(open_page(**PHONE), deployment, "field_worker", "/capture/")


def register(phone, name):
    phone.get_by_role("link", name="New visit").click()
    phone.get_by_label("Full name").fill(name)
    phone.get_by_label("Phone number").fill("+233 20 555 0147")
    phone.get_by_label("consents").check()
    phone.get_by_role("button", name="Register").click()
    return phone.locator("h1.code").inner_text()


def eye_card(phone, eye):
    return phone.get_by_role("region", name=f"{eye} eye")


def choose(phone, eye, file):
    with phone.expect_file_chooser() as chooser:
        eye_card(phone, eye).get_by_role("button").first.click()
    chooser.value.set_files(file)


def photograph(phone, eye, file):
    choose(phone, eye, file)
    phone.get_by_role("button", name="Use this photograph").click()
    expect(phone.get_by_role("dialog")).to_have_count(0)


def finish(phone):
    phone.get_by_role("button", name="Finish visit").click()
    expect(phone.get_by_role("link", name="New visit")).to_be_visible()


def as_file(content, name="eye.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def wait_for_images(page):
    expect(page.locator(".viewer").first).to_be_visible()
    expect(page.locator(".viewer:not(.shown)")).to_have_count(0)


def grade(page, *eyes):
    """Each eye is a stage, or a stage and the label of its oedema."""
    wait_for_images(page)
    for panel, eye in zip(page.locator("[data-eye]").all(), eyes, strict=True):
        stage, oedema = eye if isinstance(eye, tuple) else (eye, "None")
        panel.get_by_role("group", name="Stage").get_by_label(str(stage)).check()
        panel.get_by_role("group", name="Macular oedema").get_by_label(oedema).check()
    page.get_by_role("button", name="Save grades").click()
    return page.get_by_role("status").inner_text()
