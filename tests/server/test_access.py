"""Every address, as everyone. A new address fails here until it is listed."""

import uuid
from dataclasses import asdict

from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from okulo.analysis.job_queue import enqueue
from okulo.analysis.models import Lane
from okulo.audit.models import Action, Event
from okulo.campaigns import devices, members
from okulo.campaigns.models import Facility, Role, StaffToken
from okulo.care.models import Addressee, Channel, Delivery, Topic
from okulo.clinical.calibration import performance_at
from okulo.emr.fhir.search import PARAMETERS
from okulo.exchange.roster.drafts import save_draft
from okulo.grading.known_cases import make_test_set
from okulo.letters.printing import print_letter
from okulo.people.models import Duplicate
from okulo.recall.bookings import book
from okulo.validation.studies import start_study
from okulo_vision.manifest import shipped_manifest
from okulo_worker.process import process_next
from tests.server.care import examined, in_days, record
from tests.server.filing import send
from tests.server.recall import plan, ring
from tests.server.staff_api import bearer, token_client
from tests.server.world import signed_in

PUBLIC = {
    *("health", "readiness", "api-schema", "api-devices", "capture", "worker-script", "fhir-metadata"),
    *("sign-in", "sign-in-code", "set-password", "language"),
}
# Those named "other" work in another campaign, except "other hospital", which is this campaign's second facility.
DOCTOR = {"doctor"}
ADMINISTRATOR = {"administrator"}
HOSPITAL = {"hospital"}
READERS = DOCTOR | {"grader"}
COORDINATORS = ADMINISTRATOR | {"coordinator"}
CARERS = DOCTOR | COORDINATORS
ANY_READER = READERS | {"other doctor"}
ANY_CARER = CARERS | {"other doctor", "other administrator"}
ANY_ADMINISTRATOR = ADMINISTRATOR | {"other administrator"}
ANY_HOSPITAL = HOSPITAL | {"other hospital"}
ANY_STAFF = ANY_READER | ANY_CARER | ANY_HOSPITAL | {"worker"}
DEVICE = {"device"}
ANY_DEVICE = DEVICE | {"other device", "colleague's device"}
ADMINISTRATORS_TOKEN = {"administrator's token"}
COORDINATORS_TOKEN = ADMINISTRATORS_TOKEN | {"coordinator's token"}
CARERS_TOKEN = COORDINATORS_TOKEN | {"doctor's token"}
READERS_TOKEN = {"doctor's token", "grader's token"}
HOSPITALS_TOKEN = {"hospital's token"}
ANY_CARERS_TOKEN = CARERS_TOKEN | {"other doctor's token"}
API = ("/api/", "/fhir/")
PLACES = ("staff-facility", "staff-site", "staff-camera")
# By address: what it is about, and who may use it. Both GET and POST are tried.
SEALED = {"api-file", "api-camera-file", "api-edit", "api-cancellation", "api-change"}
RULES = {
    **dict.fromkeys(("home", "sign-out", "session", "security"), ((), ANY_STAFF)),
    **dict.fromkeys(("queue", "queue-rows", "next-case", "recent-cases", "tests"), ((), ANY_READER)),
    **dict.fromkeys(("case", "amend", "confirm-sides", "overtaken"), (["visit"], READERS)),
    "hold": (["visit", "ticket"], READERS),
    "test-case": (["known case"], READERS),
    **dict.fromkeys(("image", "heat-map", "lesion-layer", "side"), (["capture"], READERS)),
    **dict.fromkeys(("confirm-retina", "delete-picture"), (["capture"], READERS)),
    **dict.fromkeys(("original", "analyse-again"), (["capture"], DOCTOR)),
    "follow-ups": ((), ANY_CARER | ANY_HOSPITAL),
    **dict.fromkeys(("failsafe", "people", "campaigns"), ((), ANY_CARER)),
    **dict.fromkeys(("next-step", "referral", "contact", "letter"), (["person"], CARERS | HOSPITAL)),
    "find-referral": ((), ANY_HOSPITAL),
    "referral-image": (["capture"], CARERS | HOSPITAL),
    "hospital-findings": (["campaign"], DOCTOR | ADMINISTRATOR),
    "own-hospital-findings": ((), ANY_READER),
    "hospital-comparison": (["visit"], DOCTOR | ADMINISTRATOR),
    **dict.fromkeys(("calls", "plan-day"), ((), ANY_CARER)),
    **dict.fromkeys(("record-call", "book"), (["person"], CARERS)),
    "undo-call": (["call"], CARERS),
    "days": ((), ANY_CARER | {"worker"}),
    "day": (["day"], CARERS | {"worker"}),
    "change-booking": (["day", "place"], CARERS | {"worker"}),
    **dict.fromkeys(("change-day", "cancel-day", "fill-day", "add-to-day"), (["day"], CARERS)),
    "change-fact": (["fact"], CARERS | HOSPITAL),
    "notice": (["notice"], CARERS),
    "text": (["person"], CARERS),
    "printings": ((), ANY_CARER),
    "printing": (["printing"], CARERS),
    "letter-copy": (["letter"], CARERS),
    "messaging": (["campaign"], ADMINISTRATOR),
    "medical-record": (["campaign"], ADMINISTRATOR),
    "receiver": (["campaign", "transport", "receiver"], ADMINISTRATOR),
    "change-receiver": (["campaign", "receiver"], ADMINISTRATOR),
    "wording": (["campaign", "language"], ADMINISTRATOR),
    **dict.fromkeys(("visit-fhir", "visit-dicom"), (["visit"], CARERS)),
    **dict.fromkeys(("person", "identity", "same-as", "assign", "undo-merge"), (["person"], CARERS)),
    **dict.fromkeys(("own-copy", "erase"), (["person"], ADMINISTRATOR)),
    "tray": ((), ANY_CARER),
    **dict.fromkeys(("tray-entry", "undo-match"), (["tray entry"], CARERS)),
    "move-pictures": (["visit"], CARERS | READERS),
    **dict.fromkeys(("folder-openings", "folder-preview", "save-pattern"), (["campaign"], ADMINISTRATOR)),
    "import": (["campaign", "import"], ADMINISTRATOR),
    "add-person": (["campaign"], CARERS),
    "duplicate": (["duplicate"], CARERS),
    **dict.fromkeys(("audit", "status"), ((), ANY_ADMINISTRATOR)),
    # Both administrators here may create campaigns. `test_keys_at_rest.py` tries one who may not.
    **dict.fromkeys(("set-up", "time-zone", "keys", "recovery-sheet", "confirm-sheet"), ((), ANY_ADMINISTRATOR)),
    **dict.fromkeys(("backups", "backup-state", "back-up-now"), ((), ANY_ADMINISTRATOR)),
    **dict.fromkeys(("campaign", "imports"), (["campaign"], COORDINATORS)),
    **dict.fromkeys(("report", "report-in-full", "report-dhis2", "planner"), (["campaign"], COORDINATORS)),
    "report-measure": (["campaign", "measure"], COORDINATORS),
    "report-dhis2-ids": (["campaign"], ADMINISTRATOR),
    **dict.fromkeys(("roster", "roster-progress"), (["campaign", "draft"], COORDINATORS)),
    "held-rows": (["campaign"], COORDINATORS),
    "held-row": (["campaign", "held row"], COORDINATORS),
    **dict.fromkeys(("protocol", "edit-protocol"), (["campaign"], DOCTOR | ADMINISTRATOR)),
    **dict.fromkeys(("settings", "places", "team", "camera-file", "readers"), (["campaign"], ADMINISTRATOR)),
    **dict.fromkeys(("model", "install-model", "change-model", "exports"), (["campaign"], ADMINISTRATOR)),
    "calibration": (["campaign"], DOCTOR | ADMINISTRATOR),
    "propose-calibration": (["camera"], DOCTOR),
    "decide-calibration": (["calibration"], DOCTOR),
    "dismiss-calibration": (["calibration"], DOCTOR | ADMINISTRATOR),
    **dict.fromkeys(("studies", "adaptations"), (["campaign"], ADMINISTRATOR)),
    **dict.fromkeys(("study", "study-progress", "study-folder", "study-file"), (["campaign", "study"], ADMINISTRATOR)),
    **dict.fromkeys(("study-report", "study-report-file"), (["campaign", "study"], ADMINISTRATOR)),
    **dict.fromkeys(("study-missed", "study-list", "study-propose"), (["campaign", "study"], ADMINISTRATOR)),
    **dict.fromkeys(("adaptation", "adaptation-progress"), (["campaign", "adaptation"], ADMINISTRATOR)),
    "place": (["campaign", "kind", "facility"], ADMINISTRATOR),
    **dict.fromkeys(("member", "issue-token"), (["membership"], ADMINISTRATOR)),
    "revoke-device": (["device"], ADMINISTRATOR),
    "revoke-token": (["doctor's token"], ADMINISTRATOR | DOCTOR),
    "invitation": (["invitation"], {"other doctor"}),
    "metrics": ((), set()),
    **dict.fromkeys(("api-device", "api-search", "api-expected", "api-visit-states"), ((), ANY_DEVICE)),
    **dict.fromkeys(("api-capture-states", "api-wording", "api-worklist"), ((), ANY_DEVICE)),
    **dict.fromkeys(("api-edit", "api-cancellation", "api-change"), (["ticket"], ANY_DEVICE)),
    "api-thumbnail": (["capture"], DEVICE),
    "api-dicomweb": ((), ANY_DEVICE),
    "api-station-key": ((), ANY_DEVICE),
    "api-file": (["ticket"], ANY_DEVICE),
    "api-camera-file": (["ticket"], ANY_DEVICE),
    "api-model": (["sha256"], ANY_DEVICE),
    **dict.fromkeys(("api-visit", "api-finish"), (["visit"], DEVICE)),
    "api-capture": (["capture"], DEVICE),
    **dict.fromkeys(("api-people", "fhir-patients", "fhir-reports", "fhir-requests"), ((), ANY_CARERS_TOKEN)),
    **dict.fromkeys(("api-readings", "staff-case"), (["visit"], READERS_TOKEN)),
    **dict.fromkeys(
        ("staff-queue", "staff-next-case", "staff-release"), ((), READERS_TOKEN | {"other doctor's token"})
    ),
    "staff-picture": (["capture"], READERS_TOKEN),
    "staff-referred-picture": (["capture"], CARERS_TOKEN | HOSPITALS_TOKEN),
    "staff-correct-picture": (["capture"], CARERS_TOKEN),
    "staff-move-visit": (["visit"], CARERS_TOKEN),
    **dict.fromkeys(("staff-people", "staff-duplicates", "staff-campaign"), ((), ANY_CARERS_TOKEN)),
    **dict.fromkeys(("staff-calls", "staff-failsafe", "staff-days"), ((), ANY_CARERS_TOKEN)),
    "staff-next-steps": ((), ANY_CARERS_TOKEN | HOSPITALS_TOKEN | {"other hospital's token"}),
    **dict.fromkeys(("staff-person", "staff-undo-merge"), (["person"], CARERS_TOKEN)),
    **dict.fromkeys(("staff-record-call", "staff-notices"), (["person"], CARERS_TOKEN)),
    **dict.fromkeys(("staff-care", "staff-letters"), (["person"], CARERS_TOKEN | HOSPITALS_TOKEN)),
    **dict.fromkeys(("staff-correct-fact", "staff-retract-fact"), (["fact"], CARERS_TOKEN | HOSPITALS_TOKEN)),
    **dict.fromkeys(("staff-erase", "staff-own-copy"), (["person"], ADMINISTRATORS_TOKEN)),
    "staff-duplicate": (["duplicate"], CARERS_TOKEN),
    "staff-notice": (["notice"], CARERS_TOKEN),
    **dict.fromkeys(("staff-day", "staff-cancel-day", "staff-restore-day"), (["day"], CARERS_TOKEN)),
    **dict.fromkeys(("staff-fill-day", "staff-bookings"), (["day"], CARERS_TOKEN)),
    **dict.fromkeys(("staff-overview", "staff-measures"), ((), COORDINATORS_TOKEN)),
    "staff-measure": (["measure"], COORDINATORS_TOKEN),
    **dict.fromkeys(("staff-exports", "staff-audit", "staff-campaigns"), ((), ADMINISTRATORS_TOKEN)),
    **dict.fromkeys(("staff-protocol", "staff-team"), ((), ADMINISTRATORS_TOKEN)),
    **dict.fromkeys(PLACES, (["facility"], ADMINISTRATORS_TOKEN)),
    "staff-member": (["membership"], ADMINISTRATORS_TOKEN),
    "staff-revoke": (["device"], ADMINISTRATORS_TOKEN),
    **dict.fromkeys(("staff-tray", "staff-printings"), ((), ANY_CARERS_TOKEN)),
    **dict.fromkeys(("staff-match", "staff-undo-match"), (["tray entry"], CARERS_TOKEN)),
    **dict.fromkeys(("staff-imports", "staff-models", "staff-roll-back"), ((), ADMINISTRATORS_TOKEN)),
    "staff-undo-import": (["import"], ADMINISTRATORS_TOKEN),
    **dict.fromkeys(("staff-rosters", "staff-planner", "staff-dhis2"), ((), COORDINATORS_TOKEN)),
    **dict.fromkeys(("staff-roster", "staff-import-roster"), (["draft"], COORDINATORS_TOKEN)),
    **dict.fromkeys(("staff-printing", "staff-withdraw"), (["printing"], CARERS_TOKEN)),
    "staff-calibrations": ((), {"doctor's token", "other doctor's token"}),
    "staff-calibration": (["calibration"], {"doctor's token"}),
    **dict.fromkeys(("staff-receivers", "staff-failures"), ((), ADMINISTRATORS_TOKEN)),
    "staff-retry": (["receiver"], ADMINISTRATORS_TOKEN),
    **dict.fromkeys(("fhir-observations", *(f"fhir-search-{kind}" for kind in PARAMETERS)), ((), ANY_CARERS_TOKEN)),
    **dict.fromkeys(("fhir-patient", "fhir-request"), (["person"], CARERS_TOKEN)),
    **dict.fromkeys(("fhir-report", "fhir-binary"), (["visit"], CARERS_TOKEN)),
    "fhir-observation": (["observation"], CARERS_TOKEN),
    "fhir-unsupported": (["kind"], set()),
}


def url_names(patterns):
    for pattern in patterns:
        yield from url_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


def test_every_address_is_listed():
    assert set(url_names(get_resolver().url_patterns)) == PUBLIC | set(RULES)


def subjects_in(world, elsewhere):
    """Makes one of everything that an address can be about. The person is referred to the first facility."""
    visit = world.visit(["left"])
    world.visit(())
    world.grade(visit, left=3)
    enqueue(visit.captures.get(), Lane.LIVE_LESIONS)
    process_next()
    booking = record(world.administrator, visit.person, "booked", day=in_days(5))
    record(world.administrator, visit.person, "monitored", seen_early=True, eyes=examined(left=3))
    record(world.reader, visit.person, "step_chosen", chosen_kind="refer", day=in_days(30))
    undelivered = visit.person.notices.create(
        topic=Topic.RESULT, channel=Channel.SMS, delivery=Delivery.FAILED, due_at=timezone.now()
    )
    print_letter(world.administrator, visit.person, Addressee.PATIENT)
    letter = visit.person.notices.get(channel=Channel.LETTER)
    camera = world.campaign.camera_set.create(name="Desk camera")
    figures = asdict(performance_at([], 0.5))
    calibration = world.campaign.calibrations.create(
        camera=camera, threshold=0.5, figures=figures, proposed_at=timezone.now(), changed_at=timezone.now()
    )
    day = plan(world, 3)
    send(world, batch=uuid.uuid4())
    return {
        "tray entry": world.campaign.tray_entries.get().id,
        "import": world.campaign.imports.get().id,
        "day": day.id,
        "observation": f"{visit.id}-left",
        "transport": "hl7",
        "receiver": world.campaign.receivers.create(name="Records", transport="hl7").id,
        "place": book(world.administrator, visit.person, day).id,
        "call": ring(world, visit.person, "not_reached").id,
        "camera": calibration.camera_id,
        "calibration": calibration.id,
        "visit": visit.id,
        "ticket": uuid.uuid4(),
        "capture": visit.captures.get().id,
        "person": visit.person_id,
        "fact": booking.id,
        "printing": letter.printing_id,
        "letter": letter.id,
        "language": "fr",
        "notice": undelivered.id,
        "duplicate": Duplicate.objects.get().id,
        "known case": make_test_set(world.administrator, world.campaign, "Set", 1).cases.get().id,
        "measure": "coverage",
        "campaign": world.campaign.id,
        "kind": "facility",
        "facility": world.facility.id,
        "held row": world.campaign.held_rows.create(digest="1", line=2, why="no_name").id,
        "draft": save_draft(world.administrator, world.campaign, b"name\nA\n").id,
        "study": start_study(world.administrator, world.campaign, "Last year", "", 3).id,
        "adaptation": world.campaign.adaptations.create(base_model="mobilenet").id,
        "membership": world.worker.memberships.get().id,
        "device": world.device.id,
        "invitation": members.invite(world.administrator, world.campaign, elsewhere.reader, Role.FIELD_WORKER).id,
        "sha256": shipped_manifest("gate").sha256,
    }


def users_in(world, elsewhere):
    def member(name, role, facility=None):
        return members.add_member(world.administrator, world.campaign, name, role, facility)

    other_facility = Facility.objects.create(campaign=world.campaign, name="Other clinic")
    return {
        "worker": world.worker,
        "grader": member("grader", Role.GRADER),
        "doctor": world.reader,
        "coordinator": member("coordinator", Role.COORDINATOR),
        "hospital": member("nurse", Role.HOSPITAL_STAFF, world.facility),
        "other hospital": member("other-nurse", Role.HOSPITAL_STAFF, other_facility),
        "administrator": world.administrator,
        "other doctor": elsewhere.reader,
        "other administrator": elsewhere.administrator,
    }


def bearers_in(world, elsewhere, users):
    colleague = world.member("colleague", Role.FIELD_WORKER)
    _phone, colleagues_token = devices.enrol(colleague, colleague, world.campaign, "Phone")
    lost, lost_token = devices.enrol(world.worker, world.worker, world.campaign, "Lost")
    devices.revoke(world.administrator, lost)
    revoked = token_client(world)
    StaffToken.objects.all().revoke()
    with_tokens = ("doctor", "grader", "coordinator", "administrator", "hospital", "other hospital")
    return {
        "device": world.api,
        "other device": elsewhere.api,
        "colleague's device": bearer(colleagues_token),
        "revoked device": bearer(lost_token),
        **{f"{who}'s token": token_client(world, users[who]) for who in with_tokens},
        "other doctor's token": token_client(elsewhere),
        "revoked token": revoked,
    }


def test_only_the_right_people_get_in(world, elsewhere):
    subjects = subjects_in(world, elsewhere)
    users = users_in(world, elsewhere)
    clients = {who: signed_in(user) for who, user in users.items()}
    clients |= {"stranger": Client(), **bearers_in(world, elsewhere, users)}
    subjects["doctor's token"] = world.reader.staff_tokens.get(revoked_at=None).id
    form = {"kind": "haemorrhage", "code": world.campaign.visits.get(id=subjects["visit"]).code, "to": "hospital"}

    def admits(name, url, who, method):
        client = clients[who]
        with transaction.atomic():
            if name == "api-finish":
                headers = {"Authorization": client.defaults.get("HTTP_AUTHORIZATION", "")}
                response = world.put(url.removeprefix("/api/v1/"), f"finish/{subjects['visit']}", {}, headers=headers)
            else:
                response = getattr(client, "put" if name in {*SEALED, *PLACES} else method)(url, form)
            transaction.set_rollback(True)
        if name == "sign-out" and who in users:
            clients[who] = signed_in(users[who])
        assert response.status_code < 500
        is_sent_to_sign_in = response.get("Location", "").startswith("/sign-in/?")
        # 303 turns away a GET of an address that only takes forms.
        return response.status_code not in {303, 401, 403, 404, 405} and not is_sent_to_sign_in

    wrongly_treated = {}
    for name, (about, allowed) in RULES.items():
        url = reverse(name, args=[subjects[each] for each in about])
        # To a page every token is a stranger, so the strongest of each kind stands for the rest.
        tried = list(clients) if url.startswith(API) else [*users, "stranger", "device", *ADMINISTRATORS_TOKEN]
        admitted = {who for who in tried for method in ("get", "post") if admits(name, url, who, method)}
        if admitted != allowed:
            wrongly_treated[name] = admitted ^ allowed
    assert wrongly_treated == {}


def test_opening_a_buttons_address_leads_to_a_page(world, elsewhere):
    subjects = subjects_in(world, elsewhere)
    members.add_member(world.administrator, world.campaign, world.administrator.username, Role.OPHTHALMOLOGIST)
    client = world.admin
    led_to = {}
    for name, (about, allowed) in RULES.items():
        if allowed & ANY_STAFF and set(about) <= set(subjects):
            response = client.get(reverse(name, args=[subjects[each] for each in about]))
            assert response.status_code != 405, name
            if response.status_code == 303:
                led_to[name] = response["Location"]
    assert led_to["erase"] == f"/people/{subjects['person']}/"
    for address in set(led_to.values()):
        assert "<main" in client.get(address, follow=True).text, address


def test_a_refusal_is_in_the_audit_log(world):
    assert signed_in(world.worker).get("/queue/").status_code == 403
    assert Event.objects.values_list("actor", "subject").get(action=Action.ACCESS_REFUSED) == (
        "north-worker",
        "/queue/",
    )


def test_lists_show_nothing_of_another_campaign(world, elsewhere):
    referred = world.visit(["left"])
    waiting = world.visit(["left"])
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
