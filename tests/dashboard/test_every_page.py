"""What holds on every page: a phone's screen, Back, a change of language, asking first, and forms in place."""

import pytest
from playwright.sync_api import expect

from tests import pages

SMALL_PHONE = pages.PHONE | {"viewport": {"width": 360, "height": 640}}
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll("table")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1)
  .map((each) => each.outerHTML.slice(0, 200))"""
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture
def administrator(embedded, open_page):
    return pages.sign_in(open_page(**SMALL_PHONE), embedded, "administrator")


def test_pages_fit_a_phone(embedded, administrator):
    pages.open_tab(administrator, "Team")
    assert administrator.locator("header.bar").bounding_box()["height"] < 64
    for path in [each.get_attribute("href") for each in administrator.locator("nav a").all()]:
        administrator.goto(embedded.url + path)
        administrator.evaluate(TWO_FRAMES)
        assert (path, administrator.evaluate(CUT_OFF)) == (path, [])


def test_back_and_language_work_from_a_page_that_answered_a_form(administrator):
    pages.open_tab(administrator, "Team").get_by_role("button", name="Upload token").first.click()
    expect(administrator.locator("code.secret")).to_be_visible()
    pages.open_section(administrator, "People")
    administrator.go_back()
    expect(administrator.locator("td:text-is('Upload token')")).to_have_count(1)

    for _ in range(2):
        administrator.get_by_label("Username").fill("two words")
        administrator.get_by_role("button", name="Add").click()
        expect(administrator.locator(".errorlist")).to_be_visible()
    administrator.get_by_role("button", name="Menu").click()
    administrator.get_by_label("Language").select_option("fr")
    expect(administrator.get_by_role("button", name="Ajouter")).to_be_visible()


def test_a_destructive_button_asks_first(embedded, administrator):
    disable = pages.open_tab(administrator, "Team").get_by_role("button", name="Disable").first
    administrator.once("dialog", lambda dialog: dialog.dismiss())
    disable.click()
    assert embedded.query("SELECT id FROM accounts_user WHERE NOT is_active") == []
    pages.click_and_confirm(disable)
    administrator.get_by_role("button", name="Enable").click()
    expect(administrator.get_by_role("button", name="Enable")).to_have_count(0)


def test_a_call_is_recorded_once_and_undone_without_leaving_the_list(embedded, administrator):
    pages.open_section(administrator, "People").get_by_role("link", name="Add a person").click()
    administrator.get_by_label("Name", exact=True).fill("Abena Sample")
    administrator.keyboard.press("Enter")
    administrator.get_by_role("link", name="Book a screening day").wait_for()
    card = pages.open_section(administrator, "Calls").get_by_role("listitem").filter(has_text="Abena Sample")
    card.get_by_label("Note").fill("Try after five")
    administrator.keyboard.press("Enter")
    card.get_by_role("button", name="No answer").dblclick()
    expect(card).to_contain_text("could not reach them")
    assert embedded.query("SELECT what FROM referrals_fact") == [("not_reached",)]
    card.get_by_role("button", name="Undo").click()
    expect(card).to_contain_text("Not rung before")
