from itertools import count

from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings


def test_a_folder_survives_a_lost_connection_and_a_reload_on_its_way_to_a_report(administrator, tmp_path):
    (folder := tmp_path / "année 2025").mkdir()
    for number in (1, 2):
        (folder / f"100{number}_OD.jpg").write_bytes(images.encode(images.retina(600 + number)))
    pages.open_tab(administrator, "Model").get_by_role("link", name="Test the model").click()
    administrator.get_by_label("Name", exact=True).fill("Last year")
    administrator.get_by_role("button", name="Start a study").click()

    def upload():
        administrator.get_by_label("Choose a folder").set_input_files(folder)
        administrator.get_by_role("button", name="Upload").click()

    # The connection is lost after the first file, and stays so until the reload.
    attempts = count()
    administrator.route("**/file/", lambda route: route.abort() if next(attempts) else route.continue_())
    with administrator.expect_response("**/file/"):
        upload()
    expect(administrator.get_by_text("Waiting for the server")).to_be_visible()
    administrator.on("dialog", lambda dialog: dialog.accept())
    administrator.reload()
    administrator.unroute("**/file/")
    expect(administrator.locator("summary", has_text="Not received")).to_contain_text("1")

    sent = []
    administrator.on("request", lambda request: sent.append(request.url))
    with administrator.expect_navigation():
        upload()
    assert sum(url.endswith("/file/") for url in sent) == 1
    administrator.get_by_label("CSV or XLSX").set_input_files(pages.as_file(b"MRN;OD\n1001;0\n1002;3\n", "grades.csv"))
    administrator.get_by_role("button", name="Read the table").click()
    expect(administrator.locator("[data-live]")).to_contain_text("2 / 2", timeout=30_000)
    assert not serious_findings(administrator)
    administrator.get_by_role("link", name="Open the report").click()
    expect(administrator.get_by_role("row", name="Not stated").get_by_role("cell").first).to_have_text("2")
    assert not serious_findings(administrator)
