"""Camera files go to the person whom they name, or wait in the tray."""

import uuid

import pytest
from PIL import Image, ImageChops, ImageFilter

from okulo.campaigns.models import Facility, Role
from okulo.common.errors import RefusedError
from okulo.common.file_uploads import CameraFile, plan_upload
from okulo.filing import corrections, imports, tray
from okulo.filing.models import Import, TrayEntry
from okulo.filing.owners import names_agree
from okulo.people.models import Person
from okulo.privacy.erasure import withdraw_consent
from okulo.reporting.ledger import live_ledger
from okulo.reporting.measures import Unit
from okulo.reporting.overview import overview
from okulo.screening.file_intake import receive_file
from okulo.screening.intake import Sender
from okulo.screening.models import Capture, Visit
from tests import images
from tests.server.care import record, step_of
from tests.server.filing import dicom, eyes_by_visit, registered, send
from tests.server.world import days_ago, healthy, run_jobs


def test_files_join_their_registered_person_in_a_visit_for_each_day(world):
    person = registered(world, "1001")
    for days, eye in ((400, "right"), (2, "right"), (2, "left")):
        receipt = send(world, reference="1001", eye=eye, taken_at=days_ago(days))
    assert (receipt["participant"], receipt["tray"], Person.objects.count()) == (str(person.id), None, 1)
    assert eyes_by_visit(person) == [["right"], ["left", "right"]]
    assert send(world, reference=person.code)["participant"] == send(world, person=person.id)["participant"]


def test_a_new_number_is_registered_with_its_dicom_name_and_holds_later_files_to_it(world):
    send(world, reference="2002")
    send(world, dicom("2002", "Demo^Ama", PatientBirthDate="19600302", PatientSex="F"))
    identity = {"name": "Ama Demo", "reference": "2002", "date_of_birth": "1960-03-02", "sex": "female"}
    assert Person.objects.get().unseal_json("identity") == identity
    assert send(world, dicom("2002", "Else^Someone"))["tray"] == "other_name"


@pytest.mark.parametrize(
    ("given", "agrees"),
    [
        *((name, True) for name in ("MENSAH Abena", "Mensah", "A Mensah", "Abena Mensa", "Abena K Mensah", "1001")),
        *((name, False) for name in ("Kofi Mensah", "K Mensah", "Abena Owusu", "A M")),
    ],
)
def test_a_name_disagrees_only_where_it_contradicts(given, agrees):
    assert names_agree({"name": given, "reference": "1001"}, {"name": "Abena Mensah"}) == agrees


def test_what_is_in_doubt_waits_in_the_tray(world):
    person = registered(world, "1001")
    registered(world, "3003", "Demo Twin")
    registered(world, "3003", "Test Other")
    doubts = [send(world, **claim)["tray"] for claim in ({}, {"reference": "001001"}, {"reference": "3003"})]
    assert doubts == ["nobody", "similar", "several"]
    right, left = (send(world, dicom("1001", "Else^Someone", ImageLaterality=side)) for side in "RL")
    assert (right["tray"], right["visit"], eyes_by_visit(person)) == ("other_name", left["visit"], [])
    assert send(world, dicom("3003", "Twin^Demo"))["tray"] is None


def test_an_urgent_photograph_in_the_tray_is_flagged_and_its_referral_follows_the_match(world, sick):
    person = registered(world, "1001")
    visit = Visit.objects.get(id=send(world, sick(), eye="right")["visit"])
    send(world, eye="left")
    run_jobs()
    entry = TrayEntry.objects.waiting().urgent().get()
    world.grade(visit, right=4)
    tray.match(world.administrator, [entry], person)
    assert (step_of(person).kind, TrayEntry.objects.waiting().count()) == ("urgent", 1)
    with pytest.raises(RefusedError, match="dealt with"):
        tray.match(world.administrator, [entry], person)
    tray.undo_match(world.administrator, entry)
    assert (step_of(person).kind, TrayEntry.objects.waiting().urgent().get()) == ("invite", entry)
    record(world.administrator, entry.person, "note")
    tray.match(world.administrator, [entry], person)
    assert person.facts.count() == 1
    tray.undo_match(world.administrator, entry)
    assert (person.facts.count(), step_of(entry.person).kind) == (0, "urgent")


def test_reports_count_no_person_for_photographs_in_the_tray(world):
    def counted():
        funnel = overview(world.campaign)["funnel"]
        ledger = live_ledger(world.campaign)
        tables = ledger.section(str(ledger.today.year))
        in_ledger = [len(set(tables[unit]["person"])) for unit in (Unit.PEOPLE, Unit.REFERRALS)]
        return [funnel[name] for name in ("registered", "screened", "read", "referred")], in_ledger

    person = registered(world, "1001")
    visit = Visit.objects.get(id=send(world, eye="right")["visit"])
    run_jobs()
    world.grade(visit, right=4)
    assert counted() == ([1, 0, 0, 0], [1, 1])
    tray.match(world.administrator, [TrayEntry.objects.get()], person)
    assert counted() == ([1, 1, 1, 1], [1, 1])


def test_matched_eyes_share_the_days_visit_and_an_erasure_leaves_no_file_name(world):
    person = registered(world, "1001")
    send(world, reference="1001", eye="right")
    send(world, eye="left")
    entry = TrayEntry.objects.get()
    tray.match(world.administrator, [entry], person)
    assert eyes_by_visit(person) == [["left", "right"]]
    tray.undo_match(world.administrator, entry)
    assert (eyes_by_visit(person), eyes_by_visit(entry.person)) == ([["right"]], [["left"]])
    tray.match(world.administrator, [entry], person)
    withdraw_consent(world.administrator, person)
    assert not TrayEntry.objects.exists()
    assert send(world, reference="1001", taken_at=days_ago(1))["capture"] is None
    assert send(world, reference="1001")["capture"]


def test_sending_again_mends_the_side_person_site_and_acuity_and_overrules_nobody(world):
    person = registered(world, "7002")
    hospital = Facility.objects.create(campaign=world.campaign, name="Second hospital")
    image = healthy()
    first = send(world, image)
    site = world.campaign.site_set.create(name="Clinic", facility=hospital)
    again = send(world, image, reference="7002", eye="right", site=site.id, context={"acuity_right": "6/60"})
    assert (again["capture"], again["eye"], again["mended"], again["tray"]) == (first["capture"], "right", True, None)
    run_jobs()
    world.grade(person.visits.get(), right=0)
    assert (step_of(person).kind, step_of(person).facility) == ("refer", hospital)
    tray.send_back(world.reader, person.visits.get(), [Capture.objects.get()])
    again = send(world, image, reference="7002", eye="left")
    assert (again["eye"], again["tray"], Capture.objects.count()) == ("right", "sent_back", 1)
    corrections.move_picture(world.administrator, Capture.objects.get(), person)
    assert not TrayEntry.objects.filter(doubt="sent_back").exists()


def test_a_moved_picture_takes_no_acuity_from_its_wrong_claim(world):
    site = world.campaign.site_set.create(name="The only clinic")
    image = healthy()
    send(world, image, reference="1001")
    corrections.move_picture(world.administrator, Capture.objects.get(), registered(world, "1002"))
    send(world, image, reference="1001", context={"acuity_right": "6/6"})
    assert Visit.objects.values_list("site", "context").get() == (site.id, {})


def test_a_picture_moved_into_anothers_visit_overwrites_none_of_their_acuity(world):
    other = registered(world, "1002")
    send(world, reference="1002", context={"acuity_right": "6/60"})
    image = healthy()
    capture = Capture.objects.get(id=send(world, image, reference="1001")["capture"])
    corrections.move_picture(world.administrator, capture, other)
    send(world, image, reference="1001", context={"acuity_right": "6/6"})
    assert other.visits.get().context == {"acuity_right": "6/60"}


def test_a_chosen_person_takes_no_name_from_a_file_of_someone_else(world):
    chosen = send(world, reference="2002")["participant"]
    send(world, dicom("1001", "Demo^Ama", PatientBirthDate="19600302"), person=chosen)
    assert Person.objects.get().unseal_json("identity") == {"name": "2002", "reference": "2002"}


def test_a_file_that_was_registered_under_its_own_name_is_not_screened_twice(world):
    person = registered(world, "1001")
    file = CameraFile("1001_OD.jpg", healthy(), days_ago(1))
    receive_file(Sender(world.worker, world.campaign.id), plan_upload(file, world.campaign.id), bulk=False)
    assert send(world, file.content, reference="1001", eye="right")["duplicate"]
    assert eyes_by_visit(person) == [["right"]]


@pytest.mark.parametrize("dicom_first", [True, False])
@pytest.mark.parametrize(
    ("number", "name", "doubt"), [({}, "Demo^Ama", None), ({"reference": "1001"}, "Else^Someone", "other_name")]
)
def test_jpeg_and_dicom_of_one_image_are_one_capture(world, dicom_first, number, name, doubt):
    registered(world, "1001")
    picture = images.retina(700)
    files = [(dicom("1001", name, picture, ImageLaterality="L"), {}), (images.encode(picture, quality=85), number)]
    receipts = [send(world, content, **claim) for content, claim in (files if dicom_first else files[::-1])]
    assert (receipts[1]["duplicate"], receipts[1]["eye"], receipts[1]["tray"]) == (True, "left", doubt)
    assert Capture.objects.count() == 1


def test_a_second_exposure_is_never_taken_for_the_first(world, shared_data):
    picture = Image.open(shared_data / "captures" / "test_IDRiD_029.jpg").reduce(4)
    send(world, dicom("1001", "", picture))
    assert not send(world, images.encode(ImageChops.offset(picture, 2, 0)), reference="1001")["duplicate"]
    assert send(world, images.encode(picture, quality=75), reference="1001")["duplicate"]


def test_a_hazy_eye_that_moved_is_a_second_exposure(world):
    hazy = images.retina(600).filter(ImageFilter.GaussianBlur(25))
    send(world, dicom("1001", "", hazy))
    assert not send(world, images.encode(ImageChops.offset(hazy, 2, 0)), reference="1001")["duplicate"]


def test_an_undone_import_leaves_only_what_was_there_before_and_can_be_sent_again(world):
    person = registered(world, "1001")
    send(world, reference="1001", eye="right")
    batch = uuid.uuid4()
    image = healthy()
    send(world, image, reference="1001", eye="left", batch=batch)
    for claim in ({}, {"reference": "2026"}, {"reference": "2026", "taken_at": days_ago(9)}):
        send(world, eye="left", batch=batch, **claim)
    receipt = send(world, reference="1001", eye="left", batch=batch, taken_at=days_ago(9))
    run_jobs()
    world.grade(Visit.objects.get(id=receipt["visit"]), left=0)
    assert [imports.undo_import(world.administrator, Import.objects.get(), most=3) for _ in "12"] == [False, True]
    assert (list(Person.objects.all()), eyes_by_visit(person), TrayEntry.objects.count()) == ([person], [["right"]], 0)
    assert not send(world, image, reference="1001")["duplicate"]


def test_an_undone_import_leaves_nobody_to_call_though_its_tray_was_worked(world):
    batch = uuid.uuid4()
    person = Person.objects.get(id=send(world, reference="7001", eye="right", batch=batch)["participant"])
    send(world, eye="left", batch=batch)
    tray.match(world.administrator, [TrayEntry.objects.get()], person)
    assert imports.undo_import(world.administrator, Import.objects.get(), most=9)
    assert not Person.objects.exists()


def test_only_a_doctor_undoes_a_referral(world):
    visit = Visit.objects.get(id=send(world, reference="1001", eye="left", batch=uuid.uuid4())["visit"])
    run_jobs()
    world.grade(visit, left=3)
    assert imports.undo_import(world.administrator, Import.objects.get(), most=9)
    assert step_of(visit.person).kind == "refer"
    world.admit(world.reader, Role.ADMINISTRATOR)
    assert imports.undo_import(world.reader, Import.objects.get(), most=9)
    assert not Visit.objects.exists()


def test_another_campaigns_people_and_imports_are_out_of_reach(world, elsewhere):
    person = registered(world, "1001")
    batch = uuid.uuid4()
    image = healthy()
    send(world, image, reference="1001", batch=batch)
    assert send(elsewhere, image, person=person.id)["tray"] == "nobody"
    with pytest.raises(AssertionError, match="conflict"):
        send(elsewhere, batch=batch)
    with pytest.raises(RefusedError):
        tray.match(elsewhere.administrator, [TrayEntry.objects.get()], person)


def test_an_acuity_goes_with_its_picture_when_a_match_is_undone(world):
    person = registered(world, "1001")
    send(world, reference="1001", eye="right", context={"acuity_right": "6/6"})
    send(world, eye="left", context={"acuity_right": "6/12", "acuity_left": "6/60"})
    entry = TrayEntry.objects.get()
    tray.match(world.administrator, [entry], person)
    assert person.visits.get().context == {"acuity_right": "6/6", "acuity_left": "6/60"}
    tray.undo_match(world.administrator, entry)
    assert person.visits.get().context == {"acuity_right": "6/6"}
    assert entry.person.visits.get().context == {"acuity_right": "6/12", "acuity_left": "6/60"}
    tray.match(world.administrator, [entry], person)
    withdraw_consent(world.administrator, person)
    assert not Capture.objects.filter(sent_acuities__isnull=False).exists()
