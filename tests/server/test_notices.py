"""Whoever was told something is told when it changes, and the dead are sent nothing."""

import pytest

from okulo.campaigns import server_clock
from okulo.campaigns.models import Facility
from okulo.care import facts, reminders, sending
from okulo.care.models import Addressee, Notice
from okulo.common.errors import RefusedError
from okulo.config.mail import mailers_from
from okulo.letters.printing import print_letter
from tests.server.care import failing, in_days, record, screened, step_of
from tests.server.world import days_ago
from tests.services import free_port

ABENA = {"name": "Abena", "phone": "+233205550147"}


@pytest.fixture(autouse=True)
def trusted_clock(monkeypatch):
    monkeypatch.setattr(server_clock, "is_trusted", lambda: True)


def news(inbox):
    """Sends what is due, and takes what has arrived out of an inbox."""
    reminders.queue_recall_reminders()
    reminders.queue_appointment_reminders()
    sending.send_due()
    arrived = [each["text"] if isinstance(each, dict) else f"{each[0][0]} {each[1]}" for each in inbox]
    inbox.clear()
    return [" ".join(text.split()) for text in arrived]


def test_notices_reach_patient_and_facility_and_say_nothing_of_the_finding(world, texts, emails):
    world.configure(contact="Call 0800\r\nBcc: thief@example.org")
    identity = ABENA | {"email": "abena@example.org"}
    screened(world, 0, identity=identity)
    person = screened(world, 4, identity=identity)
    record(world.administrator, person, "sent")
    record(world.administrator, person, "booked", day=(day := in_days(9)))
    sending.send_due()
    sending.send_due()

    healthy, ill, appointment = (message["text"] for message in texts)
    assert healthy.partition("Code")[0] == ill.partition("Code")[0]
    assert f"{day.day} {day:%B %Y} at Eye clinic" in appointment
    assert {message["to"] for message in texts} == {"+233205550147"}
    assert sorted(to for to, _ in emails) == [["abena@example.org"]] * 3 + [["clinic@example.org"]]
    for text in [healthy, ill, appointment, *(content for _, content in emails)]:
        assert not any(word in text.lower() for word in ("diabet", "retinop", "prolif", "urgent", "abena "))
    assert all("Bcc" not in content.partition("\r\n\r\n")[0] for _, content in emails)


def test_a_notice_is_retried_then_handed_to_the_failsafe(world, texts, later, caplog):
    texts.working = False
    screened(world, 0, identity=ABENA | {"language": "fr"})
    sending.send_due()
    texts.working = True
    assert news(texts) == []
    later(minutes=2)
    assert "résultat" in news(texts)[0]

    texts.working = False
    later(days=340)
    for _ in range(sending.MOST_ATTEMPTS):
        assert "not-told" not in failing(world)
        news(texts)
        later(days=1)
    assert "not-told" in failing(world)
    assert Notice.objects.count() == 2
    assert "555" not in caplog.text


def test_an_urgent_notice_is_listed_at_its_first_failure_and_can_be_sent_again(world, texts):
    texts.working = False
    person = screened(world, 4, identity=ABENA)
    assert "not-told" not in failing(world)
    sending.send_due()
    assert person.code in world.admin.get("/failsafe/?tab=not-told").text
    texts.working = True
    world.admin.post(f"/referrals/notices/{Notice.objects.get().id}/")
    assert (len(news(texts)), "not-told" in failing(world)) == (1, False)


@pytest.mark.parametrize("gateway", ["texts", None])
def test_an_urgent_result_with_no_address_or_no_gateway_is_listed_until_dismissed(world, request, gateway):
    if gateway:
        request.getfixturevalue(gateway)
    person = screened(world, 4, identity={"name": "Abena"})
    sending.send_due()
    assert "Not told" in world.admin.get(f"/referrals/{person.id}/").text
    world.admin.post(f"/referrals/notices/{Notice.objects.get().id}/", {"dismiss": ""})
    assert failing(world) == set()

    undo = f"/referrals/notices/{Notice.objects.get().id}/", {"undo": ""}
    assert [world.admin.post(*undo).status_code for _ in range(2)] == [302, 409]
    sending.send_due()
    why = "No phone number" if gateway else "Messages are not set up"
    assert (why in world.admin.get(f"/referrals/{person.id}/").text, failing(world)) == (True, {"not-told"})


def test_a_withdrawn_referral_is_taken_back_from_both_hospital_and_patient(world, texts, emails):
    person = screened(world, identity=ABENA)
    record(world.administrator, person, "booked", day=in_days(9))
    news(texts)
    world.grade(person.visits.get(), reason="Wrong case", right=0, left=0)
    assert [("has changed" in text, "cancelled" in text) for text in news(texts)] == [(True, False), (False, True)]
    assert ["withdrawn" in text for text in news(emails)] == [True]


def test_a_hastened_referral_is_told_to_the_hospital_and_a_withdrawal_that_fails_is_listed(world, emails, settings):
    person = screened(world, 2)
    record(world.administrator, person, "sent")
    news(emails)
    world.grade(person.visits.get(), reason="Beading", right=3, left=0)
    assert ["has changed" in text for text in news(emails)] == [True]

    settings.MAILERS = mailers_from(f"smtp://127.0.0.1:{free_port()}")
    world.grade(person.visits.get(), reason="Wrong case", right=0, left=0)
    sending.send_due()
    sending.send_due()
    assert Notice.objects.undelivered().get().topic == "withdrawal"


def test_moving_a_booked_referral_tells_both_hospitals_and_the_patient(world, texts, emails):
    person = screened(world, identity=ABENA)
    record(world.administrator, person, "booked", day=in_days(9))
    news(texts)
    other = Facility.objects.create(campaign=world.campaign, name="District", email="district@example.org")
    record(world.administrator, person, "assigned", facility=other, owner=world.administrator)
    assert ["cancelled" in text for text in news(texts)] == [True]
    told = [(text.split()[0], "withdrawn" in text) for text in news(emails)]
    assert told == [("clinic@example.org", True), ("district@example.org", False)]


def test_a_patient_who_had_a_letter_must_be_told_of_a_change_and_one_who_had_none_need_not(world):
    with_letter, without = screened(world, 0), screened(world, 0)
    print_letter(world.administrator, with_letter, Addressee.PATIENT)
    for person in (with_letter, without):
        world.grade(person.visits.get(), reason="Exudates", right=2, left=0)
    assert Notice.objects.undelivered().values_list("person", "topic").get() == (with_letter.id, "result_changed")


def test_the_dead_are_sent_nothing_even_if_it_was_already_queued(world, texts, emails):
    recalled = screened(world, 0, identity=ABENA, captured_at=days_ago(360))
    booked = screened(world, 4, identity=ABENA)
    record(world.administrator, booked, "booked", day=in_days(9))
    deaths = [record(world.administrator, each, "died") for each in (recalled, booked)]
    assert (news(texts), failing(world), step_of(booked).kind) == ([], set(), "none")
    assert ["withdrawn" in text for text in news(emails)] == [True]

    facts.retract_fact(world.administrator, deaths[1], "Her namesake")
    assert any("appointment is on" in text for text in news(texts))
    assert ["is referred" in text for text in news(emails)] == [True]


def test_someone_who_has_come_for_their_recall_is_not_reminded_to(world, texts):
    person = screened(world, 0, identity=ABENA, captured_at=days_ago(360))
    reminders.queue_recall_reminders()
    reminders.queue_appointment_reminders()
    world.visit(person=person.id)
    assert news(texts) == []


def test_an_unsent_withdrawal_is_dropped_once_they_are_referred_there_again(world):
    person = screened(world, identity=ABENA)
    record(world.administrator, person, "sent")
    record(world.reader, person, "step_chosen", chosen_kind="recall", day=in_days(300))
    with pytest.raises(RefusedError, match="within 60 days"):
        record(world.reader, person, "step_chosen", chosen_kind="urgent", day=in_days(400))
    record(world.reader, person, "step_chosen", chosen_kind="urgent", day=in_days(7))
    assert [each.topic for each in Notice.objects.undelivered().filter(facility=world.facility)] == ["referral"]
