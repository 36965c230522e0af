"""`okulo station` as a clinic runs it: against a real server, with DCMTK as the camera and Chromium as the nurse."""

import httpx
from playwright.sync_api import expect

from tests.accessibility import serious_findings
from tests.deployment import okulo
from tests.services import eventually
from tests.station.cameras import call, dicom, jpeg, readable_in
from tests.station.running import RunningStation, Wire, check_each_arrived_once, storm


def test_a_station_that_is_killed_and_cut_off_loses_and_doubles_nothing(embedded, tmp_path):
    with Wire(embedded.port) as wire, RunningStation(tmp_path, wire.url, embedded.demo["device_token"]) as station:
        storm(station.start(), wire, 12, seed=1, calm=(0.1, 0.5))
        check_each_arrived_once(embedded, station, 12)


def test_a_nurses_visit_from_check_in_to_slip(embedded, open_page, tmp_path):
    with RunningStation(tmp_path, embedded.url, embedded.demo["device_token"]) as station:
        page = open_page(viewport={"width": 360, "height": 740})
        page.goto(station.start().page)
        page.get_by_text("Check in someone").click()
        page.get_by_label("Name", exact=True).fill("Esi Example")
        page.get_by_label("Record number", exact=True).fill("H-1717")
        page.get_by_role("button", name="Check in").click()
        page.get_by_label("Acuity, left").select_option("6/36")
        assert "Example^Esi" in call("findscu", station.port, "-W", "-k", "PatientName").stderr

        (tmp_path / "right.dcm").write_bytes(dicom("H-1717", "R", "Example^Esi"))
        call("storescu", station.port, "-R", tmp_path / "right.dcm")
        (station.watched / "H-1717_OS.jpg").write_bytes(jpeg())
        expect(page.locator("[data-result=recall]")).to_be_visible()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("[data-result=refer]")).to_contain_text("Sight worse than 6/12")
        assert serious_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name="Print the slip").click()
        expect(page.locator(".slip")).to_contain_text("Please see an eye doctor")
        eventually(lambda: embedded.count("screening_visit WHERE finished AND context LIKE '%6/36%'"))

        assert httpx.get(httpx.URL(station.page).copy_with(path="/")).status_code == 404
        assert "Another station" in okulo(*station.command[1:]).stderr
        station.kill()
        expect(page.get_by_text("The station has stopped")).to_be_visible()
        assert readable_in(station.data, "Example", "H-1717", "DICM", "JFIF") == []
        assert "Example" not in station.log.read_text()
