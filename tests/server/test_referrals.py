import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from django.utils import timezone

from okulo.campaigns import members, server_clock
from okulo.campaigns.models import Facility, Site
from okulo.care import notices
from okulo.care.models import FollowUp, Notice
from okulo.reporting.failsafe import checks
from tests.server.world import days_ago, standing
from tests.services import free_port


def refer(world, stage=3, **visit):
    visit = world.visit(**visit)
    world.grade(visit, right=stage, left=0)
    return visit.follow_ups.get()


def record(world, follow_up, what, **more):
    return world.admin.post(f"/referrals/{follow_up.id}/", {"what": what, **more}, follow=True)


def in_days(days):
    return timezone.localdate() + timedelta(days)


def failing(world):
    return {name for name, check in checks([world.campaign.id]).items() if check.rows.exists()}


def test_a_referral_goes_from_created_to_treated_with_its_history(world):
    referral = refer(world)
    assert (referral.facility, referral.owner) == (world.facility, world.administrator)
    record(world, referral, "treated")
    assert "Give the date" in record(world, referral, "booked").text
    for what in ("sent", "booked", "missed", "booked", "attended", "treated"):
        assert standing()
        page = record(world, referral, what, day=in_days(5), note="Told <b>Kofi</b>")
    assert standing() == []
    assert [step.what for step in referral.steps.all()] == [
        "created",
        "sent",
        "booked",
        "missed",
        "booked",
        "attended",
        "treated",
    ]
    assert "Told &lt;b&gt;Kofi" in page.text
    assert b"Kofi" not in bytes(referral.steps.last().sealed_note)


def test_declining_needs_a_reason_and_the_person_is_called_back(world):
    referral = refer(world)
    assert "Write a note" in record(world, referral, "declined").text
    record(world, referral, "declined", note="Too far")
    assert standing() == [("recall", "return")]


def test_a_site_chooses_the_facility_and_a_new_facility_voids_the_booking(world):
    other = Facility.objects.create(campaign=world.campaign, name="District hospital")
    site = Site.objects.create(campaign=world.campaign, name="Village", facility=other)
    referral, unplaced = refer(world, site=site.id), refer(world)
    assert (referral.facility, unplaced.facility) == (other, None)
    assert "Choose a facility" in record(world, unplaced, "sent").text
    record(world, referral, "booked", day=in_days(5))
    world.admin.post(f"/referrals/{referral.id}/assign/", {"facility": world.facility.id, "owner": world.reader.id})
    assert FollowUp.objects.values_list("status", "owner").get(id=referral.id) == ("created", world.reader.id)


def test_the_failsafe_follows_a_person_through_every_way_of_getting_stuck(world, later):
    visit = world.visit()
    assert failing(world) == set()
    later(days=22)
    assert failing(world) == {"unread"}
    world.grade(visit, right=2, left=0)
    referral = FollowUp.objects.get()
    assert failing(world) == set()
    later(days=15)
    assert failing(world) == {"not-booked"}
    assert visit.code in world.admin.get("/failsafe/").text
    record(world, referral, "booked", day=in_days(900))
    assert failing(world) == {"not-attended"}
    record(world, referral, "booked", day=in_days(3))
    assert failing(world) == set()
    later(days=4)
    assert failing(world) == {"not-attended"}
    record(world, referral, "attended")
    later(days=31)
    assert failing(world) == {"no-outcome"}
    record(world, referral, "seen")
    assert failing(world) == set()
    later(days=340)
    assert failing(world) == {"recall-due"}


def test_the_failsafe_finds_missing_eyes_readers_and_owners(world):
    world.grade(world.visit(["left"]), left=0)
    world.put_visit("00000000-0000-4000-8000-000000000001", captured_at=days_ago(2))
    world.configure(protocol="double", coordinator=world.reader)
    world.grade(world.visit(), right=4, left=0)
    assert failing(world) == {"incomplete", "unfinished", "no-reader"}
    world.readers(2)
    members.remove_member(world.administrator, world.reader.memberships.get())
    assert failing(world) == {"incomplete", "unfinished", "unassigned"}


class Inbox(list):
    working = True

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.append((envelope.rcpt_tos, envelope.content.decode()))
        return "250 OK"


@pytest.fixture
def texts(settings):
    inbox = Inbox()

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if accepted := inbox.working and self.headers["Authorization"] == "Bearer secret":
                inbox.append(message)
            self.send_response(200 if accepted else 503)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.SMS_URL, settings.SMS_TOKEN = f"http://127.0.0.1:{server.server_port}/send", "secret"
        yield inbox
        server.shutdown()


@pytest.fixture
def emails(settings):
    controller = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    controller.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_URL, settings.EMAIL_HOST, settings.EMAIL_PORT = "smtp://", "127.0.0.1", controller.port
    yield inbox
    controller.stop()


def test_notices_reach_patient_and_facility_and_say_nothing_of_the_finding(world, texts, emails):
    world.configure(contact="Call 0800\r\nBcc: thief@example.org")
    identity = {"name": "Abena", "phone": "+233205550147", "email": "abena@example.org"}
    refer(world, 0, identity=identity)
    referral = refer(world, 4, identity=identity)
    record(world, referral, "sent")
    record(world, referral, "booked", day="2099-03-01")
    notices.send_due()
    notices.send_due()

    healthy, ill, appointment = (message["text"] for message in texts)
    assert healthy.partition("Code")[0] == ill.partition("Code")[0]
    assert "1 March 2099 at Eye clinic" in appointment
    assert {message["to"] for message in texts} == {"+233205550147"}
    assert sorted(to for to, _ in emails) == [["abena@example.org"]] * 3 + [["clinic@example.org"]]
    for text in [healthy, ill, appointment, *(content for _, content in emails)]:
        assert not any(word in text.lower() for word in ("diabet", "retinop", "prolif", "urgent", "abena "))
    assert all("Bcc" not in content.partition("\r\n\r\n")[0] for _, content in emails)


def test_a_notice_is_retried_then_handed_to_the_failsafe(world, texts, later, caplog):
    texts.working = False
    refer(world, 0, identity={"name": "Abena", "phone": "+233205550147", "language": "fr"})
    notices.send_due()
    texts.working = True
    notices.send_due()
    assert texts == []
    later(minutes=2)
    notices.send_due()
    assert "résultat" in texts[0]["text"]

    texts.working = False
    later(days=340)
    server_clock.confirm(world.administrator, timezone.localdate())
    notices.queue_reminders()
    for _ in range(notices.MOST_ATTEMPTS):
        assert "notice-failed" not in failing(world)
        notices.send_due()
        later(days=1)
    notices.queue_reminders()
    assert "notice-failed" in failing(world)
    assert Notice.objects.count() == 2
    assert "555" not in caplog.text


def test_a_facility_is_told_when_a_referral_is_withdrawn(world, emails):
    referral = refer(world)
    record(world, referral, "sent")
    notices.send_due()
    world.grade(referral.visit, reason="Wrong case", right=0, left=0)
    notices.send_due()
    assert ["withdrawn" in content for _, content in emails] == [False, True]
