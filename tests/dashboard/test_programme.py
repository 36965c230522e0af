from datetime import UTC, datetime

from playwright.sync_api import expect

from tests import images, pages
from tests.accessibility import serious_findings

ROSTER = "Nom;Téléphone;Date de naissance;Numéro de dossier\nAbéna Mensah;0205550147;03/04/1961;007\n"


def test_a_roster_and_a_camera_folder_become_a_treated_patient(system, administrator, reader, tmp_path):
    pages.open_tab(administrator, "Import").get_by_label("CSV or XLSX").set_input_files(
        pages.as_file(ROSTER.encode("cp1252"), "liste.csv")
    )
    administrator.get_by_role("button", name="Preview").click()
    expect(administrator.get_by_role("alert")).to_contain_text("encoding")
    administrator.get_by_label("A CSV file's text").select_option("cp1252")
    administrator.get_by_role("button", name="Read again").click()
    expect(administrator.get_by_role("row", name="Abéna Mensah")).to_contain_text("1961-04-03")
    assert not serious_findings(administrator)
    administrator.get_by_role("button", name="Import").click()
    expect(administrator.get_by_text("People added: 1.")).to_be_visible()

    (folder := tmp_path / "card" / "0412-007").mkdir(parents=True)
    files = {
        "a_OD.JPG": images.encode(images.retina(600)),
        "a_OS.JPG": images.encode(images.retina(601)),
        "Thumbs.db": b"x",
        "é.jpg": b"",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    pages.open_tab(administrator, "Import").get_by_label("Folder", exact=True).set_input_files(folder.parent)
    expect(administrator.get_by_label("How the files are named")).to_be_enabled()
    administrator.get_by_label("How the files are named").fill("*-{number}/*")
    administrator.keyboard.press("Enter")
    administrator.get_by_role("row", name="Abéna Mensah").get_by_label("Acuity, left").fill("6/9")
    assert not serious_findings(administrator)
    administrator.get_by_label("These people have given their consent").check()
    administrator.get_by_role("button", name="Upload").click()
    expect(administrator.locator("[data-count]")).to_have_text(["2", "0", "0", "0", "1"])
    expect(administrator.get_by_text("é.jpg: The file is empty")).to_be_visible()

    reader.get_by_role("row").filter(has=reader.get_by_role("cell", name="2", exact=True)).get_by_role("link").click()
    expect(reader.get_by_text("6/9")).to_be_visible()
    pages.grade(reader, 3, 0)
    reader.get_by_role("link", name="Referral", exact=True).click()
    with reader.expect_response("**/letter/") as letter:
        reader.get_by_role("button", name="Hospital letter").click()
    assert letter.value.headers["content-type"] == "application/pdf"
    administrator.get_by_role("link", name="People").click()
    administrator.get_by_label("Name, phone").fill("mensa")
    administrator.keyboard.press("Enter")
    administrator.get_by_role("link", name="Abéna Mensah").click()
    administrator.get_by_role("link", name="History, letters and changes").wait_for()
    assert not serious_findings(administrator)
    administrator.get_by_role("link", name="History, letters and changes").click()
    administrator.get_by_label("Booked").check()
    administrator.get_by_label("Date of the appointment").fill(datetime.now(UTC).date().isoformat())
    assert not serious_findings(administrator)
    for step in ("Booked", "Attended", "Seen and treated"):
        administrator.get_by_label(step).check()
        administrator.get_by_role("button", name="Record", exact=True).click()
        expect(administrator.locator(".timeline")).to_contain_text(step)
    pages.open_tab(administrator, "Overview")
    # The other person on the register is the demo's sample case.
    for name, count in {"On the register": "2", "Referred": "1", "Treated": "1"}.items():
        expect(administrator.get_by_role("row", name=name)).to_contain_text(count)

    tabs = [each.get_attribute("href") for each in administrator.get_by_role("navigation").get_by_role("link").all()]
    for page, paths in [
        (administrator, [*tabs, "/account/", "/referrals/?tab=left", "/nowhere/"]),
        (reader, ["/queue/", "/queue/tests/", "/sign-in/"]),
    ]:
        for path in paths:
            page.goto(system.url + path)
            assert not serious_findings(page)
    reader.get_by_label("Language").select_option("fr")
    expect(reader.get_by_role("heading")).to_have_text("Se connecter")
