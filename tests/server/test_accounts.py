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
    elsewhere.admit(world.worker, Role.FIELD_WORKER)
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
    page = signed_in(world.administrator).post(world.url("team/"), form)
    link = re.search(r"/set-password/[\w/-]+", page.text)[0]
    assert "too short" in client.post(link, {"new_password1": "abc", "new_password2": "abc"}).text
    client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(username="kofi").check_password(PASSWORD)
    assert client.get(link).status_code == 400


def test_an_administrator_gets_no_link_to_another_campaigns_account(world, elsewhere):
    members.add_member(world.administrator, world.campaign, "invited", Role.OPHTHALMOLOGIST)
    client = signed_in(elsewhere.administrator)
    for username in ("invited", "north-reader"):
        page = client.post(elsewhere.url("team/"), {"username": username, "role": Role.ADMINISTRATOR})
        assert "set-password" not in page.text


def act_on(world, user, action):
    return world.admin.post(f"/campaigns/members/{user.memberships.first().id}/", {"action": action})


def enrolment_code(world):
    return re.search(r"#enrol=([\w-]+)", act_on(world, world.worker, "enrol").text)[1]


def redeem(code, **more):
    return Client().post("/api/v1/devices/", {"enrolment_code": code, **more}, "application/json")


def test_an_enrolment_code_works_once_in_its_own_campaign_and_expires(world, elsewhere, later):
    code, unused = enrolment_code(world), enrolment_code(world)
    assert redeem(code, campaign=elsewhere.campaign.id).json()["code"] == "conflict"
    assert redeem(code).json()["username"] == "north-worker"
    assert redeem(code).status_code == 401
    later(days=4)
    assert redeem(unused).status_code == 401


def test_disabling_ends_sessions_and_phones_until_enabled(world):
    reader = signed_in(world.reader)
    for user in (world.reader, world.worker):
        act_on(world, user, "disable")
    assert (reader.get("/queue/").status_code, world.api.get("/api/v1/device/").status_code) == (302, 401)
    act_on(world, world.worker, "enable")
    assert world.api.get("/api/v1/device/").status_code == 200


def test_a_reset_ends_sessions_and_is_refused_for_someone_with_other_campaigns(world, elsewhere):
    reader = signed_in(world.reader)
    assert "/set-password/" in act_on(world, world.reader, "reset").text
    assert reader.get("/queue/").status_code == 302
    elsewhere.admit(world.worker, Role.OPHTHALMOLOGIST)
    assert [act_on(world, world.worker, action).status_code for action in ("reset", "disable")] == [403, 403]
