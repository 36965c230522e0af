import csv
import re
import uuid

import pytest

from okulo.audit import log
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Facility, Role
from okulo.care.models import Fact, Notice
from okulo.privacy.audit_trail import events_about
from okulo.recall.bookings import book
from okulo.recall.briefs import briefs_of
from okulo.recall.calls import undo_call
from okulo.screening.models import Booking
from okulo_dashboard import list_copies
from tests.server.care import in_days, record, step_of
from tests.server.recall import clinic, photographed, plan, registered, ring, standings, to_ring_for
from tests.server.world import content_of, signed_in


def names_in(page):
    return re.findall(r"<bdi>(\w+) Sample</bdi>", page.text.partition("Calls made today")[0])


def form_of(page):
    return {name: re.search(rf'name="{name}" value="([^"]+)"', page.text)[1] for name in ("call", "version")}


def test_the_page_says_who_to_ring_and_why_with_the_most_pressing_first(world, later):
    registered(world, "New Sample")
    registered(world, "Recalled Sample", "recall", 10)
    registered(world, "Early Sample", "recall", 200)
    registered(world, "Referred Sample", "refer", 90)
    urgent = registered(world, "Urgent Sample", "urgent", 20, other_phones=["020 555 0199"])
    ring(world, urgent, "not_reached", note="Try after five")
    assert names_in(world.admin.get("/calls/")) == ["Referred", "Recalled", "New"]
    later(days=1)
    page = world.admin.get("/calls/")
    assert names_in(page) == ["Urgent", "Referred", "Recalled", "New"]
    for expected in ("tel:+233205550147", "020 555 0199", "Try after five", "Arrange their appointment"):
        assert expected in page.text


@pytest.mark.parametrize(("result", "days"), [("not_reached", 1), ("reached", 2), ("declined", 2)])
def test_no_result_takes_an_urgent_referral_off_the_list_for_long(world, later, result, days):
    person = registered(world, kind="urgent", due_in=20)
    ring(world, person, result)
    assert to_ring_for(world, person) == set()
    later(days=days)
    assert "urgent" in to_ring_for(world, person)


def test_a_recent_call_does_not_hide_a_new_step_or_a_missed_appointment(world, later):
    person = registered(world)
    ring(world, person, "declined")
    record(world.reader, person, "step_chosen", chosen_kind="refer", day=in_days(60))
    assert "referred" in to_ring_for(world, person)
    record(world.administrator, person, "booked", day=in_days(9))
    assert "appointment" in to_ring_for(world, person)
    ring(world, person, "reached")
    record(world.administrator, person, "booked", day=in_days(1))
    assert "appointment" in to_ring_for(world, person)
    ring(world, person, "reached")
    assert to_ring_for(world, person) == set()
    later(days=2)
    assert to_ring_for(world, person) == {"missed-hospital"}


def test_undoing_a_call_puts_back_all_that_it_passed_on(world):
    person = registered(world, kind="urgent", due_in=20)
    before = to_ring_for(world, person)
    assert before == {"urgent", "not-told"}
    call = ring(world, person, "reached")
    assert (step_of(person).patient_told, Notice.objects.undelivered().count()) == (True, 0)
    for _twice in range(2):
        assert world.admin.post(f"/calls/made/{call.id}/undo/").status_code == 302
    assert (step_of(person).patient_told, to_ring_for(world, person)) == (False, before)
    call = ring(world, person, "declined")
    world.admin.post(f"/referrals/facts/{call.fact_id}/", {"retract": "", "why": "Another patient"})
    assert (step_of(person).patient_told, to_ring_for(world, person)) == (False, before)


@pytest.mark.parametrize(("result", "standing"), [("reached", "booked"), ("declined", "cancelled")])
def test_a_call_invites_someone_or_frees_their_place(world, result, standing):
    person = registered(world)
    book(world.administrator, person, plan(world, 4))
    call = ring(world, person, result)
    assert (standings(person), Booking.objects.invited().count()) == ([standing], 1)
    assert to_ring_for(world, person) == set()
    undo_call(world.administrator, call)
    assert (standings(person), Booking.objects.invited().count()) == (["booked"], 0)
    assert to_ring_for(world, person) == {"invite"}


def test_a_double_click_is_one_attempt_and_an_old_page_passes_on_no_newer_news(world):
    person = registered(world)
    path = f"/calls/{person.id}/"
    form = form_of(world.admin.get("/calls/"))
    for _twice in range(2):
        answer = world.admin.post(path, form | {"result": "not_reached"}, headers={"X-Requested-With": "fetch"})
        assert "Undo" in answer.text
    assert step_of(person).failed_attempts == 1
    record(world.reader, person, "step_chosen", chosen_kind="urgent", day=in_days(9))
    assert world.admin.post(path, form | {"call": uuid.uuid4(), "result": "reached"}).status_code == 409
    assert world.admin.post(path, form | {"call": uuid.uuid4(), "result": "died"}).status_code == 400
    assert not Fact.objects.filter(what__in=["reached", "died"]).exists()


@pytest.mark.parametrize("path", ["/calls/?", "/referrals/?", "/failsafe/?tab=not-booked&"])
def test_lists_are_filtered_printed_and_downloaded(world, later, path):
    hill = clinic(world, "Hill clinic")
    far = Facility.objects.create(campaign=world.campaign, name="Far hospital")
    registered(world, "Hill Sample", "refer", 10, home_clinic=hill.id)
    record(world.administrator, registered(world, "Far Sample", "refer", 20), "assigned", facility=far)
    record(world.administrator, registered(world, "Owned Sample", "refer", 30), "assigned", owner=world.reader)
    filters = {
        f"clinic={hill.id}": ["Hill"],
        f"hospital={far.id}": ["Far"],
        f"owner={world.reader.id}": ["Owned"],
        f"since={in_days(20)}": ["Far", "Owned"],
        f"since={in_days(10)}&until={in_days(20)}&mine": ["Hill", "Far"],
    }
    later(days=15)
    client = world.admin
    for query, names in filters.items():
        assert names_in(client.get(path + query)) == names
        assert re.findall(r"(\w+) Sample", client.get(f"{path}{query}&copy=print").text) == names
        rows = csv.DictReader(content_of(client.get(f"{path}{query}&copy=csv")).decode("utf-8-sig").splitlines())
        assert [(row["Name"], row["Phone"]) for row in rows] == [(f"{name} Sample", "'+233205550147") for name in names]
    assert "errorlist" in client.get(f"{path}since=soon").text
    for use in ("copy=csv", "write=1"):
        assert client.get(f"{path}clinic=nowhere&{use}").status_code == 400


def test_the_log_says_whose_names_were_shown_and_holds_every_copy(world, monkeypatch):
    shown = registered(world, "=Formula Sample")
    unseen = registered(world, kind="recall", due_in=300)
    for query in ("", "", "?copy=print", "?copy=print"):
        world.admin.get(f"/calls/{query}")
    assert "'=Formula" in content_of(world.admin.get("/calls/?copy=csv")).decode()
    listings = [events_about(each).filter(action=Action.NAME_LISTED).count() for each in (shown, unseen)]
    assert (listings, Event.objects.filter(action=Action.LIST_COPIED).count()) == ([4, 0], 3)
    assert not any(log.check_chain())
    monkeypatch.setitem(list_copies.MOST_ROWS, "csv", 0)
    assert "Narrow it" in world.admin.get("/calls/?copy=csv").text


def test_names_go_only_to_those_who_need_them(world):
    photographed(world, registered(world, "Unread Sample"))
    registered(world, "Referred Sample", "refer", 30)
    registered(world, "New Sample")
    assert names_in(world.admin.get("/referrals/?tab=awaiting")) == ["Unread"]
    for copy in ("", "print"):
        assert "Unread" not in signed_in(world.reader).get(f"/referrals/?tab=awaiting&copy={copy}").text
    nurse = world.member("nurse", Role.GRADER)
    nurse.memberships.update(role=Role.HOSPITAL_STAFF, facility=world.facility)
    assert re.findall(r"(\w+) Sample", signed_in(nurse).get("/referrals/?tab=invited&copy=print").text) == ["Referred"]


def test_a_caller_offers_a_day_only_when_the_recall_is_near(world):
    people = [registered(world, "Near Sample", "recall", 10), registered(world, "Far Sample", "recall", 300)]
    briefs = briefs_of(world.administrator, [person.id for person in people])
    assert [brief.errands for brief in briefs] == [["Offer them a screening day."], []]


def test_a_clinic_rings_everyone_whom_it_expects_even_those_with_no_clinic(world):
    hill = clinic(world, "Hill clinic")
    day = plan(world, 5)
    for person in (registered(world, "Roaming Sample"), registered(world, "Hill Sample", home_clinic=hill.id)):
        book(world.administrator, person, day)
    found = {
        f"clinic={day.site_id}": ["Hill", "Roaming"],
        f"since={in_days(5)}&until={in_days(5)}": ["Hill", "Roaming"],
        f"clinic={hill.id}": [],
        f"since={in_days(6)}": [],
    }
    assert {query: sorted(names_in(world.admin.get(f"/calls/?tab=invite&{query}"))) for query in found} == found


def test_a_list_that_goes_on_past_its_last_page_says_so(world, monkeypatch):
    monkeypatch.setattr("okulo_dashboard.views.calls.CARDS_A_PAGE", 1)
    monkeypatch.setattr("okulo_dashboard.views.calls.MOST_PAGES", 2)
    for _ in range(3):
        registered(world)
    assert ["This list goes on" in world.admin.get(f"/calls/?page={page}").text for page in (1, 2)] == [False, True]
