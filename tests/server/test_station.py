"""A clinic's day at a station, and what reaches the server."""

import io
import os
import re
from datetime import timedelta

import pytest
from PIL import Image

from okulo.analysis.visit_results import verdict_of
from okulo.audit.models import Action, Event
from okulo.campaigns import devices
from okulo.campaigns.models import Camera
from okulo.common.errors import OperatorError
from okulo.filing.corrections import move_picture
from okulo.filing.models import TrayEntry
from okulo.people.models import Person
from okulo.recall import bookings
from okulo.screening.models import Capture, Visit
from okulo.station import clock
from okulo_station import cards
from tests import images
from tests.server import recall
from tests.server.filing import send
from tests.server.station import Clinic
from tests.server.world import run_jobs
from tests.station.cameras import RETINA, dicom, jpeg, readable_in

NAME = images.NAME
OTHER_EYE = RETINA.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@pytest.fixture
def clinic(world, tmp_path, monkeypatch):
    clinic = Clinic(world, tmp_path, monkeypatch)
    yield clinic
    clinic.stop()


@pytest.fixture
def booked(world):
    day = recall.plan(world, 0)

    def book(name=NAME, **details):
        person = recall.registered(world, name, **details)
        bookings.book(world.administrator, person, day)
        return person

    return book


def result_on(page):
    return re.findall(r'data-result="(\w+)"', page.text)


def eyes_of(person):
    return sorted(Capture.objects.filter(visit__person=person).values_list("eye", flat=True))


def test_a_day_with_no_connection_and_a_restart(clinic, booked):
    person = booked(reference="MRN-1001", date_of_birth="1961-03-02")
    booked("Kofi Sample", reference="MRN-1002")
    clinic.start()
    clinic.is_offline = True
    clinic.start()
    assert [item.patient.reference for item in clinic.station.worklist()] == ["MRN-1001", "MRN-1002"]
    visit = clinic.check_in(person)
    assert clinic.check_in(person) == visit
    clinic.store(dicom("MRN-1001", "R", "Mensah^Abena", OTHER_EYE))
    clinic.check()
    assert result_on(clinic.page(visit)) == ["retake"]
    clinic.write("MRN-1001_OS.jpg", jpeg())
    assert result_on(clinic.page(visit)) == []
    clinic.check()
    assert result_on(clinic.page(visit)) == ["recall"]
    assert result_on(clinic.page(visit, {"acuity_left": "6/36", "pregnant": "True"})) == ["refer"]

    clinic.start()
    page = clinic.page()
    assert (result_on(page), page.text.count("Good photograph")) == (["refer"], 2)
    assert "no connection" in page.text
    slip = clinic.page(f"{visit}slip/").text
    for words in (NAME, person.code, "Your sight is poorer", "Eye clinic", "provisional", "<svg"):
        assert words in slip
    assert 'lang="ar" dir="rtl"' in clinic.page(f"{visit}slip/?language=ar").text
    assert readable_in(clinic.data, "Mensah", "Sample", "MRN-1001", "JFIF", "DICM", clinic.token) == []

    clinic.is_offline = False
    clinic.sync()
    sent = Visit.objects.get()
    assert (sent.person, eyes_of(person), sent.finished) == (person, ["left", "right"], True)
    assert (sent.context, sent.site.name) == ({"acuity_left": "6/36", "pregnant": True}, "Market clinic")
    assert recall.standings(person) == ["attended"]
    assert "Everything has been sent" in clinic.page().text
    assert list((clinic.data / "outbox").iterdir()) == []


def test_the_verdict_is_the_servers(clinic, world, sick):
    camera = Camera.objects.create(campaign=world.campaign, name="Room 1")
    world.configure(refer_threshold=0.2)
    clinic.start()
    clinic.check_in(name=NAME, reference="1001")
    clinic.store(dicom("1001", "R", picture=Image.open(io.BytesIO(sick()))), "Room 1")
    clinic.store(dicom("1001", "L"), "Room 1")
    clinic.check()
    clinic.sync()
    run_jobs()
    visit = Visit.objects.get()
    [standing] = cards.standings(clinic.station)
    assert standing.verdict == verdict_of(visit, list(visit.captures.all()))
    assert (standing.verdict.threshold, standing.decision.kind.is_referral, visit.camera) == (0.2, True, camera)


def test_healthy_pictures_do_not_end_a_referral_on_record(clinic, booked):
    person = booked(reference="1001", kind="urgent", due_in=9)
    clinic.start()
    clinic.store(dicom("1001", "L"))
    clinic.store(dicom("1001", "R", picture=OTHER_EYE))
    clinic.check()
    [visit] = clinic.station.visits.standing()
    assert "Already on record" in clinic.page().text
    assert "as soon as you can" in clinic.page(f"/visits/{visit.id}/slip/").text
    clinic.sync()
    assert eyes_of(person) == ["left", "right"]


def test_lost_answers_double_nothing(clinic, booked):
    person = booked()
    clinic.start()
    visit = clinic.check_in(person)
    clinic.page(visit, {"acuity_right": "6/9", "left": "absent"})
    clinic.store(content := dicom(person.code))
    for _ in range(5):
        clinic.loses_answers = True
        clinic.sync(1)
        clinic.start()
        clinic.store(content)
        clinic.loses_answers = False
        clinic.sync(1)
    sent = Visit.objects.get()
    assert (eyes_of(person), sent.context, sent.absent_eyes) == (["right"], {"acuity_right": "6/9"}, ["left"])


def test_walk_ins_are_found_in_the_register_or_added_to_it(clinic, world):
    known = recall.registered(world, NAME, reference="1001")
    by_number = recall.registered(world, "Kofi Sample", reference="1002")
    clinic.start()
    clinic.check_in(name="Abena Mensa", reference="1001")
    clinic.check_in(reference="1002")
    clinic.check_in(name="Esi Example", born_on="1970-05-06")
    assert "Someone else" in clinic.page("/", {"name": "Yaw Other", "reference": "1001"}).text
    assert "Give their name" in clinic.page("/", {"phone": "1"}).text
    for item in clinic.station.worklist():
        clinic.store(dicom(item.patient.id_for_camera, name=item.patient.name))
    clinic.sync()
    newcomer = Person.objects.exclude(id__in=[known.id, by_number.id]).get(merged_into=None)
    assert newcomer.unseal_json("identity") == {"name": "Esi Example", "date_of_birth": "1970-05-06"}
    assert [eyes_of(each) for each in (known, by_number, newcomer)] == [["right"]] * 3
    assert Visit.objects.count() == 3


def test_details_do_not_follow_a_copy_into_someone_elses_visit(clinic, booked, world):
    person = booked(reference="1001")
    other = booked("Kofi Sample", reference="1002")
    content = dicom("1001")
    send(world, content)
    move_picture(world.administrator, Capture.objects.get(), other)
    clinic.start()
    clinic.page(clinic.check_in(person), {"acuity_right": "6/60"})
    clinic.store(content)
    clinic.sync()
    assert [each.visits.get().context for each in (person, other)] == [{"acuity_right": "6/60"}, {}]


def test_two_people_with_one_record_number_stay_two(clinic, booked):
    first = booked(reference="3003")
    second = booked("Kofi Sample", reference="3003")
    clinic.start()
    visit = clinic.check_in(first)
    assert len(clinic.station.worklist()) == 2
    assert clinic.check_in(second) != visit
    clinic.store(dicom("3003", "R", "Sample^Kofi"))
    clinic.write("3003_OS.jpg", jpeg(OTHER_EYE))
    clinic.sync()
    assert (eyes_of(first), eyes_of(second), TrayEntry.objects.get().doubt) == ([], ["right"], "several")


def test_details_follow_photographs_that_came_first(clinic):
    clinic.start()
    clinic.write("7001_OD.jpg", jpeg())
    clinic.sync()
    clinic.page(clinic.check_in(reference="7001"), {"symptoms": "sudden_loss", "left": "no_view"})
    clinic.sync()
    visit = Visit.objects.get()
    assert (visit.skipped_eyes, visit.person.next_step.kind) == ({"left": "no_view"}, "urgent")


@pytest.mark.parametrize("was_sent", [False, True])
def test_the_nurse_says_whose_a_photograph_is_and_takes_back_a_check_in(clinic, booked, was_sent):
    right, wrong = booked(reference="1001"), booked("Kofi Sample", reference="1002")
    clinic.start()
    visit, mistaken = clinic.check_in(right), clinic.check_in(wrong)
    clinic.write("IMG_0041.jpg", jpeg())
    clinic.store(dicom("1002", "R", "Mensah^Abena", RETINA.rotate(9)))
    clinic.store(dicom("1002", "L", "Sample^Kofi", OTHER_EYE))
    clinic.check()
    assert len(cards.unplaced(clinic.station)) == 2
    assert "Cancel the check-in" not in clinic.page(f"{mistaken}cancel/", {}).text
    if was_sent:
        clinic.sync()
        assert TrayEntry.objects.waiting().count() == 2
    for photo, eye in zip(clinic.station.outbox.photos.all(), ("left", "right", "right"), strict=True):
        clinic.page(f"/photos/{photo.id}/", {"visit": visit.split("/")[2], "eye": eye})
    assert "waits in the tray" not in clinic.page(visit).text
    assert "Still to come · 1" in clinic.page(f"{mistaken}cancel/", {}).text
    clinic.sync()
    assert (eyes_of(right), Visit.objects.get().person) == (["left", "right", "right"], right)
    assert (recall.standings(wrong), TrayEntry.objects.waiting().count()) == (["booked"], 0)


def test_with_a_full_disk_files_go_straight_to_the_server_or_stay_with_the_camera(clinic, booked, monkeypatch):
    person = booked(reference="1001")
    clinic.start()
    with clinic.disk_full(monkeypatch):
        visit = clinic.check_in(person)
        clinic.page(visit, {"acuity_left": "6/6"})
        clinic.store(dicom("1001", "R"))
        clinic.check()
        assert eyes_of(person) == ["right"]
        assert all(words in clinic.page().text for words in ("disk is full", "Good photograph"))
        clinic.is_offline = True
        with pytest.raises(OSError, match="No space"):
            clinic.store(dicom("1001", "L"))
        clinic.write("1001_OS.jpg", jpeg(OTHER_EYE))
    clinic.station.tidy()
    clinic.is_offline = False
    clinic.start().station.intake.take_files(clinic.station.folder)
    clinic.sync()
    assert (eyes_of(person), Visit.objects.get().context) == (["left", "right"], {"acuity_left": "6/6"})


def test_a_new_token_takes_over_the_outbox(clinic, world, elsewhere):
    clinic.start()
    devices.revoke(world.administrator, clinic.device)
    clinic.store(dicom())
    clinic.sync()
    assert "refuses this station" in clinic.page().text

    clinic.token = clinic.new_token(elsewhere)
    with pytest.raises(OperatorError, match="would not open it"):
        clinic.start()
    clinic.token = clinic.new_token()
    clinic.start().sync()
    assert Capture.objects.count() == Event.objects.filter(action=Action.STATION_KEY_OPENED).count() == 1


def test_a_mistyped_token_is_told_at_once_and_strands_nothing(clinic):
    right, clinic.token = clinic.token, "mistyped"
    with pytest.raises(OperatorError, match="doesn't know this token"):
        clinic.start().station.check_first_start()
    clinic.store(dicom())
    clinic.token = right
    with pytest.raises(OperatorError, match="--previous-token"):
        clinic.start()
    clinic.start(previous_token="mistyped").sync()
    assert Capture.objects.count() == 1


def test_a_damaged_file_stops_no_other_and_a_lost_record_loses_no_file(clinic):
    clinic.start()
    clinic.store(damaged := dicom("1001"))
    [path] = (clinic.data / "outbox").iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    clinic.store(dicom("1002"))
    for record in (clinic.data / "photos").iterdir():
        if record.name != path.name:
            record.unlink()
    clinic.start().sync(2)
    assert (Capture.objects.count(), "outbox is damaged" in clinic.page().text) == (1, True)
    clinic.store(damaged)
    clinic.sync()
    assert Capture.objects.count() == 2


def test_an_archive_is_sent_by_the_cameras_pattern_and_not_shown(clinic, world):
    Camera.objects.create(campaign=world.campaign, name="Room 1", file_pattern="{side}-{number}")
    (clinic.watched / "d-555.jpg").write_bytes(jpeg())
    os.utime(clinic.watched / "d-555.jpg", (1.7e9, 1.7e9))
    clinic.is_offline = True
    assert not clinic.start(camera="room 1").station.intake.take_files(clinic.station.folder)
    clinic.is_offline = False
    clinic.sync()
    clinic.station.intake.take_files(clinic.station.folder)
    clinic.sync()
    visit = Visit.objects.get()
    assert (visit.person.unseal_json("identity")["reference"], eyes_of(visit.person)) == ("555", ["right"])
    assert (visit.captured_at.year, clinic.station.outbox.photos.all(), cards.standings(clinic.station)) == (
        2023,
        [],
        [],
    )


def test_what_the_server_has_is_forgotten_and_what_it_lacks_never_is(clinic, booked, monkeypatch):
    booked(reference="1001")
    clinic.start()
    clinic.store(dicom("1001"))
    clinic.sync()
    clinic.store(dicom("2002", name="Yaw Other"))
    next_week = clock.now() + timedelta(days=7)
    for module in ("station", "campaign"):
        monkeypatch.setattr(f"okulo.station.{module}.now", lambda: next_week)
    clinic.station.tidy()
    assert [each.claim.reference for each in clinic.station.outbox.photos.all()] == ["2002"]
    assert [each.patient.name for each in clinic.station.visits.standing()] == ["Yaw Other"]
    assert clinic.station.campaign.expected() == []


def test_other_pages_get_nothing_and_names_stay_text(clinic, booked):
    person = booked("<b>Bold</b> Sample")
    clinic.start()
    page = clinic.page()
    assert "&lt;b&gt;Bold" in page.text
    assert "no-store" in page["Cache-Control"]
    assert clinic.page(Host="clinic.test:8104").status_code == 400
    assert clinic.page(**{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"}).status_code == 403
    assert clinic.page(f"/check-in/{person.id}/", {}, Origin="http://127.0.0.1:9000").status_code == 403
    assert clinic.station.visits.standing() == []
