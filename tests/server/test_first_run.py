"""From the link that the first start prints to a working clinic."""

import pytest
from django.test import Client
from django.utils import timezone

from okulo.accounts.models import User
from okulo.accounts.users import first_administrator_link
from okulo.campaigns.access import Ability, abilities_of
from okulo.campaigns.models import Campaign, Site
from tests.server.safekeeping import keep_sheet, lock
from tests.server.world import PASSWORD

ACCOUNT = {"username": "ama", "new_password1": PASSWORD, "new_password2": PASSWORD}
CLINIC = {
    "name": "Sample eye clinic",
    "country": "KE",
    "time_zone": "Africa/Nairobi",
    "site": "Sample health centre",
    "hospital": "Sample hospital",
    "works_alone": "yes",
}
pytestmark = pytest.mark.usefixtures("own_folder")


def set_up(**changes):
    client = Client()
    page = client.post(first_administrator_link(), ACCOUNT, follow=True)
    assert page.request["PATH_INFO"] == "/set-up/"
    form = CLINIC | {"preset": page.context["form"]["preset"].initial} | changes
    return client, form, client.post("/set-up/", form)


def test_a_stranger_who_comes_first_can_set_up_nothing():
    link = first_administrator_link()
    stranger = Client()
    assert "not set up yet" in stranger.get("/", follow=True).text
    assert stranger.post("/set-up/", CLINIC)["Location"].startswith("/sign-in/")
    assert stranger.post(link[:-3] + "zz/", ACCOUNT).status_code == 400
    assert not User.objects.get().has_usable_password()

    Client().post(link, ACCOUNT)
    assert stranger.post(link, ACCOUNT | {"username": "stranger"}).status_code == 400
    assert User.objects.get().username == "ama"
    assert first_administrator_link() is None


def test_a_script_that_only_sets_the_password_still_gets_admin():
    Client().post(first_administrator_link(), {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(username="admin").check_password(PASSWORD)


def test_one_person_gets_a_working_clinic_with_locked_keys_and_backups(tmp_path):
    client, form, answer = set_up()
    assert answer["Location"] == "/status/recovery-sheet/"
    client.post("/set-up/", form)
    site = Site.objects.get()
    assert (site.name, site.facility.name, site.campaign.country) == (CLINIC["site"], CLINIC["hospital"], "KE")
    assert abilities_of(User.objects.get()) == set(Ability) - {Ability.receive_referrals}
    assert timezone.get_current_timezone_name() == "Africa/Nairobi"

    keep_sheet(client)
    assert lock(client)["Location"] == "/status/backups/"
    done = client.post("/status/backups/", {"folder-path": tmp_path, "folder-hours": 4}, follow=True)
    assert "Your clinic is ready" in done.text
    assert "keys_unprotected" not in client.get("/status/").context["problems"]


def test_a_team_starts_with_only_its_administrator():
    set_up(works_alone="no")
    assert list(Campaign.objects.get().memberships.values_list("role", flat=True)) == ["administrator"]


def test_another_process_follows_a_change_of_time_zone(settings):
    client, _form, _answer = set_up()
    client.post("/status/time-zone/", {"time_zone": "Asia/Kolkata"})
    settings.TIME_ZONE = "UTC"
    assert " IST" in client.get("/status/").text


def test_the_operators_time_zone_stands(monkeypatch):
    monkeypatch.setenv("OKULO_TIME_ZONE", "UTC")
    set_up()
    assert (Campaign.objects.count(), timezone.get_current_timezone_name()) == (1, "UTC")
