"""SMS providers, each against a stand-in on loopback; mail with TLS; and the hours of texts."""

import base64
from datetime import UTC, datetime, time
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.utils import timezone

from okulo.audit.models import Event
from okulo.campaigns.models import Gateway
from okulo.care import daytime, gateways, providers, sending
from okulo.care.models import Notice
from okulo.common.addresses import Allowance
from okulo.config.mail import mailers_from
from okulo_worker import clock_repair
from tests.server.care import failing, screened
from tests.server.gateways import Inbox, stand_in
from tests.services import free_port

PHONE = "+233205550147"
TWILIO = {"provider": "twilio", "username": "AC123", "secret": "hush-token", "sender": "+15005550006"}
AFRICAS_TALKING = {"provider": "africas_talking", "username": "eyes", "secret": "hush-token", "sender": "EYES"}


def twilio(inbox, request, body):
    form = dict(parse_qsl(body))
    if request.path != "/2010-04-01/Accounts/AC123/Messages.json":
        return 404, {"code": 20404, "status": 404}
    if request.headers["Authorization"] != f"Basic {base64.b64encode(b'AC123:hush-token').decode()}":
        return 401, {"code": 20003, "status": 401}
    if form["To"] != PHONE:
        return 400, {"code": 21614, "message": f"{form['To']} is not a mobile number", "status": 400}
    inbox.append((form["From"], form["Body"]))
    return 201, {"sid": "SM1", "status": "queued", "error_code": None}


def africas_talking(inbox, request, body):
    form = dict(parse_qsl(body))
    given = request.path, form["username"], request.headers["apiKey"], request.headers["Accept"]
    if given != ("/version1/messaging", "eyes", "hush-token", "application/json"):
        return 401, "The supplied authentication is invalid"
    if is_known := form["to"] == PHONE:
        inbox.append((form["from"], form["message"]))
    return 201, {"SMSMessageData": {"Recipients": [{"statusCode": 101 if is_known else 403, "number": form["to"]}]}}


def set_up(world, **form):
    return world.admin.post(world.url("messages/"), {"form": "gateway"} | form)


def trial(world, to=PHONE):
    return world.admin.post(world.url("messages/"), {"form": "trial", "to": to}, follow=True).text


@pytest.mark.parametrize(("account", "provider"), [(TWILIO, twilio), (AFRICAS_TALKING, africas_talking)])
def test_a_provider_is_set_up_tried_and_used(world, loopback_allowed, caplog, account, provider):
    inbox = []
    world.configure(country="GH")
    with stand_in(lambda *request: provider(inbox, *request)) as port:
        account = account | {"address": f"http://127.0.0.1:{port}"}
        set_up(world, **account | {"secret": "wrong"})
        assert "The test was not sent" in trial(world)
        set_up(world, **account)
        assert set_up(world, **account | {"secret": ""}).status_code == 302
        assert (
            "Give the secret" in set_up(world, **account | {"secret": "", "address": f"http://localhost:{port}"}).text
        )
        page = trial(world, "020 555 0147")
        assert "took the test" in page
        assert "Choose one to send texts" not in page
        assert inbox == [(account["sender"], "This is a test message from Okulo.")]

        Gateway.objects.update(day_starts=time.min, day_ends=time.max)
        screened(world, 0, identity={"name": "Landline", "phone": "030 255 0100"})
        person = screened(world, 0, identity={"name": "Two phones"})
        person.seal_json("identity", {"phone": "030 255 0100", "other_phones": ["020 555 0147"]})
        person.save()
        sending.send_due()
    assert (len(inbox), Notice.objects.results().get().person, failing(world)) == (2, person, {"not-told"})
    stored = str(list(Event.objects.values())) + str(bytes(Gateway.objects.get().sealed_account))
    assert "hush-token" not in page + stored + caplog.text
    assert "2550100" not in caplog.text


def test_the_usual_addresses_and_a_messaging_service():
    def request(provider, **account):
        return providers.request_for(provider, providers.Account(**account), message_id="", to=PHONE, text="")

    service = request("twilio", username="AC1", sender="MG" + "0" * 32)
    assert service.url == "https://api.twilio.com/2010-04-01/Accounts/AC1/Messages.json"
    assert b"MessagingServiceSid=MG" in service.read()
    assert request("africas_talking", username="eyes").url == "https://api.africastalking.com/version1/messaging"
    assert request("africas_talking", username="sandbox").url.host == "api.sandbox.africastalking.com"


def test_a_typed_address_reaches_loopback_only_if_allowed_and_is_never_redirected(world, settings, tls):
    asked = []
    statuses = [307, 200]

    def webhook(request, _body):
        asked.append((request.path, request.headers["Host"]))
        return statuses.pop(0), {}

    with stand_in(webhook, tls) as port:
        for host in ("127.0.0.1", "localhost"):
            set_up(world, provider="webhook", address=f"https://{host}:{port}/send")
            assert "must be public" in trial(world)
        assert asked == []
        settings.GATEWAY_NETWORKS = [Allowance.read("127.0.0.1"), Allowance.read("::1")]
        assert ["HTTP 307" in trial(world), "took the test" in trial(world)] == [True, True]
        # The certificate is for the name alone.
        set_up(world, provider="webhook", address=f"https://127.0.0.1:{port}/send")
        assert "ConnectError" in trial(world)
    assert asked == [("/send", f"localhost:{port}")] * 2


@pytest.mark.parametrize(("scheme", "context"), [("smtp+tls", "tls_context"), ("smtp+ssl", "ssl_context")])
def test_mail_goes_with_tls_and_sign_in(settings, tls, scheme, context):
    def authenticator(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"eye@clinic", b"p@ss/word"), handled=False)

    is_starttls = context == "tls_context"
    rules = {"auth_required": True, "require_starttls": True} if is_starttls else {"auth_require_tls": False}
    server = Controller(
        inbox := Inbox(), "127.0.0.1", free_port(), authenticator=authenticator, **{context: tls}, **rules
    )

    def send(password, host="localhost"):
        settings.MAILERS = mailers_from(f"{scheme}://eye%40clinic:{password}@{host}:{server.port}")
        gateways.send_email("a@example.org", "Eye screening", "Hello")

    server.start()
    try:
        with pytest.raises(providers.UndeliveredError, match="SMTPAuthenticationError"):
            send("wrong")
        with pytest.raises(providers.UndeliveredError, match="SSLCertVerificationError"):
            send("p%40ss%2Fword", host="127.0.0.1")
        send("p%40ss%2Fword")
    finally:
        server.stop()
    assert [to for to, _content in inbox] == [["a@example.org"]]


@pytest.mark.parametrize(
    ("url", "starttls", "implicit"),
    [
        ("smtps://localhost:465", False, True),
        ("smtps://localhost:587", True, False),
        ("smtp://localhost:587?EMAIL_USE_TLS=1", True, False),
        ("smtp://localhost", False, False),
    ],
)
def test_port_465_has_tls_from_the_first_byte(url, starttls, implicit):
    options = mailers_from(url)["default"]["OPTIONS"]
    assert (options["use_tls"], options["use_ssl"]) == (starttls, implicit)


@pytest.mark.parametrize(
    ("number", "server", "hour", "sent"),
    [
        (PHONE, "UTC", 12, "08 12:00"),
        (PHONE, "UTC", 3, "08 08:00"),
        (PHONE, "UTC", 21, "09 08:00"),
        ("+919876543210", "UTC", 16, "09 02:30"),
        ("+61491570156", "Australia/Perth", 14, "09 00:00"),
        (None, "Africa/Nairobi", 18, "09 05:00"),
    ],
)
def test_daytime_is_the_recipients(number, server, hour, sent):
    now = datetime(2027, 1, 8, hour, tzinfo=UTC)
    moment = daytime.next_daytime(now, daytime.zone_of(number, server, now), time(8), time(20))
    assert f"{moment.astimezone(UTC):%d %H:%M}" == sent


def test_a_text_waits_for_the_morning_and_is_no_failure_meanwhile(world, texts, later):
    world.admin.post(world.url("messages/"), {"form": "hours", "day_starts": "09:00", "day_ends": "17:00"})
    later(hours=(18 - timezone.now().hour) % 24)
    person = screened(world, 4)
    sending.send_due()
    clock_repair.repair()
    assert (texts, Notice.objects.undelivered().count(), Notice.objects.get().due_at.hour) == ([], 0, 9)
    assert "Waiting for daytime" in world.admin.get(f"/referrals/{person.id}/").text
    later(hours=15)
    sending.send_due()
    assert len(texts) == 1


def test_someone_who_wants_no_messages_gets_none_and_urgent_news_is_listed(world, texts, emails):
    person = screened(world, 4, identity={"name": "Abena", "phone": PHONE, "email": "abena@example.org"})
    type(person).objects.update(accepts_messages=False)
    sending.send_due()
    assert (texts, emails, failing(world)) == ([], [], {"not-told"})
    assert world.admin.post(f"/referrals/{person.id}/text/").status_code == 409
