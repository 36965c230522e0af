import re
from datetime import time

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.care import sending
from okulo.care.facts import retract_fact
from okulo.care.models import NextStep, Notice
from okulo.common.errors import RefusedError
from okulo.people.models import Person
from okulo.privacy import erasure, merging
from okulo.recall import attendance, days
from okulo.recall.bookings import book, cancel_booking, fill_day, free_places
from okulo.recall.due import next_in_line
from okulo.screening.models import Booking, ScreeningDay
from tests.server.care import in_days, record
from tests.server.recall import clinic, day_plan, photographed, plan, registered, ring, standings, to_ring_for
from tests.server.world import days_ago, signed_in


def line_for(world, day, catchment="usual"):
    return next_in_line(world.administrator, day, catchment, 20)


def test_a_day_is_filled_by_risk_and_lateness(world):
    def due(kind, reason, late, **identity):
        person = registered(world, **identity)
        NextStep.objects.filter(person=person).update(kind=kind, reason=reason, due_on=in_days(-late))
        return person.id

    expected = [
        due("retake", "ungradable", -20),
        due("recall", "pregnancy", -21),
        due("recall", "none", 400),
        due("recall", "mild", 10, home_clinic=clinic(world).id),
        due("invite", "never_screened", 10),
        due("recall", "none", 50),
        due("recall", "none", -35),
    ]
    for left_out in [("recall", "mild", -60), ("recall", "pregnancy", -30), ("refer", "moderate", 9)]:
        due(*left_out)
    ring(world, registered(world), "declined")
    book(world.administrator, registered(world), plan(world, 20))
    far_away = due("recall", "none", 900, home_clinic=clinic(world, "Hill clinic").id)
    day = plan(world, 7, places=3)
    assert line_for(world, day) == expected
    assert line_for(world, day, "own") == [expected[3]]
    assert line_for(world, day, "everyone") == [*expected[:2], far_away, *expected[2:]]

    shown = re.findall(r'name="person"\s+value="([^"]+)"', world.admin.get(f"/days/{day.id}/fill/").text)
    assert shown == list(map(str, expected[:3]))
    record(world.administrator, Person.objects.get(id=expected[0]), "died")
    for _twice in range(2):
        world.admin.post(f"/days/{day.id}/fill/", {"person": [*expected, "nonsense"]})
    assert set(day.bookings.values_list("person", flat=True)) == set(expected[1:4])
    assert not Booking.objects.invited().exists()


def test_booking_again_moves_a_person_and_a_full_day_takes_nobody(world):
    user = world.administrator
    person = registered(world)
    first = plan(world, 3, places=1)
    assert book(user, person, first, told=True) == book(user, person, first)
    with pytest.raises(RefusedError, match="full"):
        book(user, registered(world), first)
    moved = book(user, person, plan(world, 9))
    assert (standings(person), free_places(first)) == (["moved", "booked"], 1)
    assert to_ring_for(world, person) == {"changed"}
    ring(world, person, "reached")
    cancel_booking(user, moved)
    assert to_ring_for(world, person) == {"changed"}
    assert line_for(world, first).count(person.id) == 0
    assert person.id in line_for(world, plan(world, 12))


def test_a_moved_or_cancelled_day_tells_its_people(world):
    user = world.administrator
    day = plan(world, 5)
    told = registered(world, "Told Sample")
    untold = registered(world)
    book(user, told, day, told=True)
    book(user, untold, day)
    assert days.change_day(user, day, day_plan(world, 5, places=20)) == 0
    assert to_ring_for(world, told) == set()
    assert days.change_day(user, day, day_plan(world, 6)) == 2
    assert (to_ring_for(world, told), to_ring_for(world, untold)) == ({"changed"}, {"invite"})
    ring(world, told, "reached")

    world.admin.post(f"/days/{day.id}/cancel/")
    assert (to_ring_for(world, told), to_ring_for(world, untold)) == ({"changed"}, {"first"})
    assert "is cancelled" in world.admin.get(f"/calls/?day={day.id}").text
    assert "Told Sample" in world.admin.get(f"/days/{day.id}/").text
    book(user, untold, plan(world, 9))
    world.admin.post(f"/days/{day.id}/cancel/", {"undo": ""})
    assert (standings(told), standings(untold)) == (["booked"], ["cancelled", "booked"])


def test_a_visit_marks_attendance_however_late_it_arrives(world, later):
    day = plan(world, 0, places=3)
    came, offline, absent, walked_in = (registered(world) for _ in range(4))
    for person in (came, offline, absent):
        book(world.administrator, person, day, told=True)
    photographed(world, came)
    photographed(world, walked_in, site=day.site_id)
    assert (standings(came), walked_in.bookings.get().walk_in) == (["attended"], True)
    assert set(Booking.objects.invited().values_list("person", flat=True)) == {came.id, offline.id, absent.id}

    later(days=2)
    assert to_ring_for(world, offline) == to_ring_for(world, absent) == {"did-not-come"}
    next_day = plan(world, 5)
    fill_day(world.administrator, next_day, line_for(world, next_day))
    photographed(world, offline, captured_at=days_ago(2))
    photographed(world, absent, captured_at=days_ago(300))
    assert (standings(offline), standings(absent)) == (["attended", "cancelled"], ["missed", "booked"])


def test_someone_who_misses_twice_is_rung_before_they_take_another_place(world, later):
    person = registered(world)
    for offered in (True, True, False):
        day = plan(world, 1)
        assert (line_for(world, day) == [person.id]) == offered
        if offered:
            book(world.administrator, person, day)
            ring(world, person, "reached")
        later(days=2)
        assert to_ring_for(world, person) == {"did-not-come"}
    ring(world, person, "reached")
    assert to_ring_for(world, person) == set()
    later(days=14)
    assert to_ring_for(world, person) == {"did-not-come"}


def test_an_arrival_noted_by_hand_waits_for_photographs_and_can_be_undone(world, later):
    day = plan(world, 0)
    person = registered(world)
    booking = book(world.administrator, person, day, told=True)
    for action, standing in [("arrive", "attended"), ("undo-arrival", "booked"), ("arrive", "attended")]:
        signed_in(world.worker).post(f"/days/{day.id}/{booking.id}/", {"action": action})
        assert standings(person) == [standing]
    assert signed_in(world.worker).post(f"/days/{day.id}/{booking.id}/", {"action": "cancel"}).status_code == 403
    with pytest.raises(RefusedError, match="already come"):
        days.change_day(world.administrator, day, day_plan(world, 4))
    with pytest.raises(RefusedError, match="yet to begin"):
        attendance.note_arrival(world.administrator, plan(world, 1), person)
    assert to_ring_for(world, person) == set()
    later(days=8)
    assert to_ring_for(world, person) == {"first"}


def test_a_field_worker_sees_the_people_of_their_own_days_only(world):
    own = plan(world, 1)
    other = plan(world, 2, staff=[world.member("colleague", Role.FIELD_WORKER)])
    person = registered(world, "Own Sample")
    book(world.administrator, person, own)
    client = signed_in(world.worker)
    assert client.get("/")["Location"] == "/days/"
    assert signed_in(world.member("resting", Role.FIELD_WORKER)).get("/")["Location"] == "/capture/"
    assert re.findall(r'href="/days/([^/"]+)/"', client.get("/days/").text) == [str(own.id)]
    assert "Own Sample" in client.get(f"/days/{own.id}/").text
    assert client.get(f"/days/{other.id}/?copy=csv").status_code == 404
    assert Event.objects.get(action=Action.NAME_LISTED, actor="north-worker").subject == str(person.id)


def test_someone_who_leaves_gives_up_their_place(world):
    day = plan(world, 2, places=2)
    person, withdrawn = registered(world), registered(world, "Gone Sample")
    fill_day(world.administrator, day, [person.id, withdrawn.id])
    death = record(world.administrator, person, "died")
    erasure.withdraw_consent(world.administrator, withdrawn)
    assert (free_places(day), to_ring_for(world, person), Booking.objects.to_come().count()) == (2, set(), 0)
    assert "Gone Sample" not in world.admin.get(f"/days/{day.id}/").text
    with pytest.raises(RefusedError, match="no longer in the programme"):
        book(world.administrator, person, plan(world, 3))
    retract_fact(world.administrator, death, "Another person")
    assert (free_places(day), to_ring_for(world, person)) == (1, {"invite"})


def test_a_booked_person_whom_the_phone_registered_anew_has_attended_once_merged(world):
    user = world.administrator
    day = plan(world, 0)
    person, double = registered(world), registered(world)
    book(user, person, day, told=True)
    photographed(world, double)
    merging.merge(user, merging.propose(user, person, double))
    assert list(day.bookings.holding_a_place().values_list("person", "state", "walk_in")) == [
        (person.id, "attended", False)
    ]
    merging.undo_merge(user, merging.last_merge(person))
    assert (standings(person), standings(double)) == (["booked"], ["attended"])


def test_of_two_merged_bookings_the_sooner_stands(world):
    user = world.administrator
    person, double = registered(world), registered(world)
    book(user, person, plan(world, 9), told=True)
    book(user, double, plan(world, 2), told=True)
    merging.merge(user, merging.propose(user, person, double))
    assert (standings(person), to_ring_for(world, person)) == (["booked", "cancelled"], {"changed"})


def test_the_form_catches_slips_and_keeps_what_was_typed(world, elsewhere):
    form = {"site": clinic(world).id, "date": in_days(3), "places": 2, "staff": [world.worker.id], "opens_at": "08:00"}
    for slip, message in [
        ({"date": in_days(-1)}, "within the next two years"),
        ({"closes_at": "07:00"}, "before the closing time"),
        ({"places": 0}, "greater than or equal to 1"),
        ({"site": clinic(elsewhere).id}, "Select a valid choice"),
    ]:
        assert message in world.admin.post("/days/new/", form | slip).text
    assert world.admin.post("/days/new/", form).status_code == 302
    assert "already has a screening day" in world.admin.post("/days/new/", form).text
    day = ScreeningDay.objects.get()
    assert (day.opens_at, list(day.staff.all())) == (time(8), [world.worker])

    path = f"/days/{day.id}/change/"
    form["version"] = re.search(r'name="version" value="([^"]+)"', world.admin.get(path).text)[1]
    assert world.admin.post(path, form | {"date": in_days(4)}).status_code == 302
    stale = world.admin.post(path, form | {"places": 9})
    assert (stale.status_code, ScreeningDay.objects.get().date) == (409, in_days(4))
    assert stale.context["form"]["staff"].value() == [str(world.worker.id)]


def test_people_are_found_and_booked_from_the_pages(world):
    day = plan(world, 0)
    person, walk_in = registered(world, "Abena Sample"), registered(world)
    assert str(person.id) in world.admin.post(f"/days/{day.id}/add/", {"text": "abena sample"}).text
    world.admin.post(f"/days/{day.id}/add/", {"book": person.id})
    world.admin.post(f"/days/{day.id}/add/", {"walk_in": walk_in.id})
    other = plan(world, 4)
    path = f"/people/{person.id}/book/?next=/calls/"
    assert str(other.id) in world.admin.get(path).text
    assert world.admin.post(path, {"day": other.id, "told": "on"})["Location"] == "/calls/"
    assert (standings(person), standings(walk_in)) == (["moved", "booked"], ["attended"])
    assert to_ring_for(world, person) == set()


def test_a_days_people_are_texted_its_invitation_its_move_and_its_cancellation(world, texts):
    user = world.administrator
    day = plan(world, 5)
    person = registered(world)
    fill_day(user, day, [person.id])
    for change in (None, lambda: days.change_day(user, day, day_plan(world, 8)), lambda: days.cancel_day(user, day)):
        if change:
            change()
        sending.send_due()
        assert not Booking.objects.get().must_be_told
    invited, moved, cancelled = (each["text"] for each in texts)
    assert f"is on {in_days(5):%-d %B %Y} at Market clinic" in invited
    assert f"is on {in_days(8):%-d %B %Y}" in moved
    assert "has been cancelled" in cancelled


def test_printing_a_days_letters_invites_its_people_and_nobody_else(world):
    day = plan(world, 5)
    person = registered(world)
    registered(world)
    book(world.administrator, person, day)
    assert "?write=1" in world.admin.get(f"/days/{day.id}/").text
    world.admin.post(f"/days/{day.id}/?write=1", {"way": "letters"})
    assert list(Notice.objects.invitations().values_list("person", flat=True)) == [person.id]
    assert (Booking.objects.invited().count(), to_ring_for(world, person)) == (1, set())
