"""Refusals and sign-ins fill no table, and a clock that jumps ahead and back locks nobody out."""

import time
from datetime import timedelta

import pyotp
import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from okulo.accounts import second_factor
from okulo.accounts.models import Attempt, RefusalCount
from okulo.accounts.refusals import LAST_OF_THE_DAY, MOST_A_DAY
from okulo.audit.models import Event
from okulo.campaigns import devices
from okulo.campaigns.models import EnrolmentCode
from okulo.common.errors import RefusedError
from tests.server.test_accounts import enrol, enrolment_code, redeem
from tests.server.world import PASSWORD, signed_in

YEAR = 365


@pytest.mark.parametrize("kind", ["enrolment code", "made-up name", "revoked token", "refused page"])
def test_repeated_refusals_add_a_few_events_a_day(world, later, kind):
    devices.revoke(world.administrator, world.device)
    client = signed_in(world.worker)
    refuse = {
        "enrolment code": lambda number: redeem(f"wrong-{number}"),
        "made-up name": lambda number: enrol(f"nobody-{number}"),
        "revoked token": lambda _number: world.api.get("/api/v1/device/"),
        "refused page": lambda _number: client.get("/audit/"),
    }[kind]
    before = Event.objects.count()
    for number in range(3 * MOST_A_DAY):
        assert refuse(number).status_code in {401, 403, 429}
    assert Event.objects.count() == before + MOST_A_DAY
    assert LAST_OF_THE_DAY in Event.objects.latest("number").detail

    later(days=1)
    client = signed_in(world.worker)
    refuse(0)
    assert (Event.objects.count(), RefusalCount.objects.count()) == (before + MOST_A_DAY + 1, 1)
    assert Attempt.objects.count() <= 1


def test_wrong_enrolment_codes_are_throttled_but_a_right_one_still_works(world):
    code = enrolment_code(world)
    assert [redeem(f"wrong-{number}").status_code for number in range(30)][-1] == 429
    assert Attempt.objects.count() == devices.WRONG_CODES_ALLOWED
    assert redeem(code).status_code == 201


def test_expired_sessions_and_enrolment_codes_are_dropped(world, later):
    enrolment_code(world)
    later(days=4)
    Client().post("/sign-in/", {"username": "north-reader", "password": PASSWORD})
    assert Session.objects.count() == 1
    enrolment_code(world)
    assert EnrolmentCode.objects.count() == 1


def test_nothing_from_a_year_ahead_outlasts_the_clocks_return(world, later):
    made_before = enrolment_code(world)
    later(days=YEAR)
    assert [enrol("north-worker", "wrong").status_code for _ in range(11)][-1] == 429
    world.api.get("/api/v1/device/")
    later(days=-YEAR)
    assert enrol("north-worker").status_code == 201
    assert redeem(made_before).status_code == 201
    world.api.get("/api/v1/device/")
    world.device.refresh_from_db()
    assert abs(world.device.last_seen_at - timezone.now()) < timedelta(minutes=1)

    later(days=YEAR)
    made_ahead = enrolment_code(world)
    later(days=-YEAR)
    assert redeem(made_ahead).status_code == 401


def test_a_second_factor_used_a_year_ahead_works_again_and_still_only_once(world, later):
    secret = pyotp.random_base32()
    later(days=YEAR)
    second_factor.turn_on(world.reader, secret, pyotp.TOTP(secret).at(timezone.now()))
    later(days=-YEAR)
    code = pyotp.TOTP(secret).at(timezone.now())
    second_factor.check_code(world.reader, code)
    with pytest.raises(RefusedError):
        second_factor.check_code(world.reader, code)


def test_a_session_last_used_a_year_ahead_does_not_stay_open(world):
    client = signed_in(world.reader)
    session = client.session
    session["active_at"] = time.time() + timedelta(YEAR).total_seconds()
    session.save()
    assert client.get("/queue/")["Location"].startswith("/sign-in/")
