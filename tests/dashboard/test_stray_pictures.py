from uuid import UUID

from PIL import Image
from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings


def test_a_picture_of_no_eye_is_fetched_only_when_the_reader_chooses_and_can_be_deleted(
    system, add_case, reader, shared_data
):
    add_case("A", images.dicom(Image.open(shared_data / "not-fundus" / "DSCN0010.jpg").convert("RGB"), "L"))
    [[stray, visit]] = system.query("SELECT id, visit_id FROM screening_capture WHERE covered")
    fetched = []
    reader.on("request", lambda request: fetched.append(request.url.replace("-", "")))
    reader.goto(f"{system.url}/cases/{UUID(visit)}/")
    expect(reader.locator(".viewer.shown")).to_have_count(2)
    reader.keyboard.press("n")
    reader.keyboard.press("Enter")
    expect(pages.shown_case(reader).get_by_role("alert")).to_contain_text("still covered")
    assert not [url for url in fetched if stray in url]
    assert not serious_findings(reader)

    reader.get_by_role("button", name="Look at it").click()
    expect(reader.locator(".viewer.shown")).to_have_count(3)
    reader.locator(".menu summary").first.click()
    reader.get_by_role("button", name="Delete this picture").click()
    reader.get_by_role("button", name="Delete for good").click()
    expect(reader.locator(".viewer.shown")).to_have_count(2)
    expect(reader.locator(".viewer")).to_have_count(2)
    assert not system.query("SELECT id FROM screening_capture WHERE covered")
