"""The Import tab's folder, the tray and moving a picture, through their pages."""

import json
import uuid

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.filing import tray
from okulo.filing.models import TrayEntry
from okulo.people.models import Person
from okulo.recall.bookings import book
from okulo.screening.models import Capture, Visit
from tests.server.filing import dicom, eyes_by_visit, registered, send
from tests.server.recall import plan
from tests.server.world import healthy, run_jobs, signed_in

SCRIPT = {"X-Requested-With": "fetch"}
NAMES = {"1001": "Ama Demo", "8001": "Esi Demo", "7001": "Kofi Demo"}


def preview(world, files, pattern=""):
    client = world.admin
    listing = [[path, 1_790_000_000_000, len(content[:6144])] for path, content in files.items()]
    openings = SimpleUploadedFile("blob", b"".join(content[:6144] for content in files.values()))
    read = client.post(world.url("import/openings/"), {"listing": json.dumps(listing), "openings": openings}).json()
    form = {"facts": SimpleUploadedFile("blob", read["facts"].encode()), "pattern": pattern}
    return client.post(world.url("import/preview/"), form, headers=SCRIPT)


def upload(world, files, answer, **common):
    client = world.admin
    listed = list(files.items())
    outcomes = []
    for planned in (each for rows in answer["rounds"] for row in rows for each in answer["visits"][row]):
        path, content = listed[planned["at"]]
        form = planned["fields"] | common | {"file": SimpleUploadedFile("a", content), "path": path}
        outcomes.append(client.post(world.url("import/file/"), form | {"batch": answer["batch"]}).json()["outcome"])
    return sorted(outcomes)


def test_a_clinics_folder_goes_where_its_preview_said_and_can_be_undone(world):
    people = {number: registered(world, number, name) for number, name in NAMES.items()}
    site = world.campaign.site_set.create(name="Clinic")
    names = ("1001_OD_20261215", "1001_OS_20261215", "2026-12-15/8001/8001_OD", "2026-12-15/8002/8002_OD")
    names += ("7001/OD/IM0001", "7001/7001_Color_L_001", "7002_RightEye", "IMG_0041", "OD0005", ".thumbnails/1001_OD")
    files = {f"card/{name}.jpg": healthy() for name in names} | {"card/Thumbs.db": b"x"}
    files |= {f"card/{year}.dcm": dicom("7001", "Demo^Kofi", StudyDate=f"{year}0101") for year in (2023, 2024)}
    files["card/x.dcm"] = dicom("1001", "<b>Else^Someone")
    response = preview(world, files)
    totals = {"files": 12, "known": 3, "new": 2, "visits": 7, "tray": 3, "unsided": 4, "ignored": 2}
    assert (response.context["totals"], Capture.objects.count()) == (totals, 0)
    assert "&lt;b&gt;Else" in response.json()["html"]
    assert Event.objects.filter(action=Action.NAME_LISTED).count() == 3

    assert upload(world, files, response.json(), site=site.id, acuity_left="6/9") == ["sent"] * 9 + ["tray"] * 3
    assert {number: eyes_by_visit(person) for number, person in people.items()} == {
        "1001": [["left", "right"]],
        "8001": [["right"]],
        "7001": [["unknown"], ["unknown"], ["left", "right"]],
    }
    assert {(visit.site, visit.context["acuity_left"]) for visit in Visit.objects.all()} == {(site, "6/9")}
    assert set(upload(world, files, preview(world, files).json())) == {"known"}
    assert response.json()["address"] in world.admin.get(world.url("import/")).text
    assert "Nothing is left" in world.admin.post(response.json()["address"], follow=True).text
    assert (set(Person.objects.all()), Visit.objects.count()) == (set(people.values()), 0)


def test_a_pattern_is_offered_corrected_and_saved_for_the_cameras_devices(world):
    registered(world, "1001")
    camera = world.campaign.camera_set.create(name="Desk")
    files = {"card/1001-a_7730_OD.jpg": b"x"}
    assert preview(world, files).context["totals"]["known"] == 0
    assert preview(world, files, "{number}-a_*").context["totals"]["known"] == 1
    assert "parts are" in preview(world, files, "{id}").json()["message"]
    assert preview(world, {"card/2026-12-15/8001/OD.jpg": b"x"}).json()["pattern"] == "{date}/{number}/{side}"
    world.admin.post(world.url("import/pattern/"), {"camera": camera.id, "pattern": "{number}-a_*"})
    assert world.api.get("/api/v1/device/").json()["cameras"][0]["file_pattern"] == "{number}-a_*"


def test_a_preview_refuses_what_its_page_would_not_send(world):
    forms = {"openings/": {"listing": '[["a", "b", 1]]'}, "preview/": {}}
    for path, form in forms.items():
        files = {name: SimpleUploadedFile("blob", b"\xff\n") for name in ("openings", "facts")}
        assert world.admin.post(world.url(f"import/{path}"), form | files).status_code == 400


def test_of_two_names_under_a_new_number_the_tray_gets_the_one_that_the_preview_said(world):
    files = {"card/a.dcm": dicom("5005", "Demo^Ama"), "card/b.dcm": dicom("5005", "Sample^Kofi")}
    response = preview(world, files)
    [doubted] = [visit.first_path for visit in response.context["visits"] if visit.owner.doubt]
    assert upload(world, files, response.json()) == ["sent", "tray"]
    assert list(TrayEntry.objects.get().unseal_json("details")["files"].values()) == [doubted]


def test_the_tray_leads_with_the_urgent_and_suggests_who_was_expected(world, sick):
    person = registered(world, "1001")
    book(world.administrator, person, plan(world, 0))
    send(world, name="left.jpg", eye="left")
    send(world, sick(), name="right.jpg", eye="right")
    run_jobs()
    client = signed_in(world.member("coordinator", Role.COORDINATOR))
    for path in ("/calls/", "/referrals/", "/failsafe/", "/people/", world.url()):
        assert "Urgent: 1" in client.get(path).text, path
    rows = client.get("/people/tray/").context["rows"]
    assert [(row.names, row.entry.is_urgent) for row in rows] == [(["right.jpg"], True), (["left.jpg"], False)]
    address = client.get("/people/tray/", {"chosen": [row.entry.id for row in rows]})["Location"]
    assert "Ama Demo" in client.get(address).text
    assert "Only an ophthalmologist" in client.post(address, {"remove": ""}).text
    assert "Matched lately" in client.post(address, {"person": person.id}, follow=True).text
    assert eyes_by_visit(person) == [["left", "right"]]
    assert "dealt with" in client.post(address, {"person": person.id}, follow=True).text
    client.post(f"/people/tray/{rows[0].entry.id}/undo/")
    assert eyes_by_visit(person) == [["left"]]


def test_from_the_tray_someone_is_added_after_a_warning_or_a_test_shot_deleted(world):
    registered(world, "1001")
    send(world, dicom("1001", "Else^Someone"))
    address = f"/people/tray/{TrayEntry.objects.get().id}/"
    form = {"register": "new", "name": "Someone Else", "reference": "1001"}
    assert "registered already" in world.admin.post(address, form).text
    assert world.admin.post(address, form | {"reference": "1010"}).status_code == 302
    assert Visit.objects.get().person.unseal_json("identity")["reference"] == "1010"
    send(world)
    world.admin.post(f"/people/tray/{TrayEntry.objects.get().id}/", {"remove": ""})
    assert (Person.objects.count(), Capture.objects.count()) == (2, 1)


def test_a_coordinator_moves_a_picture_and_a_grader_can_only_send_it_to_the_tray(world):
    person = registered(world, "1001")
    visit = world.visit(analysed=False)
    right, left = visit.captures.all()
    address = f"/visits/{visit.id}/move/"
    assert "Ama Demo" in world.admin.post(address, {"find": "", "text": "1001", "capture": right.id}).text
    assert world.admin.post(address, {"person": uuid.uuid4(), "capture": right.id}).status_code == 400
    world.admin.post(address, {"person": person.id, "capture": right.id})
    grader = signed_in(world.member("grader", Role.GRADER))
    assert "Ama Demo" not in grader.post(address, {"find": "", "text": "1001", "person": person.id}).text
    grader.post(address, {"tray": "", "capture": left.id})
    assert (eyes_by_visit(person), eyes_by_visit(TrayEntry.objects.get().person)) == ([["right"]], [["left"]])


def test_pictures_to_move_are_told_apart_and_none_of_several_is_ticked(world):
    person = registered(world, "1001")
    send(world, reference="1001", eye="right")
    send(world, name="Demo_left.jpg", eye="left")
    tray.match(world.administrator, [TrayEntry.objects.get()], person)
    address = reverse("move-pictures", args=[person.visits.get().id])
    page = world.admin.get(address)
    assert (page.context["ticked"], "Demo_left.jpg" in page.text) == ([], True)
    assert f"{timezone.localtime(Capture.objects.last().received_at):%H:%M:%S}" in page.text
    assert "Demo_left" not in signed_in(world.member("grader", Role.GRADER)).get(address).text


def test_a_preview_counts_nobody_for_an_empty_file_and_the_upload_still_names_it(world):
    response = preview(world, {"card/1001_OD.jpg": b"", "card/1002_OD.jpg": healthy()})
    assert [response.context["totals"][name] for name in ("new", "visits", "ignored")] == [1, 1, 1]
    answer = response.json()
    assert [each["at"] for rows in answer["rounds"] for row in rows for each in answer["visits"][row]] == [1, 0]
