"""The hospital's side of a referral, and what its findings say of the grades."""

import re
import uuid
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import reverse

from okulo.accounts.users import set_password
from okulo.audit.models import Action, Event
from okulo.campaigns import members
from okulo.campaigns.models import Facility, Role
from okulo.care import facts
from okulo.care.links import referral_link
from okulo.care.models import Comparison, HospitalEye, Topic
from okulo.privacy import erasure, merging
from tests import images
from tests.server.care import examined, failing, in_days, record, screened, state_of, step_of
from tests.server.world import PASSWORD, days_ago, signed_in

LASERED = {
    "right-stage": 4,
    "right-oedema": "centre",
    "right-acuity": "6/36",
    "right-treatments": ["panretinal_laser", "anti_vegf"],
    "left-stage": "unseen",
    "left-others": ["cataract"],
}


def staff_at(world, facility):
    name = f"nurse-{facility.id.hex[:6]}"
    return members.add_member(world.administrator, world.campaign, name, Role.HOSPITAL_STAFF, facility)


@pytest.fixture
def nurse(world):
    return staff_at(world, world.facility)


def scanned(person_id):
    return urlsplit(referral_link(person_id)).path


def images_on(page):
    return re.findall(r'<img\s+src="(/referrals/images/[^"]+)"', page.text)


def verdicts():
    return {(each.reader.username if each.reader else each.scored): each.verdict for each in Comparison.objects.all()}


def test_a_scanned_code_leads_through_signing_in_to_the_referral_and_its_images(world, nurse):
    person = screened(world)
    set_password(nurse, PASSWORD)
    client = Client()
    sign_in = client.get(scanned(person.id))["Location"]
    page = client.post(sign_in, {"username": nurse.username, "password": PASSWORD}, follow=True)
    assert images.NAME in page.text
    assert "Severe" in page.text
    assert not re.search(r"<dd>\s*None", page.text)
    assert [client.get(each)["Content-Type"] for each in images_on(page)] == ["image/jpeg"] * 2
    seen = Event.objects.filter(actor=nurse.username).values_list("action", flat=True)
    assert {Action.IDENTITY_VIEWED, Action.IMAGE_VIEWED} <= set(seen)


def test_the_code_outlives_a_merge_and_a_move_and_tells_the_wrong_hospital_nothing(world, nurse):
    earlier = screened(world, 0, captured_at=days_ago(400))
    unreferred_image = reverse("referral-image", args=[earlier.visits.get().captures.first().id])
    person = screened(world)
    merging.merge(world.reader, merging.propose(world.reader, earlier, person))
    client = signed_in(nurse)
    pictures = images_on(client.get(scanned(person.id)))
    assert len(pictures) == 2
    assert client.get(unreferred_image).status_code == 404

    district = Facility.objects.create(campaign=world.campaign, name="District")
    record(world.administrator, person, "assigned", facility=district)
    assert images_on(signed_in(staff_at(world, district)).get(scanned(person.id))) == pictures
    assert client.get(pictures[0]).status_code == 404
    refused, unknown = (client.get(scanned(each)) for each in (person.id, uuid.uuid4()))
    assert refused.status_code == unknown.status_code == 404
    assert refused.text.partition("<main")[2] == unknown.text.partition("<main")[2]


def test_a_hospital_reports_on_each_eye_corrects_it_and_books_the_review(world, nurse):
    person = screened(world, 4)
    client = signed_in(nurse)
    address = reverse("next-step", args=[person.id])
    client.post(address, {"what": "booked", "appointment": in_days(3)})
    report = LASERED | {"what": "treated", "review": in_days(30), "seen_early": "on"}
    for slip, why in (
        ({"what": "seen"}, "A treatment is ticked"),
        ({"right-oedema": ""}, "Grade the macula"),
        ({"what": "seen", "right-treatments": []}, "say why in the note"),
        ({"right-acuity": "6/7"}, "valid choice"),
    ):
        assert why in client.post(address, report | slip).text
    assert state_of(person) == ("urgent", "booked")

    page = client.post(address, report, follow=True)
    assert len(images_on(page)) == 2
    assert step_of(person).decision == ("hospital_care", "under_hospital", in_days(30))
    fact = person.facts.get(what="treated")
    correction = reverse("change-fact", args=[fact.id])
    assert re.search(r'value="6/36"\s+selected', client.get(correction).text)
    client.post(correction, LASERED | {"what": "treated", "review": in_days(40), "right-acuity": "6/60", "why": "Slip"})
    assert client.get(correction)["Location"] == address
    right, left = HospitalEye.objects.filter(fact__retracted_at=None)
    assert (right.stage, right.acuity, right.treatments) == (4, "6/60", LASERED["right-treatments"])
    assert left.finding().is_unclear
    assert step_of(person).due_on == in_days(40)

    client.post(address, {"what": "booked", "appointment": in_days(35)})
    assert state_of(person) == ("hospital_care", "booked")
    facts.retract_fact(nurse, person.facts.get(day=in_days(35)), "Wrong patient")
    assert person.notices.filter(topic=Topic.CANCELLED).count() == 1
    erasure.withdraw_consent(world.administrator, person)
    assert not HospitalEye.objects.exclude(acuity="").exists()
    assert client.get(scanned(person.id)).status_code == 404


@pytest.mark.parametrize("explained", [{"note": "Stable"}, {"right-stage": 1, "right-oedema": "none"}])
def test_a_discharge_that_leaves_a_grave_eye_ungraded_must_be_explained(world, nurse, explained):
    person = screened(world, 4)
    client = signed_in(nurse)
    address = reverse("next-step", args=[person.id])
    client.post(address, LASERED | {"what": "treated"})
    for slip in ({}, {"left-stage": 0, "left-oedema": "none"}, {"right-stage": "unseen"}):
        assert "say why in the note" in client.post(address, {"what": "seen"} | slip).text
    client.post(address, {"what": "seen"} | explained)
    assert step_of(person).kind == "recall"


@pytest.mark.parametrize("treatment", [{}, {"right-treatments": ["anti_vegf"], "left-stage": 0, "left-oedema": "none"}])
def test_someone_who_was_treated_and_never_graded_is_not_discharged_without_a_word(world, nurse, treatment):
    person = screened(world, 4)
    record(nurse, person, "attended")
    client = signed_in(nurse)
    address = reverse("next-step", args=[person.id])
    client.post(address, {"what": "treated"} | treatment)
    client.post(address, {"what": "monitored"})
    assert "have no grade since" in client.post(address, {"what": "seen"}).text
    assert step_of(person).kind == "hospital_care"
    client.post(address, {"what": "seen", "right-stage": 1, "right-oedema": "none"})
    assert step_of(person).kind == "recall"


def test_nobody_is_rung_about_an_appointment_once_they_have_been_seen(world, nurse):
    person = screened(world, 4)
    record(nurse, person, "booked", day=in_days(3))
    assert person.notices.undelivered().filter(topic=Topic.APPOINTMENT).exists()
    report = record(nurse, person, "treated", seen_early=True)
    assert not person.notices.undelivered().exists()
    facts.retract_fact(nurse, report, "Wrong patient")
    assert person.notices.undelivered().filter(topic=Topic.APPOINTMENT).exists()


def test_staff_find_only_their_own_patients_and_see_what_each_is_waiting_for(world, nurse):
    unreferred = screened(world, 0)
    unbooked, booked, seen = (screened(world) for _ in range(3))
    record(nurse, booked, "booked", day=in_days(3))
    record(nurse, seen, "attended")
    client = signed_in(nurse)

    def listed(page):
        return {each for each in (unreferred, unbooked, booked, seen) if each.code in page.text}

    def found(text):
        return listed(client.post(reverse("find-referral"), {"text": text}, follow=True))

    assert found(images.NAME.split()[0]) == {unbooked, booked, seen}
    assert found(booked.code) == {booked}
    assert not client.post(reverse("find-referral"), {"text": unreferred.code}, follow=True).context["rows"]
    for tab, person in {"to-book": unbooked, "booked": booked, "report-due": seen}.items():
        assert listed(client.get("/referrals/", {"tab": tab})) == {person}


def test_a_false_referral_scores_its_readers_who_are_told_once(world, nurse):
    grader = world.member("grader", Role.GRADER)
    visit = world.visit()
    world.grade(visit, grader, right=2, left=0)
    world.grade(visit, right=2, left=0)
    report = record(nurse, visit.person, "seen", eyes=examined(right=1, left=0))
    assert verdicts() == dict.fromkeys(("grader", "north-reader", "final"), "false_referral") | {"model": "clear"}

    client = signed_in(grader)
    address = reverse("hospital-comparison", args=[visit.id])
    assert "disagreed with your grade: 1" in client.get("/queue/").text
    assert address in client.get(reverse("own-hospital-findings")).text
    page = client.get(address).text
    assert "False referral" in page
    assert "north-reader" not in page
    record(nurse, visit.person, "note")
    assert "disagreed with your grade" not in client.get("/queue/").text

    world.grade(visit, reason="With hindsight", confirmed=True, right=1, left=0)
    assert verdicts()["final"] == verdicts()["north-reader"] == "false_referral"
    facts.retract_fact(nurse, report, "Wrong patient")
    assert verdicts() == {}


def test_disease_found_in_someone_who_was_not_referred_is_a_miss_with_its_case(world):
    missed = screened(world, 0)
    confirmed = screened(world, 2)
    report = {"what": "monitored", "hospital": world.facility.id, "right-stage": 3, "right-oedema": "none"}
    for person in (missed, confirmed):
        world.admin.post(reverse("next-step", args=[person.id]), report)
    assert (step_of(missed).kind, step_of(missed).facility) == ("hospital_care", world.facility)

    address = world.url("hospital-findings/")
    scores = world.admin.get(address).context["scores"]
    figures = {each.scored: [(share.count, share.total) for share in each.shares] for each in scores}
    assert figures["final"] == figures["reader"] == [(0, 1), (1, 2), (0, 2)]
    assert figures["model"] == [(0, 0), (2, 2), (0, 2)]
    cases = world.admin.get(address, {"scored": "final", "cases": "missed"}).text
    assert (missed.code in cases, confirmed.code in cases) == (True, False)
    assert not world.admin.get(address, {"until": in_days(-1)}).context["scores"]


def test_a_coordinator_s_word_that_someone_moved_leaves_a_grave_referral_for_a_doctor(world):
    person = screened(world, 4)
    record(world.administrator, person, "moved")
    assert state_of(person) == ("urgent", "created")
    assert "doctor" in failing(world)
    record(world.reader, person, "moved")
    assert step_of(person).departure == "moved"
    assert "doctor" not in failing(world)
