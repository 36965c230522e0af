"""Issuing, limiting and ending staff tokens."""

import json
import re

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns import members, staff_tokens
from okulo.campaigns.models import Membership, Role, Scope, StaffToken
from okulo.common.errors import RefusedError
from okulo.ops import demo
from tests.server.staff_api import bearer, search, send_grades, token_client
from tests.server.test_accounts import act_on
from tests.server.world import signed_in


def test_a_token_is_shown_once_stored_hashed_and_revoked_on_team(world):
    address = f"/campaigns/members/{world.reader.memberships.get().id}/token/"
    page = world.admin.post(address, {"name": "Records", "scopes": ["read_people"]})
    secret = re.search(r"okulo_staff_[\w-]+", page.text)[0]
    assert search(bearer(secret), "nobody").json() == {"results": [], "more": False}
    kept = [world.admin.get(world.url("team/")).text, list(StaffToken.objects.values()), list(Event.objects.values())]
    assert secret not in str(kept)

    world.admin.post(f"/campaigns/tokens/{StaffToken.objects.get().id}/revoke/")
    assert search(bearer(secret), "nobody").json()["code"] == "unauthorised"
    assert list(
        Event.objects.filter(action__startswith="token.").order_by("number").values_list("action", "detail")
    ) == [
        (Action.TOKEN_ISSUED, "north-reader: read_people"),
        (Action.TOKEN_REVOKED, "north-reader"),
    ]


def test_a_member_sees_and_can_end_the_tokens_that_act_as_them(world):
    client = token_client(world)
    address = re.search(r"/campaigns/tokens/[\w/-]+", signed_in(world.reader).get("/account/").text)[0]
    signed_in(world.reader).post(address)
    assert search(client, "nobody").status_code == 401


def test_a_token_does_only_what_it_was_issued_for(world):
    visit = world.visit(())
    world.member(world.reader.username, Role.ADMINISTRATOR)
    for scope in Scope:
        client = token_client(world, scopes=[scope])
        answers = {
            Scope.READ_PEOPLE: search(client, "nobody"),
            Scope.REGISTER: client.patch(f"/api/v1/people/{visit.person_id}/"),
            Scope.PLAN: client.get("/api/v1/days/"),
            Scope.REFERRALS: client.get("/api/v1/next-steps/"),
            Scope.REPORTS: client.get("/api/v1/overview/"),
            Scope.ADMINISTER: client.patch("/api/v1/campaign/"),
            Scope.AUDIT: client.get("/api/v1/audit/"),
            Scope.GRADE: send_grades(client, visit),
            Scope.READ_FHIR: client.get("/fhir/Patient?identifier=1"),
            Scope.WRITE_FHIR: client.post("/fhir/Patient"),
        }
        assert {each for each, answer in answers.items() if answer.status_code != 403} == {scope}


def test_a_token_never_exceeds_its_members_present_roles_in_that_campaign(world, elsewhere):
    grader = world.member("grader", Role.GRADER)
    beyond = [(grader, Scope.READ_PEOPLE), (world.administrator, Scope.GRADE), (elsewhere.reader, Scope.GRADE)]
    for user, scope in beyond:
        with pytest.raises(RefusedError, match="can't do more"):
            staff_tokens.issue_token(world.administrator, world.campaign, user, "Records", [scope])
    client = token_client(world)
    elsewhere.admit(world.reader, Role.OPHTHALMOLOGIST)
    Membership.objects.filter(campaign=world.campaign, user=world.reader).update(role=Role.GRADER)
    assert search(client, "nobody").json()["code"] == "forbidden"


@pytest.mark.parametrize("action", ["reset", "disable", "remove"])
def test_a_token_ends_for_good(world, action):
    client = token_client(world)
    act_on(world, world.reader, action)
    if action == "disable":
        act_on(world, world.reader, "enable")
    world.member("north-reader", Role.OPHTHALMOLOGIST)
    assert search(client, "nobody").status_code == 401


def test_losing_one_role_ends_only_the_tokens_that_relied_on_it(world):
    world.member("north-reader", Role.COORDINATOR)
    grading = token_client(world)
    searching = token_client(world, scopes=[Scope.READ_PEOPLE])
    members.remove_member(world.administrator, world.reader.memberships.get(role=Role.OPHTHALMOLOGIST))
    assert [search(client, "nobody").status_code for client in (grading, searching)] == [401, 200]


def test_the_demo_has_its_staff_and_an_older_one_gains_its_staff_token(db, settings, tmp_path):
    settings.DATA_FOLDER = tmp_path
    made = demo.prepare()
    assert set(made["accounts"]) == set(Role.values) - {Role.GRADER}
    assert demo.prepare() == made
    token = staff_tokens.authenticate(made.pop("staff_token"))
    assert (token.user.username, set(Scope) - set(token.scopes)) == (
        "ophthalmologist",
        {"reports", "administer", "audit"},
    )

    token.delete()
    (tmp_path / "demo.json").write_text(json.dumps(made))
    restarted = demo.prepare()
    assert json.loads((tmp_path / "demo.json").read_text()) == restarted
    assert search(bearer(restarted.pop("staff_token")), "nobody").status_code == 200
    assert restarted == made


def test_reloading_the_page_that_shows_a_token_issues_no_second_one(world):
    staff_tokens.issue_token(world.administrator, world.campaign, world.reader, "Records", [Scope.GRADE])
    with pytest.raises(RefusedError, match="token of that name already"):
        staff_tokens.issue_token(world.administrator, world.campaign, world.reader, "records", [Scope.GRADE])
