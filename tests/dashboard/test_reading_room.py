import os
import time

import numpy as np
from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings
from tests.dashboard.room import press
from tests.services import eventually


def start_reading(page, priority="3"):
    page.goto(f"{'/'.join(page.url.split('/')[:3])}/queue/?priority={priority}")
    page.get_by_role("button", name="Next case").click()
    pages.wait_for_images(page)
    return code_on(page)


def code_on(page):
    return pages.shown_case(page).locator("h1 .code").inner_text()


def view_of(page):
    page.wait_for_timeout(400)
    return images.pixels(pages.shown_case(page).locator(".viewer").first.screenshot()).astype(int)


def test_a_normal_case_takes_two_keys_and_the_next_is_already_there(system, add_case, reader):
    for name in "ABC":
        add_case(name)
    first = start_reading(reader)
    expect(reader.locator(".case[inert] .viewer.shown")).to_have_count(2)
    assert "Model" not in reader.locator(".cases").text_content()
    reader.route("**/images/**", lambda route: route.abort())
    reader.get_by_role("button", name="Keys").click()
    press(reader, "Escape", "n", "Enter")
    expect(reader.locator("#outcome")).to_contain_text(f"{first} Recall")
    expect(reader.locator("#outcome")).to_contain_text("% referable")
    pages.wait_for_images(reader)
    assert code_on(reader) != first

    press(reader, "2", "o", "Enter")
    expect(pages.shown_case(reader).get_by_role("alert")).to_contain_text("Left eye: Choose a stage")
    press(reader, "0", "Enter")
    expect(reader.locator("#outcome")).to_contain_text("Suspected macular oedema")
    press(reader, "n", "Enter")
    expect(pages.shown_case(reader).get_by_role("alert")).to_contain_text("An image has not loaded")
    assert system.query("SELECT eye, stage, oedema FROM grading_eyegrade ORDER BY id")[2:] == [
        ("right", 2, "non_centre"),
        ("left", 0, "none"),
    ]


def test_the_viewer_opens_on_the_original_and_is_worked_by_keyboard(system, add_case, reader):
    folder, _ = add_case("A")
    start_reading(reader)
    original = view_of(reader)
    assert np.abs(original[..., 0] - original[..., 2]).mean() > 30
    press(reader, "r")
    assert np.ptp(view_of(reader), axis=2).mean() < 2
    press(reader, "x", "Shift+b", "Shift+b")
    assert view_of(reader).mean() < 0.9 * original.mean()
    press(reader, "x", "+", "+", "d")
    assert (view_of(reader).sum(axis=2) < 30).mean() < 0.5 * (original.sum(axis=2) < 30).mean()
    press(reader, "x", "?")
    expect(reader.get_by_role("dialog")).to_contain_text("Save and go on")
    assert not serious_findings(reader)

    press(reader, "Escape", "t", "Space", "Tab", "Space")
    expect(reader.get_by_label("2 Moderate").first).to_be_checked()
    press(reader, "m")
    reader.keyboard.type("<b>0n</b>")
    press(reader, "Escape", "ArrowRight", "1", "l")
    assert not serious_findings(reader)
    press(reader, "Shift+Enter")
    expect(reader.get_by_role("region", name="Left eye")).to_contain_text("Mild · Laser scars")
    expect(reader.get_by_role("region", name="Right eye").locator("q")).to_have_text("<b>0n</b>")
    assert not serious_findings(reader)

    reader.get_by_role("link", name="Amend").click()
    pages.wait_for_images(reader)
    press(reader, "ArrowRight", "4", "k")
    reader.keyboard.type("New vessels")
    press(reader, "Escape", "Enter")
    expect(reader.get_by_role("status")).to_contain_text("Urgent referral")
    expect(reader.locator(".mark")).to_have_count(1)

    for path in folder.iterdir():
        path.write_bytes(images.dicom(images.retina(590), path.name))
        os.utime(path, (time.time() + 86_400,) * 2)
    system.upload(folder, "--participant", "A", "--wait")
    reader.goto(system.url + "/queue/")
    reader.get_by_role("row").filter(has=reader.get_by_role("cell", name="2", exact=True)).get_by_role("link").click()
    pages.wait_for_images(reader)
    press(reader, "p")
    expect(reader.locator(".earlier .viewer.shown")).to_have_count(2)
    expect(reader.locator(".earlier").last).to_contain_text("Proliferative")


def test_two_readers_at_once_then_an_adjudicator(system, add_case, reader, administrator, open_page):
    pages.open_tab(administrator, "Settings").get_by_label("Readers for each case").select_option("double")
    administrator.get_by_role("button", name="Save").click()
    second, third = (pages.invite(administrator, open_page(), name) for name in ("kofi", "amal"))
    expect(second.get_by_role("row")).to_have_count(2)
    for name in "ABCD":
        add_case(name)
    expect(second.get_by_role("row")).to_have_count(6)

    codes = [start_reading(each) for each in (reader, second)]
    assert codes[0] != codes[1]
    eventually(lambda: reader.wait_for_timeout(50) or system.count("grading_lease") == 4)
    second.close(run_before_unload=True)
    eventually(lambda: reader.wait_for_timeout(50) or system.count("grading_lease") == 2)
    assert "Another reader will see" in pages.grade(reader, 3, 0)

    second = second.context.new_page()
    second.goto(f"{system.url}/queue/?turn=further")
    second.get_by_role("button", name="Next case").click()
    assert (code_on(second), "ophthalmologist" in second.locator("main").inner_text()) == (codes[0], False)
    pages.grade(second, 1, 0)
    third.goto(f"{system.url}/queue/?turn=adjudication")
    third.get_by_role("button", name="Next case").click()
    expect(third.get_by_role("region", name="Right eye").locator(".reads p")).to_contain_text(["Severe", "Mild"])
    assert not serious_findings(third)
    assert pages.grade(third, 2, 0).startswith("Referral")


def test_a_tab_that_closes_before_its_next_case_arrives_gives_both_back(system, add_case, reader):
    add_case("A")
    answers = []

    def withhold_the_next_case(route):
        if route.request.is_navigation_request():
            route.continue_()
        else:
            answers.append(route.fetch())

    reader.route("**/queue/next/**", withhold_the_next_case)
    start_reading(reader, "")
    eventually(lambda: reader.wait_for_timeout(50) or answers)
    assert system.count("grading_lease") == 2
    reader.goto(f"{system.url}/healthz")
    eventually(lambda: reader.wait_for_timeout(50) or system.count("grading_lease") == 0)


def test_an_oct_volume_has_a_slider_and_its_grade_drives_the_referral(add_case, reader, shared_data):
    scans = [next((shared_data / "oct" / "images").glob(f"{name}-*")) for name in ("NORMAL", "DME", "NORMAL")]
    add_case("A", images.oct_volume(scans))
    start_reading(reader, "")
    slider = reader.get_by_label("OCT slice")
    before = reader.locator(".scan .viewer").screenshot()
    slider.fill("0")
    expect(reader.locator(".scan .viewer.shown")).to_be_visible()
    eventually(lambda: reader.locator(".scan .viewer").screenshot() != before)
    press(reader, "0", "0", "Enter")
    expect(pages.shown_case(reader).get_by_role("alert")).to_contain_text("Grade the OCT scan")
    reader.get_by_label("Oedema at the centre").check()
    press(reader, "Shift+Enter")
    expect(reader.get_by_role("status")).to_contain_text("Urgent referral")
    expect(reader.locator(".scan")).to_contain_text("Model: Macular oedema")
    expect(slider).to_have_value("1")
    press(reader, "h")
    expect(reader.locator(".scan .heat-map")).to_be_visible()


def test_lesion_layers_are_ready_for_an_abnormal_case_and_wait_for_the_readers_grade(system, reader, shared_data):
    system.upload(shared_data / "captures" / "test_IDRiD_002.jpg", "--eye", "right", "--wait")
    eventually(lambda: system.count("analysis_lesionmap"))
    start_reading(reader, "")
    expect(reader.get_by_label("Lesion map")).to_have_count(0)
    pages.grade(reader, 4)
    pages.wait_for_images(reader)
    press(reader, "g")
    expect(reader.locator(".lesions")).to_contain_text("Nearest exudate to the fovea")
    expect(reader.locator(".landmark")).to_have_count(2)
    eventually(lambda: ((view := view_of(reader))[..., 1] - view[..., 0] > 30).sum() > 100)
    # The table takes room from the viewer, which must still show the whole field, 1.2 times as wide as it is high.
    lit = view_of(reader)[..., 0] > 30
    assert lit.any(axis=0).sum() < 1.25 * len(lit)
    assert not serious_findings(reader)
