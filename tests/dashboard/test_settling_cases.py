"""The reading room's part in bringing a case to its final grade: sides, second looks, graders and urgent arrivals."""

import uuid

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings
from tests.dashboard.room import LAPTOP, Room, eye, healthy, press, problem
from tests.services import eventually


@pytest.fixture(scope="module")
def room(embedded):
    return Room(embedded)


@pytest.fixture
def doctor(room, open_page):
    return pages.sign_in(open_page(**LAPTOP), room.deployment, "ophthalmologist")


@pytest.fixture
def grader(room, open_page):
    return room.add_grader(open_page, open_page(**LAPTOP))


@pytest.fixture
def sick_visit(room, shared_data):
    """Adds a visit whose right eye the model calls sight-threatening."""
    image = images.encode(Image.open(shared_data / "captures" / "test_IDRiD_001.jpg").reduce(5))
    return lambda: room.add_visit([("right", image + uuid.uuid4().bytes), ("left", healthy("left"))])


def status(page):
    return pages.shown_case(page).get_by_role("status")


def test_an_urgent_arrival_goes_before_the_case_fetched_ahead_and_a_lone_doctor_looks_again(room, doctor, sick_visit):
    room.add_visit()
    room.add_visit()
    doctor.get_by_role("button", name="Next case").click()
    expect(doctor.locator(".case[inert] .viewer.shown").first).to_be_attached()
    pages.wait_for_images(doctor)
    urgent = sick_visit()
    press(doctor, "n", "Enter")
    expect(pages.shown_case(doctor)).to_have_attribute("data-visit", str(urgent))
    pages.wait_for_images(doctor)
    expect(doctor.locator(".case .opinion")).to_have_count(0)
    eventually(lambda: room.deployment.count("analysis_lesionmap"))

    press(doctor, "n", "Enter")
    expect(status(doctor)).to_contain_text("The model found more than you did")
    pages.wait_for_images(doctor)
    expect(eye(doctor, "Right").locator(".opinion")).to_contain_text("referable")
    doctor.get_by_text("Heat map", exact=True).first.click()
    expect(eye(doctor, "Right").locator(".heat-map")).to_be_visible()
    expect(doctor.get_by_text("It is not saved yet").first).to_be_hidden()
    assert not serious_findings(doctor)
    press(doctor, "n", "Enter")
    expect(problem(doctor)).to_contain_text("press Y")
    press(doctor, "g")
    expect(eye(doctor, "Right").locator(".lesions")).to_be_visible()
    press(doctor, "4", "Enter")
    expect(doctor.locator("#outcome")).to_contain_text("Urgent referral")
    assert room.saved(urgent) == [0, 0, 4, 0]

    doctor.get_by_role("link", name="Your recent cases").click()
    expect(doctor.get_by_role("row").nth(1)).to_contain_text("Right eye: Proliferative")
    assert not serious_findings(doctor)
    doctor.get_by_role("row").nth(1).get_by_role("link").click()
    doctor.get_by_role("link", name="Amend").click()
    pages.wait_for_images(doctor)
    press(doctor, "1", "k", "a", "Escape", "Enter")
    expect(status(doctor)).to_contain_text("Look again")
    press(doctor, "y", "Enter")
    expect(status(doctor)).to_contain_text("Recall")
    assert room.saved(urgent) == [0, 0, 4, 0, 1, 0]


def test_sides_are_confirmed_first_and_moving_a_picture_back_restores_the_grade(room, doctor):
    visit = room.open_new(doctor, [("unknown", healthy("right")), ("unknown", healthy("left"))])
    expect(doctor.get_by_role("group", name="Stage")).to_have_count(0)
    first = doctor.get_by_role("group", name="Which eye").first
    expect(first.get_by_label("Right eye")).to_be_checked()
    assert not serious_findings(doctor)
    press(doctor, "j")
    expect(first.get_by_label("Left eye")).to_be_checked()
    press(doctor, "j", "j", "Enter")
    expect(eye(doctor, "Right").locator(".viewer.shown")).to_have_count(1)
    assert pages.grade(doctor, 1, 0).startswith("Recall")

    doctor.on("dialog", lambda dialog: dialog.accept())
    moved = eye(doctor, "Right").locator("figure").get_attribute("data-of")
    for expected in ("Save grades", "Next case"):
        doctor.locator(f"[data-of='{moved}']").get_by_role("button", name="Move to").click()
        expect(doctor.get_by_role("button", name=expected)).to_be_visible()
    expect(status(doctor)).to_contain_text("Recall")
    assert room.saved(visit) == [1, 0]


def test_a_picture_whose_side_nobody_can_tell_can_still_be_graded(room, doctor):
    room.open_new(doctor, [("unknown", healthy("left"))])
    doctor.get_by_label("Can't tell").check()
    press(doctor, "Enter")
    expect(doctor.get_by_role("group", name="Stage")).to_have_count(1)
    assert pages.grade(doctor, 2).startswith("Referral")


def test_a_grader_is_offered_only_what_she_may_do_and_is_told_who_reads_next(room, grader, doctor):
    visit = room.open_new(grader)
    expect(grader.get_by_text("File", exact=True)).to_have_count(0)
    line = pages.grade(grader, 4, 0)
    assert line.startswith("Provisional: Urgent referral")
    assert line.endswith("An ophthalmologist will read this case next.")
    for link in grader.locator("main a:visible").all():
        assert grader.request.get(room.deployment.url + link.get_attribute("href")).ok

    room.open(doctor, visit)
    assert "Urgent" not in doctor.locator("main").inner_text()
    assert "Another reading differs" in pages.grade(doctor, 0, 0)
    expect(eye(doctor, "Right").locator(".reads")).to_contain_text("Proliferative")
    assert pages.stand_by_grades(doctor).startswith("Recall")


def test_digits_and_lesions_follow_the_english_scheme(room, doctor, open_page):
    administrator = pages.sign_in(open_page(), room.deployment, "administrator")
    pages.open_tab(administrator, "Protocol").get_by_role("link", name="English R and M").click()
    administrator.get_by_role("button", name="Save").click()
    expect(administrator.get_by_role("heading", name="Copy a preset")).to_be_visible()
    visit = room.open_new(doctor)
    expect(eye(doctor, "Right").get_by_role("group", name="Stage").get_by_role("radio")).to_have_count(4)
    press(doctor, "4", "3", "o")
    expect(eye(doctor, "Right").get_by_label("R3 Proliferative")).to_be_checked()
    expect(eye(doctor, "Right").get_by_label("M1 Maculopathy")).to_be_checked()
    press(doctor, "ArrowRight", "t", "Tab", "Space")
    expect(eye(doctor, "Left").get_by_label("R1 Background")).to_be_checked()
    press(doctor, "Enter")
    expect(status(doctor)).to_contain_text("Proliferative retinopathy (R3)")
    expect(eye(doctor, "Right").locator(".reads")).to_contain_text("R3 Proliferative")
    assert room.saved(visit) == [4, 1]
