import numpy as np
from playwright.sync_api import expect

from tests import images, pages


def colourfulness(page):
    rgb = images.pixels(page.locator(".viewer").first.screenshot()).astype(int)
    return np.abs(rgb[..., 0] - rgb[..., 2]).mean()


def test_the_viewer_opens_on_the_original_and_a_case_is_graded_by_keyboard(embedded, open_page, tmp_path):
    for side, size in (("R", 600), ("L", 601)):
        (tmp_path / side).write_bytes(images.dicom(images.retina(size), side))
    embedded.upload(tmp_path, "--participant", "MRN 2", "--wait")
    page = pages.sign_in(open_page(), embedded, "ophthalmologist")
    page.get_by_role("row").filter(has=page.get_by_role("cell", name="2", exact=True)).get_by_role("link").click()
    pages.wait_for_images(page)

    assert colourfulness(page) > 30
    page.get_by_label("Red-free").check()
    assert colourfulness(page) < 2

    page.keyboard.press("0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Left eye")).to_contain_text("Choose a stage")
    pages.wait_for_images(page)
    for key in ("1", "4", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text("Urgent referral")
    expect(page.get_by_role("region", name="Right eye")).to_contain_text("Reader: Mild")
