"""A camp's main path in each browser, over `--lan` HTTPS from another network namespace."""

import re
import ssl

import httpx
import pytest
from PIL import Image

from okulo_vision.analyser import shared_analyser
from tests import images, pages
from tests.browsers import drivers
from tests.browsers.network import LAPTOP, Camp
from tests.browsers.page import Page
from tests.deployment import Deployment
from tests.services import eventually, listening

pytestmark = pytest.mark.timeout(1800)
AT_THE_TOP = """scrollTo(0, document.body.scrollHeight);
return document.elementFromPoint(innerWidth / 2, 10).closest(".alarm")?.textContent ?? "";"""
LAST_VERDICT = 'return performance.getEntriesByName("okulo:verdict").at(-1).detail'


@pytest.fixture(scope="module")
def camp():
    with Camp() as camp:
        yield camp


@pytest.fixture(scope="module")
def laptop(camp, tmp_path_factory):
    """Serves at the address that it finds for itself. Its authority comes from the welcome page, as a phone's does."""
    with Deployment(tmp_path_factory.mktemp("laptop")) as system:
        system.make_tables()
        system.spawn("web", "serve", "--demo", "--no-history", "--lan", f"--port={system.port}", under=camp.on_laptop)
        system.url = f"https://{LAPTOP}:{system.port}"
        eventually(lambda: listening(system.port, LAPTOP), drivers.PATIENCE)
        authority = httpx.get(f"http://{LAPTOP}:{system.port + 1}/okulo.crt", trust_env=False, timeout=60).content
        system.authority = system.folder / "authority.pem"
        system.authority.write_text(ssl.DER_cert_to_PEM_cert(authority))
        yield system


@pytest.fixture(params=[drivers.firefox, drivers.webkit, drivers.chromium])
def phone(request, camp, laptop, tmp_path):
    camp.set_signal(on=True)
    with request.param(tmp_path, laptop.authority) as send:
        send("SetWindowRect", width=360, height=860)
        yield Page(send)


def as_doctor(laptop, path, **body):
    trust = ssl.create_default_context(cafile=laptop.authority)
    headers = {"Authorization": f"Bearer {laptop.demo['staff_token']}"}
    with httpx.Client(verify=trust, trust_env=False, headers=headers, timeout=60) as client:
        return client.post(f"{laptop.url}/api/v1/{path}", json=body)


def enrol(phone, laptop):
    account = laptop.demo["accounts"]["field_worker"]
    phone.send("Navigate", url=f"{laptop.url}/capture/")
    phone.fill("Username", account["username"])
    phone.fill("Password", account["password"])
    phone.tap("Sign in")
    phone.fill("PIN", pages.PIN)
    phone.fill("Again", pages.PIN)
    phone.tap("Save")
    phone.shows("Ready to check")
    phone.until(lambda: phone.run("return Boolean(navigator.serviceWorker.controller)"), "service worker")


def restart(phone, laptop):
    """Opens the app afresh. Firefox's driver reloads as Shift does, which goes round the service worker."""
    phone.send("Navigate", url="about:blank")
    phone.send("Navigate", url=f"{laptop.url}/capture/")
    phone.fill("PIN", pages.PIN)
    phone.tap("Unlock")


def test_a_visit_is_made_with_no_signal_sent_and_graded(phone, camp, laptop, shared_data, tmp_path):
    files = {"right": tmp_path / "well.jpg", "left": shared_data / "captures" / "test_IDRiD_001.jpg"}
    files["right"].write_bytes(images.encode(images.retina().transpose(Image.Transpose.FLIP_LEFT_RIGHT)))
    enrol(phone, laptop)

    camp.set_signal(on=False)
    restart(phone, laptop)
    phone.tap("New visit")
    phone.fill("Full name", "Sample Person")
    phone.tap("consents")
    phone.tap("Start visit")
    phone.shows("Still needed")
    code = re.search(r"[0-9A-F]{5}-[0-9A-F]{5}", phone.text())[0]
    for eye, path in files.items():
        phone.choose(path, within=f".eye.{eye}")
        phone.tap("Use this photograph")
        expected = shared_analyser().analyse_bytes(path.read_bytes()).summary()
        verdict = phone.run(LAST_VERDICT)
        assert (verdict["triage"], verdict["grade"]) == (expected["triage"], expected["grade"])
    phone.shows("That is enough")
    phone.until(lambda: "may threaten sight" in phone.run(AT_THE_TOP), "alarm")
    phone.tap("Finish visit")
    phone.shows("Please see an eye doctor")
    phone.save_screenshot(tmp_path / "result.png")
    phone.tap("Slip to print")
    phone.shows("This result is provisional")
    phone.save_screenshot(tmp_path / "slip.png")

    restart(phone, laptop)
    phone.shows("Saved on this phone")
    camp.set_signal(on=True)
    phone.shows("Everything is sent")
    [person] = as_doctor(laptop, "people/search/", text=code).json()["results"]
    assert person["name"] == "Sample Person"
    grades = {"right": {"stage": 0}, "left": {"stage": 4}, "confirm": True}
    eventually(lambda: as_doctor(laptop, f"visits/{person['visits'][0]['id']}/readings/", **grades).is_success)

    restart(phone, laptop)
    phone.tap(code)
    phone.shows("Sample Person")
    phone.shows("Urgent referral")
    phone.save_screenshot(tmp_path / "graded.png")
