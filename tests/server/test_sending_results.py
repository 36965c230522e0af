"""Results reach a webhook, an HL7 listener and a PACS. Every peer is on loopback."""

import base64
import io
import json
import re
import socketserver
import subprocess
import threading
import uuid
from contextlib import contextmanager

import pydicom
import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message
from pypdf import PdfReader
from standardwebhooks import Webhook, WebhookVerificationError

from okulo.audit.models import Action, Event
from okulo.campaigns.models import ReadingPolicy
from okulo.common.addresses import Allowance
from okulo.emr import deliveries
from okulo.emr.fhir.search import Caller, search
from okulo.emr.messages import NotTakenError, UnansweredError
from okulo.emr.mllp import check_acknowledgement
from okulo.emr.models import Receiver, Transmission
from okulo.filing import tray
from okulo.filing.corrections import move_visit, remove_picture
from okulo.filing.models import TrayEntry
from okulo.people.corrections import correct_identity
from okulo.privacy.erasure import withdraw_consent
from tests.server.care import failing, in_days, record, screened
from tests.server.fhir import ESI
from tests.server.filing import send
from tests.server.gateways import Inbox, stand_in
from tests.server.recall import clinic, registered
from tests.server.world import healthy, run_jobs
from tests.services import free_port, running


def add(world, transport, **form):
    return world.admin.post(world.url(f"medical-record/{transport}/{uuid.uuid4()}/"), {"name": "Records"} | form)


def press(world, action, **form):
    address = world.url(f"medical-record/{Receiver.objects.get().id}/")
    return world.admin.post(address, {"action": action} | form, follow=True).text


def secret_on(page):
    return re.search(r'class="secret">([^<]+)', page)[1]


@pytest.fixture
def hook(world, loopback_allowed):
    """A webhook that checks each signature with the specification's own library, and keeps the events that it takes."""
    inbox = Inbox()
    inbox.status = 200
    inbox.ids = []

    def answer(request, body):
        try:
            event = Webhook(inbox.secret).verify(body, dict(request.headers))
        except WebhookVerificationError:
            return 401, {}
        inbox.ids.append(request.headers["webhook-id"])
        if inbox.status == 200:
            inbox.append(event)
        return inbox.status, {}

    with stand_in(answer) as port:
        inbox.secret = secret_on(add(world, "webhook", url=f"http://127.0.0.1:{port}/results?token=hush").text)
        yield inbox


def news(hook):
    deliveries.send_due()
    events = [(each["type"].removeprefix("result."), each["data"]["patient"]["reference"]) for each in hook]
    hook.clear()
    return events


def test_a_webhook_hears_of_a_final_result_and_of_each_change_to_it(world, hook):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    first, second = world.readers(2)
    visit = world.visit(identity=ESI)
    world.grade(visit, first, right=4, left=0)
    assert news(hook) == []
    world.grade(visit, second, right=4, left=0)
    deliveries.send_due()
    said = hook[0]["data"]
    assert (said["eyes"]["right"]["stage"], said["led_to"]["due_on"]) == (4, str(in_days(30)))
    assert (news(hook), "Esi" in json.dumps(said)) == ([("final", "H|17")], False)

    record(world.administrator, visit.person, "reached")
    assert news(hook) == []
    world.put_capture(visit.id, "left", healthy())
    assert news(hook) == [("withdrawn", "H|17")]
    for reader in (first, second):
        world.grade(visit, reader, right=4, left="ungradable")
    assert news(hook) == [("amended", "H|17")]
    move_visit(world.reader, visit, registered(world, reference="H-18"))
    assert news(hook) == [("withdrawn", "H|17"), ("final", "H-18")]
    for capture in visit.captures.all():
        remove_picture(world.reader, capture)
    assert news(hook) == [("withdrawn", "H-18")]
    assert len(set(hook.ids)) == Event.objects.filter(action=Action.RESULT_SENT).count() == 6
    stored = str([*Event.objects.values(), bytes(Receiver.objects.get().sealed_endpoint)])
    assert ("hush" in stored, hook.secret in stored) == (False, False)


def test_a_mistyped_address_is_refused_in_one_sentence(world):
    for url in ("htp://127.0.0.1/hook", "ftp://127.0.0.1/hook"):
        assert add(world, "webhook", url=url).text.count("Enter a valid URL") == 1


def test_no_medical_record_hears_of_a_result_while_it_is_in_the_tray(world, hook):
    def statuses(kind):
        found = search(Caller(world.administrator, world.campaign.id, ""), kind, {}).matches
        return [each.get("status") for each in found]

    send(world, eye="right")
    run_jobs()
    entry = TrayEntry.objects.get()
    visit = entry.person.visits.get()
    world.grade(visit, right=4)
    assert (news(hook), Transmission.objects.count()) == ([], 0)
    assert statuses("Patient") == statuses("DiagnosticReport") == statuses("ServiceRequest") == []
    tray.match(world.administrator, [entry], registered(world, reference="H-18"))
    assert (news(hook), statuses("DiagnosticReport")) == ([("final", "H-18")], ["final"])
    tray.undo_match(world.administrator, entry)
    assert (news(hook), statuses("DiagnosticReport")) == ([("withdrawn", "H-18")], ["registered"])
    tray.register(world.administrator, [entry], {"name": "Kofi Demo", "reference": "H-19"})
    assert news(hook) == [("final", "H-19")]


def test_a_failure_is_listed_and_tried_again_with_the_same_id(world, hook, later):
    hook.status = 503
    person = screened(world, 0, identity=ESI)
    assert news(hook) == news(hook) == []
    page = world.admin.get(world.url("medical-record/")).text
    assert (person.code in page, "HTTP 503" in page, failing(world)) == (True, True, {"not-filed"})
    assert "not taking results" in world.admin.get("/status/").text
    hook.status = 200
    later(minutes=2)
    assert (news(hook), failing(world)) == ([("final", "H|17")], set())
    assert (len(hook.ids), len(set(hook.ids))) == (2, 1)


def test_only_what_may_have_arrived_is_withdrawn(world, hook):
    hook.status = 404
    person = screened(world, 0, identity=ESI)
    news(hook)
    hook.status = 503
    correct_identity(world.administrator, person, ESI | {"reference": "H-18"})
    news(hook)
    hook.status = 200
    correct_identity(world.administrator, person, ESI | {"reference": "H-19"})
    press(world, "retry")
    assert news(hook) == [("withdrawn", "H-18"), ("final", "H-19")]


def test_a_receiver_is_tested_paused_and_given_a_new_secret(world, hook):
    assert "Records took the test" in press(world, "test")
    assert hook.pop()["type"] == "test"
    press(world, "pause")
    visit = screened(world, 0, identity=ESI).visits.get()
    assert news(hook) == []
    press(world, "resume")
    renewed = secret_on(press(world, "secret"))
    assert (news(hook), "HTTP 401" in press(world, "test")) == ([], True)
    hook.secret = renewed
    press(world, "dismiss", transmission=Transmission.objects.get().id)
    assert (news(hook), failing(world)) == ([], set())
    world.grade(visit, reason="Missed", right=2, left=0)
    assert news(hook) == [("amended", "H|17")]
    press(world, "remove")
    assert not Transmission.objects.exists()


def test_a_clinic_gets_only_its_own_results_and_none_of_someone_erased(world, hook):
    Receiver.objects.update(site=clinic(world))
    screened(world, 0, identity={"name": "Elsewhere", "reference": "1"}, site=clinic(world, "Other").id)
    people = [screened(world, 0, identity={"name": name, "reference": name}, site=clinic(world).id) for name in "AB"]
    withdraw_consent(world.administrator, people[1])
    assert news(hook) == [("final", "A")]
    withdraw_consent(world.administrator, people[0])
    assert (news(hook), Transmission.objects.count()) == ([], 0)


@contextmanager
def hl7_listener(tls=None):
    inbox = Inbox()
    inbox.code = "AA"

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            frame = b""
            while not frame.endswith(b"\x1c\r") and (chunk := self.request.recv(65536)):
                frame += chunk
            inbox.append(frame[1:-2].decode())
            answer = f"MSH|^~\\&|||||20270101||ACK|1|P|2.5.1\rMSA|{inbox.code}|{inbox[-1].split('|')[9]}|Noted\r"
            self.request.sendall(b"\x0b" + answer.encode() + b"\x1c\r")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        inbox.port = server.server_address[1]
        try:
            yield inbox
        finally:
            server.shutdown()


def fields_of(message, segment):
    return [line.split("|") for line in message.split("\r") if line.startswith(segment)]


def text_of(pdf):
    return " ".join(PdfReader(io.BytesIO(pdf)).pages[0].extract_text().split())


def test_an_oru_is_valid_hl7_and_keeps_users_text_as_text(world, loopback_allowed):
    with hl7_listener() as inbox:
        add(world, "hl7", host="127.0.0.1", port=inbox.port, authority="CLINIC", with_pdf="on")
        assert "took the test" in press(world, "test")
        visit = world.visit(identity={"name": "Ési\x1c\rOBX|9 A^B&C"})
        world.grade(visit, right=4, left="ungradable")
        deliveries.send_due()
        assert "no record number" in Transmission.objects.get().error
        correct_identity(world.administrator, visit.person, ESI | {"name": "Ési\x1c\rOBX|9 A^B&C"})
        deliveries.send_due()
        inbox.code = "AE"
        world.put_capture(visit.id, "left", healthy())
        deliveries.send_due()
    assert Transmission.objects.get().error == "Withdrawal from the chart of H|17. The receiver refused it: AE Noted"
    for message in inbox:
        without_pdf = re.sub(r"(Base64\^)[^|]+", r"\1AAAA", message)
        assert parse_message(without_pdf, VALIDATION_LEVEL.STRICT).validate()
    trial, result, withdrawal = inbox
    assert fields_of(trial, "MSH")[0][10] == "T"
    [patient] = fields_of(result, "PID")
    assert (patient[3], patient[5]) == (r"H\F\17^^^CLINIC^MR", r"A\S\B\T\C^Ési OBX\F\9")
    conclusion, right, left, *_rest, pdf = fields_of(result, "OBX")
    assert (conclusion[8], right[5], left[5]) == ("AA", "LA18648-8^Proliferative^LN", "UNGRADABLE^Ungradable^L")
    assert "Proliferative" in text_of(base64.b64decode(pdf[5].rpartition("^")[2]))
    assert [(each[3], "W") for each in fields_of(result, "OBX")] == [
        (each[3], each[11]) for each in fields_of(withdrawal, "OBX")
    ]
    assert fields_of(result, "OBR")[0][3] == fields_of(withdrawal, "OBR")[0][3]


@pytest.mark.parametrize(
    ("answer", "error"),
    [("MSA|AA|2", UnansweredError), ("MSA|AA", UnansweredError), ("OK", UnansweredError), ("MSA|AR", NotTakenError)],
)
def test_only_an_acknowledgement_of_that_message_counts(answer, error):
    check_acknowledgement("MSH#^~\\&\nMSA#CA#1", "1")
    with pytest.raises(error):
        check_acknowledgement(f"MSH|^~\\&\r{answer}", "1")


def test_a_pacs_stores_the_report_and_its_amendment_in_one_study(world, loopback_allowed, tmp_path):
    port = free_port()
    add(world, "pacs", host="127.0.0.1", port=port, application="ARCHIVE")
    visit = screened(world, 0, identity=ESI | {"name": "Ési Example"}).visits.get()
    deliveries.send_due()
    assert "No connection" in Transmission.objects.get().error
    (archive := tmp_path / "archive").mkdir()
    with running(["/usr/bin/storescp", "--output-directory", archive, str(port)], port):
        assert "took the test" in press(world, "test")
        deliveries.send_due()
        world.grade(visit, reason="Missed", right=3, left=0)
        deliveries.send_due()
    for path in archive.iterdir():
        checked = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False)
        assert (checked.returncode, "Error" in checked.stderr) == (0, False), checked.stderr
    first, second = sorted(map(pydicom.dcmread, archive.iterdir()), key=lambda each: each.SeriesNumber)
    assert (first.PatientID, first.PatientName, first.StudyInstanceUID) == (
        "H|17",
        "Example^Ési",
        second.StudyInstanceUID,
    )
    assert second.DocumentTitle.startswith("Amended")
    assert ["Severe" in text_of(each.EncapsulatedDocument) for each in (first, second)] == [False, True]


@pytest.mark.parametrize("transport", ["webhook", "hl7", "pacs"])
def test_loopback_is_reached_only_while_the_operator_allows_that_port(world, settings, transport):
    with hl7_listener() as inbox:

        def typed(host):
            form = {"url": f"https://{host}:{inbox.port}/", "host": host, "port": inbox.port, "uses_tls": "on"}
            return add(world, transport, application="ARCHIVE", **form)

        settings.GATEWAY_NETWORKS = [Allowance.read(f"127.0.0.1:{inbox.port + 1}")]
        assert all("must be public" in typed(host).text for host in ("127.0.0.1", "localhost"))
        settings.GATEWAY_NETWORKS = [Allowance.read(f"127.0.0.1:{inbox.port}")]
        typed("localhost")
        settings.GATEWAY_NETWORKS = []
        screened(world, 0, identity=ESI)
        deliveries.send_due()
        assert "must be public" in Transmission.objects.get().error
        assert ("must be public" in press(world, "test"), inbox) == (True, [])


def test_a_redirect_is_not_followed(world, hook):
    hook.status = 307
    assert ("HTTP 307" in press(world, "test"), len(hook.ids)) == (True, 1)


def test_hl7_over_tls_checks_the_certificates_name(world, loopback_allowed, tls):
    with hl7_listener(tls) as inbox:
        for host, outcome in [("127.0.0.1", "SSLCertVerificationError"), ("localhost", "took the test")]:
            Receiver.objects.all().delete()
            add(world, "hl7", host=host, port=inbox.port, uses_tls="on")
            assert outcome in press(world, "test")
    assert len(inbox) == 1
