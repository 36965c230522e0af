"""One next step for each person, through the services and the pages."""

import re

import pypdfium2
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from okulo.campaigns import members
from okulo.campaigns.models import Facility, Membership, Role, Site
from okulo.care import facts
from okulo.care.models import Addressee, NextStep
from okulo.clinical.record import Happening
from okulo.common.errors import RefusedError
from okulo.letters.printing import print_letter
from okulo.people.models import Person
from tests.server.care import failing, in_days, record, screened, state_of, step_of
from tests.server.world import days_ago, signed_in


@pytest.fixture
def coordinator(world):
    return world.member("coordinator", Role.COORDINATOR)


def words_of(letter):
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(letter)).split())


def test_a_referral_goes_from_open_to_treated_and_the_person_keeps_a_step(world, coordinator):
    person = screened(world, captured_at=days_ago(30))
    assert (step_of(person).facility, step_of(person).owner) == (world.facility, world.administrator)
    client = signed_in(coordinator)
    for what, day, more in [
        ("sent", -29, {}),
        ("booked", -28, {"appointment": in_days(-20)}),
        ("missed", -20, {}),
        ("booked", -19, {"appointment": in_days(-2)}),
        ("treated", -2, {"review": in_days(60)}),
    ]:
        form = {"what": what, "on": in_days(day), "note": "Told <b>Kofi</b>"} | more
        page = client.post(f"/referrals/{person.id}/", form, follow=True)
        assert "Recorded." in page.text
    assert (step_of(person).kind, step_of(person).due_on) == ("hospital_care", in_days(60))
    assert "Told &lt;b&gt;Kofi" in page.text
    assert b"Kofi" not in bytes(person.facts.last().sealed_note)
    assert (person.visits.get().step.status, person.visits.get().step.outcome) == ("attended", "treated")


@pytest.mark.parametrize(
    ("context", "laser", "kind", "says"),
    [
        ({"acuity_left": "CF"}, False, "refer", "sight is poorer"),
        ({"pregnant": True}, False, "recall", "in pregnancy"),
        ({}, True, "refer", "treated before"),
    ],
)
def test_stage_0_does_not_reassure_where_an_added_rule_applies(world, context, laser, kind, says):
    person = screened(world, {"stage": 0, "laser": laser}, context=context)
    assert (step_of(person).kind, step_of(person).due_on < in_days(181)) == (kind, True)
    letter = words_of(print_letter(world.administrator, person, Addressee.PATIENT))
    assert (says in letter, "no damage" in letter) == (True, False)


def test_a_doctor_notes_poor_sight_once(world, coordinator):
    person = screened(world, 0, context={"acuity_left": "CF"}, captured_at=days_ago(9))
    with pytest.raises(RefusedError, match="Only an ophthalmologist"):
        record(coordinator, person, "sight_explained")
    record(world.reader, person, "sight_explained")
    screened(world, 0, context={"acuity_left": "CF"}, person=person.id)
    assert (step_of(person).kind, step_of(person).due_on) == ("recall", in_days(365))


def test_someone_screened_and_not_yet_graded_is_off_the_recall_list(world):
    person = screened(world, 0, captured_at=days_ago(360))
    assert failing(world) == {"recall-due"}
    world.visit(person=person.id)
    assert (step_of(person).kind, failing(world)) == ("awaiting_grade", set())


def test_an_urgent_referral_is_set_aside_only_after_three_attempts_and_by_a_doctor(world, coordinator, later):
    person = screened(world, 4)
    for _ in range(3):
        with pytest.raises(RefusedError, match="three attempts"):
            record(world.reader, person, "set_aside")
        record(coordinator, person, "not_reached")
    with pytest.raises(RefusedError, match="Only an ophthalmologist"):
        record(coordinator, person, "set_aside")
    assert person.code in signed_in(world.reader).get("/referrals/?tab=doctor").text

    record(world.reader, person, "set_aside")
    assert state_of(person) == ("urgent", "set_aside")
    assert all(person.code in world.admin.get(f"/referrals/?tab={tab}").text for tab in ("urgent", "set-aside"))
    assert "try-again" not in failing(world)
    later(days=90)
    assert "try-again" in failing(world)


@pytest.mark.parametrize(("stage", "kind"), [(0, "recall"), ("ungradable", "retake")])
def test_a_recall_or_retake_outlives_not_being_reached(world, coordinator, stage, kind):
    person = screened(world, stage)
    for what in ("declined", "set_aside"):
        record(coordinator, person, what)
    assert (*state_of(person), step_of(person).try_again_on) == (kind, "set_aside", in_days(90))


@pytest.mark.parametrize("what", ["died", "attended", "seen"])
def test_a_mistake_is_retracted_with_a_reason_and_the_history_keeps_both(world, what):
    person = screened(world, 4)
    fact = record(world.administrator, person, what)
    assert state_of(person) != ("urgent", "created")
    url = f"/referrals/facts/{fact.id}/"
    assert world.admin.post(url, {"retract": "", "why": " "}).status_code == 400
    page = world.admin.post(url, {"retract": "", "why": "<i>Wrong row</i>"}, follow=True).text
    assert state_of(person) == ("urgent", "created")
    assert all(text in page for text in ("Retracted", "&lt;i&gt;Wrong row", Happening(what).label))
    assert world.admin.post(url, {"retract": "", "why": "Again"}).status_code == 409


def test_a_booking_is_corrected_in_its_place(world):
    person = screened(world, captured_at=days_ago(20))
    booking = record(world.administrator, person, "booked", on=in_days(-15), day=in_days(-5))
    record(world.administrator, person, "missed")
    form = {"what": "booked", "on": in_days(-15), "appointment": in_days(-6), "why": "Misread"}
    world.admin.post(f"/referrals/facts/{booking.id}/", form)
    assert (step_of(person).status, step_of(person).appointment_on) == ("missed", in_days(-6))


@pytest.mark.parametrize(
    ("what", "days", "refusal"),
    [
        ("missed", {}, "before its day"),
        ("treated", {}, "before the appointment"),
        ("booked", {"day": 45 * 365}, "within the next two years"),
        ("booked", {}, "Give the date"),
        ("booked", {"day": -30}, "no open referral on the day"),
        ("attended", {"on": 10}, "still to come"),
        ("died", {"on": -30}, "photographed after that day"),
    ],
)
def test_a_step_that_cannot_have_happened_is_refused(world, what, days, refusal):
    person = screened(world)
    record(world.administrator, person, "booked", day=in_days(10))
    with pytest.raises(RefusedError, match=refusal):
        record(world.administrator, person, what, **{name: in_days(number) for name, number in days.items()})
    record(world.administrator, person, "treated", seen_early=True)
    assert person.facts.count() == 2


def test_a_doctor_chooses_another_step_with_a_reason_and_only_a_doctor_undoes_that(world, coordinator):
    person = screened(world, 2)
    choice = {"chosen_kind": "recall", "day": in_days(100)}
    with pytest.raises(RefusedError, match="Write a note"):
        record(world.reader, person, "step_chosen", note="", **choice)
    fact = record(world.reader, person, "step_chosen", **choice)
    assert step_of(person).decision == ("recall", "doctors_choice", in_days(100))
    with pytest.raises(RefusedError, match="not yours"):
        facts.retract_fact(coordinator, fact, "No")


def test_letters_and_pages_follow_the_standing_grades(world):
    world.configure(reading_policy="double")
    visit, (first, second, _third) = world.visit(), world.readers(3)
    world.grade(visit, first, right=4, left=0)
    assert "Provisional" in words_of(print_letter(world.administrator, visit.person, Addressee.HOSPITAL))
    world.grade(visit, first, reason="Wrong case", right=0, left=0)
    assert step_of(visit.person).kind == "awaiting_grade"
    with pytest.raises(RefusedError, match="no such letter"):
        print_letter(world.administrator, visit.person, Addressee.HOSPITAL)

    world.grade(visit, second, right=2, left=0)
    letter = words_of(print_letter(world.administrator, visit.person, Addressee.HOSPITAL))
    assert ("Stage: Moderate" in letter, "Moderate retinopathy" in letter, "roliferative" in letter) == (
        True,
        True,
        False,
    )


def test_a_second_reader_learns_nothing_of_the_first_read_anywhere(world):
    world.configure(reading_policy="double")
    visit, (first, second, _third) = world.visit(), world.readers(3)
    world.grade(visit, first, right=4, left=0)
    client, person = signed_in(second), visit.person_id
    pages = [client.get(path) for path in (f"/people/{person}/", f"/referrals/{person}/", "/referrals/", "/failsafe/")]
    pages += [client.post(f"/referrals/{person}/letter/", {"to": "hospital"}), client.post(f"/cases/{visit.id}/fhir/")]
    for page in pages:
        assert "waiting for your own reading" in page.text
        # A list's filter offers every colleague as an owner.
        shown = re.sub(r'<select name="owner".*?</select>', "", page.text, flags=re.DOTALL)
        assert not any(text in shown for text in ("roliferative", "Urgent referral", first.username))
    assert "Proliferative" in world.admin.get(f"/referrals/{person}/").text
    world.grade(visit, second, right=4, left=0)
    assert "Proliferative" in client.get(f"/referrals/{person}/").text


def test_hospital_staff_see_and_act_on_their_own_facilitys_referrals_alone(world):
    other = Facility.objects.create(campaign=world.campaign, name="District hospital")
    here, there = (Site.objects.create(campaign=world.campaign, facility=each) for each in (world.facility, other))
    own, foreign, well = screened(world, site=here.id), screened(world, site=there.id), screened(world, 0, site=here.id)
    record(world.administrator, own, "note", note="Owes money")
    nurse = world.member("nurse", Role.FIELD_WORKER)
    Membership.objects.filter(user=nurse).update(role=Role.HOSPITAL_STAFF, facility=world.facility)
    client = signed_in(nurse)

    listed = "".join(client.get(f"/referrals/?tab={tab}").text for tab in ("referrals", "discharged"))
    assert [each.code in listed for each in (own, foreign, well)] == [True, False, False]
    assert [client.get(f"/referrals/{each.id}/").status_code for each in (foreign, well)] == [404, 404]
    assert "Owes money" not in client.post(f"/referrals/{own.id}/contact/").text
    with pytest.raises(RefusedError):
        record(nurse, own, "died")
    facts.retract_fact(nurse, record(nurse, own, "seen"), "Wrong patient")
    assert state_of(own) == ("refer", "created")


def test_a_site_chooses_the_facility_and_a_move_voids_the_booking_and_is_listed(world):
    other = Facility.objects.create(campaign=world.campaign, name="District hospital")
    site = Site.objects.create(campaign=world.campaign, name="Village", facility=other)
    person, unplaced = screened(world, site=site.id), screened(world)
    assert (step_of(person).facility, step_of(unplaced).facility) == (other, None)
    with pytest.raises(RefusedError, match="Choose a facility"):
        record(world.administrator, unplaced, "sent")
    record(world.administrator, person, "booked", day=in_days(5))
    world.admin.post(f"/referrals/{person.id}/assign/", {"facility": world.facility.id, "owner": world.reader.id})
    step = step_of(person)
    assert (step.facility, step.appointment_on, step.owner) == (world.facility, None, world.reader)
    assert failing(world) == {"not-booked", "not-told", "unassigned"}


def test_the_failsafe_follows_a_person_through_every_way_of_getting_stuck(world, later):
    visit = world.visit()
    person = visit.person
    assert failing(world) == set()
    later(days=22)
    assert failing(world) == {"unread"}
    world.grade(visit, right=2, left=0)
    assert failing(world) == set()
    later(days=15)
    assert failing(world) == {"not-booked"}
    assert visit.code in world.admin.get("/failsafe/").text
    record(world.administrator, person, "booked", day=in_days(700))
    assert failing(world) == {"not-attended"}
    later(days=701)
    record(world.administrator, person, "booked", day=in_days(0))
    record(world.administrator, person, "attended")
    assert failing(world) == {"no-outcome"}
    record(world.administrator, person, "monitored")
    assert failing(world) == set()
    later(days=181)
    assert failing(world) == {"no-news"}
    record(world.administrator, person, "seen")
    later(days=340)
    assert failing(world) == {"recall-due"}


def test_the_failsafe_finds_missing_eyes_readers_and_owners(world):
    world.grade(world.visit(["left"]), left=0)
    world.put_visit("00000000-0000-4000-8000-000000000001", captured_at=days_ago(2))
    world.configure(coordinator=world.reader)
    screened(world)
    assert failing(world) == {"incomplete", "unfinished"}
    members.remove_member(world.administrator, world.reader.memberships.get())
    assert failing(world) == {"incomplete", "unfinished", "unassigned", "no-reader"}


def test_everyone_on_a_roster_has_a_step(world):
    preview = world.admin.post(
        world.url("import/"), {"file": SimpleUploadedFile("a.csv", b"Name\nTest One\nTest Two\n")}
    )
    world.admin.post(preview["Location"])
    assert Person.objects.count() == 2
    assert set(NextStep.objects.values_list("kind", "due_on", "owner")) == {
        ("invite", in_days(90), world.administrator.id)
    }


def test_an_urgent_referral_that_was_never_sent_is_not_discharged_without_a_word(world):
    person = screened(world, 4)
    with pytest.raises(RefusedError, match="Write a note"):
        record(world.administrator, person, "seen", note="")
    record(world.administrator, person, "sent", note="")
    record(world.administrator, person, "seen", note="")
    assert step_of(person).kind == "recall"
