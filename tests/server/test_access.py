"""Every address, as everyone. A new address fails here until it is listed."""

import uuid

from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from okulo.analysis.job_queue import enqueue
from okulo.analysis.models import Lane
from okulo.audit.models import Action, Event
from okulo.campaigns import devices, members
from okulo.care.models import FollowUp
from okulo.grading.known_cases import make_test_set
from okulo.people.models import Duplicate
from okulo.people.roster import save_draft
from okulo_vision.manifest import shipped_manifest
from okulo_worker.process import process_next
from tests.server.world import signed_in

PUBLIC = {
    *("health", "readiness", "api-schema", "api-devices", "capture", "worker-script"),
    *("sign-in", "sign-in-code", "set-password", "language"),
}
READER, ADMINISTRATOR, DEVICE = {"reader"}, {"administrator"}, {"device"}
READERS, ADMINISTRATORS = READER | {"other reader"}, ADMINISTRATOR | {"other administrator"}
CARERS, DEVICES = READER | ADMINISTRATOR, DEVICE | {"other device", "colleague's device"}
STAFF = READERS | ADMINISTRATORS | {"worker"}
# By address: what it is about, and who may use it. Both GET and POST are tried.
RULES = {
    **dict.fromkeys(("home", "sign-out", "session", "security"), ((), STAFF)),
    **dict.fromkeys(("queue", "queue-rows", "next-case", "tests"), ((), READERS)),
    **dict.fromkeys(("case", "amend"), (["visit"], READER)),
    "hold": (["visit", "ticket"], READER),
    "test-case": (["known case"], READER),
    **dict.fromkeys(("image", "heat-map", "lesion-layer", "side"), (["capture"], READER)),
    **dict.fromkeys(("original", "analyse-again", "confirm-retina", "delete-picture"), (["capture"], READER)),
    **dict.fromkeys(("follow-ups", "failsafe", "people"), ((), READERS | ADMINISTRATORS)),
    **dict.fromkeys(("follow-up", "assign", "contact", "letter"), (["follow-up"], CARERS)),
    **dict.fromkeys(("visit-fhir", "visit-dicom"), (["visit"], CARERS)),
    **dict.fromkeys(("person", "identity", "same-as"), (["person"], CARERS)),
    **dict.fromkeys(("own-copy", "erase"), (["person"], ADMINISTRATOR)),
    "duplicate": (["duplicate"], CARERS),
    **dict.fromkeys(("campaigns", "audit", "status"), ((), ADMINISTRATORS)),
    **dict.fromkeys(
        (
            *("campaign", "settings", "places", "team", "imports", "camera-file"),
            *("readers", "model", "install-model", "change-model", "exports"),
        ),
        (["campaign"], ADMINISTRATOR),
    ),
    "place": (["campaign", "kind", "facility"], ADMINISTRATOR),
    "roster": (["campaign", "draft"], ADMINISTRATOR),
    "member": (["membership"], ADMINISTRATOR),
    "revoke-device": (["device"], ADMINISTRATOR),
    "invitation": (["invitation"], {"other reader"}),
    "metrics": ((), set()),
    **dict.fromkeys(("api-device", "api-search", "api-expected", "api-visit-states"), ((), DEVICES)),
    "api-capture-states": ((), DEVICES),
    "api-file": (["ticket"], DEVICES),
    "api-model": (["sha256"], DEVICES),
    **dict.fromkeys(("api-visit", "api-finish"), (["visit"], DEVICE)),
    "api-capture": (["capture"], DEVICE),
}


def url_names(patterns):
    for pattern in patterns:
        yield from url_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


def test_every_address_is_listed():
    assert set(url_names(get_resolver().url_patterns)) == PUBLIC | set(RULES)


def subjects_in(world):
    visit = world.visit(["left"])
    world.visit(())
    world.grade(visit, left=3)
    enqueue(visit.captures.get(), Lane.LIVE_LESIONS)
    process_next()
    return {
        "visit": visit.id,
        "ticket": uuid.uuid4(),
        "capture": visit.captures.get().id,
        "follow-up": FollowUp.objects.get().id,
        "person": visit.person_id,
        "duplicate": Duplicate.objects.get().id,
        "known case": make_test_set(world.administrator, world.campaign, "Set", 1).cases.get().id,
        "campaign": world.campaign.id,
        "kind": "facility",
        "facility": world.facility.id,
        "draft": save_draft(world.administrator, world.campaign, b"name\nA\n").id,
        "membership": world.worker.memberships.get().id,
        "device": world.device.id,
        "sha256": shipped_manifest("gate").sha256,
    }


def test_only_the_right_people_get_in(world, elsewhere):
    subjects = subjects_in(world)
    subjects["invitation"] = members.invite(world.administrator, world.campaign, elsewhere.reader, "field_worker").id
    colleague = world.member("colleague", "field_worker")
    colleagues_token = devices.enrol(colleague, colleague, world.campaign, "Phone")[1]
    lost, token = devices.enrol(world.worker, world.worker, world.campaign, "Lost")
    devices.revoke(world.administrator, lost)
    users = {role: getattr(world, role) for role in ("worker", "reader", "administrator")}
    users |= {f"other {role}": getattr(elsewhere, role) for role in ("reader", "administrator")}
    clients = {who: signed_in(user) for who, user in users.items()} | {
        "stranger": Client(),
        "device": world.api,
        "other device": elsewhere.api,
        "colleague's device": Client(headers={"Authorization": f"Bearer {colleagues_token}"}),
        "revoked device": Client(headers={"Authorization": f"Bearer {token}"}),
    }
    form = {"kind": "haemorrhage", "code": world.campaign.visits.get(id=subjects["visit"]).code}

    def admits(name, url, who, method):
        client = clients[who]
        with transaction.atomic():
            if name == "api-finish":
                headers = {"Authorization": client.defaults.get("HTTP_AUTHORIZATION", "")}
                response = world.put(url.removeprefix("/api/v1/"), f"finish/{subjects['visit']}", {}, headers=headers)
            else:
                response = getattr(client, "put" if name == "api-file" else method)(url, form)
            transaction.set_rollback(True)
        if name == "sign-out" and who in users:
            clients[who] = signed_in(users[who])
        assert response.status_code < 500
        return response.status_code not in {401, 403, 404, 405} and not response.get("Location", "").startswith(
            "/sign-in/?"
        )

    for name, (about, allowed) in RULES.items():
        url = reverse(name, args=[subjects[each] for each in about])
        admitted = {who for who in list(clients) for method in ("get", "post") if admits(name, url, who, method)}
        assert admitted == allowed, name


def test_a_refusal_is_in_the_audit_log(world):
    assert signed_in(world.worker).get("/queue/").status_code == 403
    assert Event.objects.values_list("actor", "subject").get(action=Action.ACCESS_REFUSED) == (
        "north-worker",
        "/queue/",
    )


def test_lists_show_nothing_of_another_campaign(world, elsewhere):
    referred, waiting = world.visit(["left"]), world.visit(["left"])
    world.grade(referred, left=0)
    lists = ["/referrals/?tab=retakes", "/failsafe/", "/people/"]
    pages = [("reader", path) for path in ["/queue/", *lists]] + [
        ("administrator", path) for path in ("/audit/", "/campaigns/")
    ]
    for role, path in pages:
        own, other = (
            signed_in(getattr(each, role)).get(path).text.partition("<main")[2] for each in (world, elsewhere)
        )
        assert "north" in own
        assert not any(text in other for text in [referred.code, waiting.code, "north"])
