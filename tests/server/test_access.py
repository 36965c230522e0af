"""Every address, as everyone. A new address fails here until it is listed."""

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from okulo.campaigns import devices
from okulo.referrals.models import FollowUp
from tests.server.world import World, signed_in

PUBLIC = {"health", "api-schema", "api-devices", "capture", "service-worker", "sign-in", "set-password"}
READER, ADMINISTRATOR = {"reader"}, {"administrator"}
STAFF = {"worker", "reader", "administrator", "other reader", "other administrator"}
RULES = {
    "home": ("get", None, STAFF),
    "sign-out": ("post", None, STAFF),
    "queue": ("get", None, {"reader", "other reader"}),
    "next-case": ("post", None, {"reader", "other reader"}),
    "case": ("get", "visit", READER),
    "image": ("get", "capture", READER),
    "heat-map": ("get", "capture", READER),
    "side": ("post", "capture", READER),
    "follow-ups": ("get", None, STAFF - {"worker"}),
    "follow-up": ("get", "follow-up", READER | ADMINISTRATOR),
    "contact": ("post", "follow-up", READER | ADMINISTRATOR),
    "campaigns": ("get", None, {"administrator", "other administrator"}),
    "audit": ("get", None, {"administrator", "other administrator"}),
    "campaign": ("get", "campaign", ADMINISTRATOR),
    "remove-member": ("post", "membership", ADMINISTRATOR),
    "issue-token": ("post", "membership", ADMINISTRATOR),
    "revoke-device": ("post", "device", ADMINISTRATOR),
    "api-device": ("get", None, {"device", "other device"}),
    "api-visit": ("get", "visit", {"device"}),
    "api-capture": ("get", "capture", {"device"}),
    "api-finish": ("options", "visit", {"device", "other device"}),
}


def url_names(patterns):
    for pattern in patterns:
        yield from url_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


def test_every_address_is_listed():
    assert set(url_names(get_resolver().url_patterns)) == PUBLIC | set(RULES)


@pytest.mark.parametrize("name", RULES)
def test_only_the_right_people_get_in(world: World, elsewhere, name):
    method, about, allowed = RULES[name]
    visit = world.visit(["left"])
    world.grade(visit, left=3)
    subjects = {
        "visit": visit,
        "capture": visit.captures.get(),
        "follow-up": FollowUp.objects.get(),
        "campaign": world.campaign,
        "membership": world.worker.memberships.get(),
        "device": world.device,
    }
    lost, token = devices.enrol(world.worker, world.worker, world.campaign, "Lost")
    devices.revoke(world.administrator, lost)
    clients = {
        "stranger": Client(),
        "device": world.api,
        "other device": elsewhere.api,
        "revoked device": Client(headers={"Authorization": f"Bearer {token}"}),
        **{role: signed_in(getattr(world, role)) for role in ("worker", "reader", "administrator")},
        **{f"other {role}": signed_in(getattr(elsewhere, role)) for role in ("reader", "administrator")},
    }
    url, admitted = reverse(name, args=[subjects[about].pk] if about else []), set()
    for who, client in clients.items():
        with transaction.atomic():
            response = getattr(client, method)(url, {"eye": "right"} if method == "post" else {})
            transaction.set_rollback(True)
        if response.status_code < 400 and not response.get("Location", "").startswith("/sign-in/?next"):
            admitted.add(who)
    assert admitted == allowed


def test_lists_show_nothing_of_another_campaign(world, elsewhere):
    world.grade(world.visit(["left"]), left=3)
    codes = [str(visit.participant.code) for visit in (world.visit(["left"]), FollowUp.objects.get().visit)]
    pages = [("reader", "/queue/"), ("reader", "/referrals/"), ("administrator", "/audit/")]
    for role, path in [*pages, ("administrator", "/campaigns/")]:
        own, other = (signed_in(getattr(each, role)).get(path).text for each in (world, elsewhere))
        assert "north" in own
        assert not any(text in other for text in [*codes, "north"])
