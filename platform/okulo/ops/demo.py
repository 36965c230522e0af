"""A campaign to try Okulo on, with random secrets and real analysis."""

import json
import secrets
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from okulo.accounts.models import User
from okulo.accounts.users import create_user, set_password
from okulo.audit.log import SYSTEM
from okulo.campaigns import devices, staff_tokens
from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.configuration import create_campaign
from okulo.campaigns.members import add_member
from okulo.campaigns.models import Campaign, Device, Facility, Role
from okulo.common.errors import OperatorError
from okulo.common.file_uploads import CameraFile, plan_upload
from okulo.ops.synthetic import history
from okulo.screening.file_intake import receive_file
from okulo.screening.intake import Sender
from okulo.screening.models import Eye, Visit
from okulo.vault.durable import write_durably

DEVICE_NAME = "Demo device"
# With a grader, the one doctor's cases would wait for a second read whenever Settings asked for two readers.
DEMO_ROLES = [role for role in Role.values if role != Role.GRADER]
# A healthy left eye, by Mikael Häggström (CC0), as scikit-image ships it.
RETINA = Path(__file__).with_name("demo-retina.jpg")
SAMPLE_PATIENT = "Synthetic Sample"


def prepare() -> dict[str, Any]:
    """Makes the demo, or finds the one made before, and returns its secrets."""
    path = Path(settings.DATA_FOLDER, "demo.json")
    if not Device.objects.filter(name=DEVICE_NAME).exists():
        with transaction.atomic():
            _write(path, _create())
    if not path.exists():
        raise OperatorError(f"The demo's secrets are no longer in {path}. Choose a new folder with --data.")
    demo = dict(json.loads(path.read_bytes()))
    if "staff_token" not in demo:
        with transaction.atomic():
            demo |= _issue_staff_token(_device().campaign)
            _write(path, demo)
    return demo


def _write(path: Path, demo: dict[str, Any]) -> None:
    write_durably(path, json.dumps(demo, indent=2).encode())


def _create() -> dict[str, Any]:
    if User.objects.exists():
        raise OperatorError("This installation has accounts of its own. Give the demo another folder with --data.")
    administrator = create_user(SYSTEM, Role.ADMINISTRATOR.value, can_create_campaigns=True)
    campaign = create_campaign(administrator, "Demo campaign")
    clinic = Facility.objects.create(campaign=campaign, name="Demo eye clinic")
    accounts = {}
    for role in DEMO_ROLES:
        password = "-".join(secrets.token_hex(2) for _ in range(4))
        set_password(add_member(administrator, campaign, role, role, clinic), password)
        accounts[role] = {"username": role, "password": password}
    worker = User.objects.get(username=Role.FIELD_WORKER)
    _enrolled, device_token = devices.enrol(worker, worker, campaign, DEVICE_NAME)
    return {"device_token": device_token, "accounts": accounts}


def _issue_staff_token(campaign: Campaign) -> dict[str, str]:
    """Gives the demo's ophthalmologist a token with all her scopes, unless an older demo has since lost its staff."""
    administrator = staff_of(campaign.id, Ability.administer).first()
    doctor = staff_of(campaign.id, Ability.adjudicate).filter(username=Role.OPHTHALMOLOGIST).first()
    if administrator is None or doctor is None:
        return {}
    _token, secret = staff_tokens.issue_token(
        administrator, campaign, doctor, "Demo staff token", staff_tokens.scopes_open_to(doctor, campaign.id)
    )
    return {"staff_token": secret}


def _device() -> Device:
    return Device.objects.filter(name=DEVICE_NAME).earliest("created_at")


def add_history() -> None:
    """Gives a demo that has nobody in it yet a few hundred synthetic people, and their made-up history."""
    device = _device()
    if not device.campaign.people.exists():
        history.add_history(device.campaign, device.user)


def add_sample_case() -> None:
    """Gives a demo that has no real photograph one case to read."""
    if not Visit.objects.filter(synthetic=False).exists():
        add_file(RETINA, Eye.LEFT.value, SAMPLE_PATIENT)


def add_file(path: Path, eye: str | None = None, person: str | None = None) -> None:
    """Takes in an image as if the demo's device had sent it."""
    device = _device()
    upload = plan_upload(CameraFile.read(path), device.campaign_id, person, eye)
    receive_file(Sender(device.user, device.campaign_id, device), upload, bulk=True)
