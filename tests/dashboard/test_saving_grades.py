"""What the reader meant is what is saved, whatever keys she uses and whatever the network does."""

import json
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings
from tests.dashboard.room import GRADER, LAPTOP, Room, both_eyes, eye, press, problem

NOTE = "Ask about the cousin in Tamale"


@pytest.fixture(scope="module")
def room(embedded):
    return Room(embedded)


@pytest.fixture
def reader(room, open_page):
    return pages.sign_in(open_page(**LAPTOP), room.deployment, "ophthalmologist")


def write(page, key, text):
    press(page, key)
    page.keyboard.insert_text(text)
    press(page, "Escape")


def enter_a_draft(page):
    press(page, "2", "o", "1")
    write(page, "k", NOTE)
    write(page, "m", "A blot")


def expect_the_draft(page):
    expect(page.get_by_text("It is not saved yet")).to_be_visible()
    expect(eye(page, "Right").get_by_label("2 Moderate")).to_be_checked()
    expect(eye(page, "Right").get_by_label("Away from centre")).to_be_checked()
    expect(eye(page, "Left").get_by_label("1 Mild")).to_be_checked()
    expect(page.get_by_label("Note")).to_have_value(NOTE)
    expect(page.get_by_label("What is marked")).to_have_value("A blot")
    pages.wait_for_images(page)


def save(page):
    press(page, "Enter")
    expect(page.get_by_role("link", name="Amend")).to_be_visible()


def hold_back(page, url):
    """Leaves the next request for an address unanswered, and returns a list that will hold its route."""
    held = []

    def hold(route):
        held.append(route)

    page.route(url, hold, times=1)
    return held


def kept_in(page):
    return page.evaluate("Object.values(localStorage)")


def test_digits_move_on_after_a_click_and_on_an_amendment_which_must_change_something(room, reader):
    visit = room.open_new(reader)
    eye(reader, "Right").get_by_label("1 Mild").click()
    eye(reader, "Right").get_by_label("Laser scars").click()
    eye(reader, "Right").locator(".viewer").dblclick()
    press(reader, "Escape")
    expect(eye(reader, "Left").get_by_text("The next digit goes here")).to_be_visible()
    press(reader, "2")
    save(reader)
    assert room.saved(visit) == [1, 2]

    room.open(reader, visit, "amend/")
    write(reader, "k", "Looked again")
    press(reader, "Enter")
    expect(problem(reader)).to_contain_text("changes nothing")
    press(reader, "4", "0")
    eye(reader, "Right").locator(".viewer").click()
    press(reader, "3")
    save(reader)
    assert room.saved(visit) == [1, 2, 3, 0]


def test_an_eye_that_is_put_away_is_shown_before_it_is_graded(room, reader):
    visit = room.open_new(reader)
    press(reader, "z", "n", "Enter")
    expect(problem(reader)).to_contain_text("Left eye: Choose a stage")
    expect(eye(reader, "Left")).to_be_visible()
    assert not room.saved(visit)
    press(reader, "2")
    save(reader)
    assert room.saved(visit) == [0, 2]


def test_a_digit_waits_for_every_field_of_its_eye_and_for_an_eye_below_the_fold(room, reader):
    room.open_new(reader, both_eyes() + both_eyes())
    press(reader, "z", "1")
    expect(problem(reader)).to_contain_text("out of view")
    expect(reader.locator("[name$=stage]:checked")).to_have_count(0)
    press(reader, "1")
    expect(eye(reader, "Right").get_by_label("1 Mild")).to_be_checked()

    reader.set_viewport_size({"width": 420, "height": 650})
    room.open_new(reader)
    press(reader, "n")
    expect(eye(reader, "Left").locator(".viewer")).to_be_in_viewport(ratio=0.5)
    expect(eye(reader, "Left").locator("[name$=stage]:checked")).to_have_count(0)


def test_a_draft_outlasts_a_reload_and_a_sign_in_and_only_its_reader_can_read_it(room, reader, open_page):
    room.add_grader(open_page, open_page())
    visit = room.open_new(reader)
    enter_a_draft(reader)
    reader.reload()
    expect_the_draft(reader)

    room.deployment.query("DELETE FROM django_session")
    press(reader, "Enter")
    expect(problem(reader)).to_contain_text("signed out, so these grades are not saved")
    [kept] = kept_in(reader)
    assert b"Tamale" not in kept.encode() + bytes(json.loads(kept)["sealed"])

    room.deployment.query("DELETE FROM grading_lease")
    next_user = pages.sign_in(reader.context.new_page(), room.deployment, GRADER, f"/cases/{visit}/")
    pages.wait_for_images(next_user)
    expect(next_user.get_by_label("Note")).to_have_value("")
    press(reader, "Enter")
    expect(problem(reader)).to_contain_text("Someone else has signed in")
    assert not room.saved(visit)
    next_user.close()
    room.deployment.query("DELETE FROM grading_lease")

    problem(reader).get_by_role("link", name="Sign in").click()
    pages.enter_password(reader, room.deployment.demo["accounts"]["ophthalmologist"])
    expect_the_draft(reader)
    save(reader)
    assert room.saved(visit) == [2, 1]
    assert not kept_in(reader)


def test_saving_works_after_signing_in_again_in_another_tab(room, reader):
    visit = room.open_new(reader)
    enter_a_draft(reader)
    reader.context.clear_cookies()
    press(reader, "Enter")
    expect(problem(reader)).to_contain_text("signed out")
    pages.sign_in(reader.context.new_page(), room.deployment, "ophthalmologist")
    save(reader)
    assert room.saved(visit) == [2, 1]


def lose_the_next_answer(page):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(page.url, lose)
    press(page, "Enter")
    expect(problem(page)).to_contain_text("may or may not be saved")
    page.unroute(page.url)


def test_saving_again_after_a_lost_answer_counts_once_and_never_hides_a_change(room, reader):
    visit = room.open_new(reader)
    enter_a_draft(reader)
    lose_the_next_answer(reader)
    save(reader)
    expect(reader.get_by_role("status")).to_contain_text("Referral")
    assert room.saved(visit) == [2, 1]

    room.open(reader, visit, "amend/")
    press(reader, "3")
    write(reader, "k", "Beading")
    lose_the_next_answer(reader)
    press(reader, "ArrowRight", "4", "Enter")
    expect(problem(reader)).to_contain_text("were saved, without what you have changed since")
    problem(reader).get_by_role("link", name="Open the case again").click()
    expect(eye(reader, "Right").locator(".reads")).to_contain_text("Severe")
    assert room.saved(visit) == [2, 1, 3, 1]


def test_a_hanging_request_gives_the_page_back(room, reader):
    reader.add_init_script("const timeout = AbortSignal.timeout; AbortSignal.timeout = (ms) => timeout(ms / 4)")
    visit = room.open_new(reader)
    hanging = hold_back(reader, reader.url)
    press(reader, "1", "0", "Enter")
    expect(problem(reader)).to_contain_text("No answer came")
    hanging[0].abort()
    save(reader)
    assert room.saved(visit) == [1, 0]


def test_move_to_asks_first_and_a_draft_survives_it_and_the_file_menu(room, reader):
    room.open_new(reader)
    enter_a_draft(reader)
    eye(reader, "Right").get_by_text("File", exact=True).click()
    eye(reader, "Right").get_by_role("button", name="Analyse again").click()
    expect_the_draft(reader)

    questions = []
    reader.once("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    eye(reader, "Right").get_by_role("button", name="Move to").click()
    assert "Moving it back restores them" in questions[0]
    expect(eye(reader, "Right").locator(".viewer")).to_have_count(1)

    reader.on("dialog", lambda dialog: dialog.accept())
    moved = eye(reader, "Right").locator("figure").get_attribute("data-of")
    eye(reader, "Right").get_by_role("button", name="Move to").click()
    expect(eye(reader, "Left").locator(".viewer.shown")).to_have_count(2)
    expect(reader.get_by_label("Note")).to_have_value(NOTE)
    # The left eye's grade was given without the photograph that has joined it.
    expect(reader.locator("[name$=stage]:checked")).to_have_count(0)
    reader.locator(f"[data-of='{moved}']").get_by_role("button", name="Move to").click()
    expect(eye(reader, "Right").locator(".viewer")).to_have_count(1)
    expect_the_draft(reader)

    pages.click_and_confirm(reader.get_by_role("button", name="Start again"))
    expect(reader.get_by_label("Note")).to_have_value("")
    assert not kept_in(reader)


def test_oct_is_graded_by_key_and_a_mark_stays_on_its_slice_with_its_whole_note(room, reader, shared_data):
    scan = next((shared_data / "oct" / "images").glob("NORMAL-*"))
    visit = room.open_new(reader, [*both_eyes(), ("left", images.oct_volume([scan] * 7))])
    long_note = "A cyst, " * 60 + "and the last word"
    slow_slice = hold_back(reader, "**/?slice=0")
    press(reader, "ArrowUp", "ArrowUp", "ArrowUp", "v", "v", "v", "Shift+v", "1", "0")
    expect(reader.locator(".slices")).to_contain_text("1 / 7")
    reader.locator(".scan .viewer").hover()
    write(reader, "m", long_note)
    slow_slice[0].continue_()
    expect(reader.locator(".scan .mark")).to_be_visible()
    write(reader, "k", "Long. " * 500 + "The end")
    press(reader, "ArrowDown")
    expect(reader.locator(".scan .mark")).to_be_hidden()
    assert not serious_findings(reader)
    save(reader)
    assert room.saved(visit, "scan") == ["", "non_centre"]
    assert room.saved(visit) == [1, 0]

    pages.wait_for_images(reader)
    expect(reader.locator(".slices")).to_contain_text("1 / 7")
    expect(reader.locator(".scan .mark")).to_be_visible()
    expect(reader.locator(".scan q")).to_have_text(long_note)
    press(reader, "ArrowDown")
    expect(reader.locator(".scan .mark")).to_be_hidden()
    reader.get_by_text("History").click()
    expect(reader.locator(".trail q")).to_have_text(["Long. " * 500 + "The end", long_note])
    reader.locator(".trail").get_by_role("button", name="OCT slice 1").click()
    expect(reader.locator(".scan .mark")).to_be_visible()
    assert pages.shown_case(reader).evaluate("form => form.scrollWidth <= form.clientWidth")


def test_four_fields_fit_a_small_laptop_uncovered_with_age_sight_and_pregnancy(room, reader):
    context = {"pregnant": True, "pregnancy_weeks": 14, "acuity_right": "6/9", "acuity_left": "CF"}
    context |= {"diabetes": "type_1", "diabetes_years": 12, "dilated": True, "treated_before": False}
    identity = {"name": "Test Patient Zebedee", "date_of_birth": "1995-01-01", "sex": "female"}
    room.open_new(reader, both_eyes() + both_eyes(), identity, **context)
    expect(reader.locator(".patient")).to_contain_text(f"Age {datetime.now(UTC).year - 1995} · Female")
    expect(reader.locator(".warning")).to_have_text(["Pregnant, week 14", "Sight CF"])
    expect(eye(reader, "Right")).to_contain_text("Sight 6/9")
    assert "Zebedee" not in reader.content()
    assert not serious_findings(reader)
    for viewer in reader.locator(".viewer").all():
        box = viewer.bounding_box()
        assert min(box["width"], box["height"]) >= 320
    expect(reader.get_by_label("Note")).to_be_in_viewport(ratio=1)

    reader.get_by_text("File", exact=True).first.click()
    controls = [each.bounding_box() for each in reader.locator(".case :is(button, summary, label):visible").all()]
    for viewer in reader.locator(".viewer").all():
        assert not [control for control in controls if overlap(control, viewer.bounding_box())]


def overlap(first, second):
    across = first["x"] < second["x"] + second["width"] and second["x"] < first["x"] + first["width"]
    return across and first["y"] < second["y"] + second["height"] and second["y"] < first["y"] + first["height"]
