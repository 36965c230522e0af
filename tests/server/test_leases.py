"""A reader's page holds cases, and its requests can arrive in any order as it closes."""

import re
from itertools import permutations

import pytest

from okulo.grading.models import ClosedPage, Lease
from tests.server.world import signed_in


def open_case(reader, visit):
    return re.search(r'data-hold="(.+?)"', reader.get(f"/cases/{visit.id}/").text)[1]


def fetch_ahead(reader, visit, hold):
    fields = {"beside": visit.id, "ticket": hold.split("/")[-2]}
    return reader.post("/queue/next/", fields, headers={"X-Requested-With": "fetch"})


def test_a_closed_page_holds_nothing_whatever_order_its_requests_arrive_in(world):
    visit = world.visit(["left"], ["right"])
    world.visit(["left"], ["right"])
    reader = signed_in(world.reader)
    requests = {
        "fetch ahead": lambda hold: fetch_ahead(reader, visit, hold),
        "renew": reader.post,
        "release": lambda hold: reader.post(hold, {"release": 1}),
    }
    for order in permutations(requests):
        hold = open_case(reader, visit)
        for name in order:
            assert requests[name](hold).status_code in {200, 204}
            if order[0] == name == "fetch ahead":
                assert Lease.objects.count() == 2
        assert not Lease.objects.exists(), order


def test_a_late_renewal_from_before_a_reload_does_not_cost_the_new_page_its_case(world):
    visit = world.visit(["left"], ["right"])
    reader = signed_in(world.reader)
    old = open_case(reader, visit)
    new = open_case(reader, visit)
    reader.post(old)
    reader.post(old, {"release": 1})
    assert str(Lease.objects.get().ticket) in new


@pytest.mark.parametrize(("minutes", "remembered"), [(1, 2), (11, 1)])
def test_closed_pages_are_soon_forgotten(world, later, django_capture_on_commit_callbacks, minutes, remembered):
    visit = world.visit(["left"], ["right"])
    reader = signed_in(world.reader)
    reader.post(open_case(reader, visit), {"release": 1})
    later(minutes=minutes)
    with django_capture_on_commit_callbacks(execute=True):
        reader.post(open_case(reader, visit), {"release": 1})
    assert ClosedPage.objects.count() == remembered
