import os
import re
import subprocess
import sys
import time

import pyotp
import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from okulo.accounts.models import User
from tests.deployment import ROOT
from tests.server.test_accounts import enrol, enrolment_code, redeem
from tests.server.world import PASSWORD, signed_in


def turn_on(user):
    client = signed_in(user)
    totp = pyotp.TOTP(re.search(r'class="secret">(\w+)<', client.get("/account/").text)[1])
    assert totp.secret not in str([each.get_decoded() for each in Session.objects.all()])
    assert "not the present code" in client.post("/account/", {"code": "000"}).text
    return totp, re.findall(r"<code>([\w-]+)</code>", client.post("/account/", {"code": totp.now()}).text)


def gets_in(code):
    client = Client()
    client.post("/sign-in/", {"username": "north-reader", "password": PASSWORD})
    assert client.get("/queue/").status_code == 302
    client.post("/sign-in/code/", {"code": code})
    return client.get("/queue/").status_code == 200


def test_a_code_or_a_recovery_code_works_once(world, later):
    totp, recovery_codes = turn_on(world.reader)
    assert totp.secret.encode() not in bytes(User.objects.get(id=world.reader.id).sealed_totp)
    later(minutes=2)
    code = totp.at(timezone.now())
    in_arabic = f"{code[:3]} {code[3:]}".translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩"))
    assert [gets_in(each) for each in ("123456", in_arabic, code)] == [False, True, False]
    assert [gets_in(each) for each in (recovery_codes[0].upper(), recovery_codes[0])] == [True, False]


def test_guessing_codes_is_throttled_though_the_password_is_right(world):
    _, recovery_codes = turn_on(world.reader)
    assert not any(gets_in(code) for code in ["000000"] * 10 + recovery_codes[:1])


def test_where_it_is_required_nothing_opens_without_it(world, settings):
    code = enrolment_code(world)
    settings.SECOND_FACTOR_REQUIRED = True
    visit, reader = world.visit(), signed_in(world.reader)
    for path in ("/queue/", f"/cases/{visit.id}/", f"/images/{visit.captures.first().id}/"):
        assert reader.get(path)["Location"] == f"/account/?next={path}"
    assert "enrolment code" in enrol("north-worker").json()["message"]
    assert redeem(code).status_code == 201
    _, recovery_codes = turn_on(world.worker)
    assert enrol("north-worker").json()["code"] == "second_factor"
    assert enrol("north-worker", second_factor=recovery_codes[0]).status_code == 201


@pytest.mark.parametrize(("wanted", "onward"), [("/queue/recent/", "/queue/recent/"), ("//example.org/", "/")])
def test_setting_it_up_leads_on_to_the_page_of_ours_that_was_wanted(world, wanted, onward):
    client = signed_in(world.reader)
    address = f"/account/?next={wanted}"
    totp = pyotp.TOTP(re.search(r'class="secret">(\w+)<', client.get(address).text)[1])
    assert f'href="{onward}">Continue' in client.post(address, {"code": totp.now()}).text


@pytest.mark.parametrize(("method", "path", "survives"), [("get", "/queue/rows/", False), ("post", "/session/", True)])
def test_an_idle_session_ends_though_its_page_keeps_polling(world, monkeypatch, method, path, survives):
    reader, start = signed_in(world.reader), time.time()
    reader.get("/queue/")
    for minutes in (10, 20):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: start + 60 * minutes)
        getattr(reader, method)(path)
    assert (reader.get("/queue/").status_code == 200) == survives


def test_a_public_server_passes_the_deployment_checks(tmp_path):
    environment = os.environ | {"OKULO_DATA": str(tmp_path), "OKULO_URL": "https://okulo.example.org"}
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr


def test_pages_allow_no_inline_or_outside_script(world):
    policy = world.admin.get("/campaigns/")["Content-Security-Policy"]
    assert "script-src 'self' 'wasm-unsafe-eval'" in policy
    assert not re.search(r"'unsafe-|\*|https?:", policy)
