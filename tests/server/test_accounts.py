import re

from django.test import Client

from okulo.accounts.models import User
from okulo.audit.models import Event
from okulo.campaigns import members
from okulo.campaigns.models import Device, Role
from tests.server.world import PASSWORD, signed_in


def enrol(username, password=PASSWORD, **more):
    return Client().post("/api/v1/devices/", {"username": username, "password": password, **more}, "application/json")


def test_a_token_is_stored_hashed_and_dies_with_its_workers_membership(world):
    token = enrol("North-Worker").json()["token"]
    phone = Client(headers={"Authorization": f"Bearer {token}"})
    assert phone.get("/api/v1/device/").status_code == 200
    assert token not in str(list(Device.objects.values()))
    members.remove_member(world.administrator, world.worker.memberships.get())
    assert phone.get("/api/v1/device/").json()["code"] == "unauthorised"


def test_only_a_field_worker_can_sign_a_phone_in(world):
    assert enrol("north-reader").json()["code"] == "forbidden"


def test_a_worker_in_two_campaigns_must_choose(world, elsewhere):
    members.add_member(elsewhere.administrator, elsewhere.campaign, "north-worker", Role.FIELD_WORKER)
    offered = enrol("north-worker").json()["campaigns"]
    assert enrol("north-worker", campaign=offered[1]["id"]).json()["campaign_name"] == "south"


def test_guessing_is_throttled_across_phone_and_dashboard(world):
    for _ in range(10):
        assert enrol("north-worker", "wrong").status_code == 401
    assert enrol("north-worker").status_code == 429
    assert "Too many" in Client().post("/sign-in/", {"username": "north-worker", "password": PASSWORD}).text


def test_a_password_typed_as_a_username_is_not_logged(world):
    enrol("my secret password")
    assert "my secret" not in str(list(Event.objects.values()))


def test_sign_in_does_not_forward_to_another_site(world, client):
    form = {"username": "north-reader", "password": PASSWORD}
    assert client.post("/sign-in/?next=//example.org/", form)["Location"] == "/"
    assert client.post("/sign-in/?next=/referrals/", form)["Location"] == "/referrals/"


def test_an_invited_member_sets_a_password_once(world, client):
    form = {"username": "kofi", "role": Role.OPHTHALMOLOGIST}
    page = signed_in(world.administrator).post(f"/campaigns/{world.campaign.id}/", form)
    link = re.search(r"/set-password/[\w/-]+", page.text)[0]
    assert "too short" in client.post(link, {"new_password1": "abc", "new_password2": "abc"}).text
    client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(username="kofi").check_password(PASSWORD)
    assert client.get(link).status_code == 400


def test_an_administrator_gets_no_link_to_another_campaigns_account(world, elsewhere):
    members.add_member(world.administrator, world.campaign, "invited", Role.OPHTHALMOLOGIST)
    client = signed_in(elsewhere.administrator)
    for username in ("invited", "north-reader"):
        page = client.post(f"/campaigns/{elsewhere.campaign.id}/", {"username": username, "role": Role.FIELD_WORKER})
        assert "set-password" not in page.text
