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
from okulo.campaigns import devices
from okulo.campaigns.configuration import create_campaign
from okulo.campaigns.members import add_member
from okulo.campaigns.models import Device, Facility, Role
from okulo.common.errors import OperatorError
from okulo.common.file_uploads import CameraFile, plan_upload
from okulo.screening.file_intake import receive_file
from okulo.screening.intake import Sender
from okulo.screening.models import Eye, Visit
from okulo.vault.durable import write_durably

DEVICE_NAME = "Demo device"
# A healthy left eye, by Mikael Häggström (CC0), as scikit-image ships it.
RETINA = Path(__file__).with_name("demo-retina.jpg")


def prepare() -> dict[str, Any]:
    """Make the demo, or find the one made before, and return its secrets."""
    path = Path(settings.DATA_FOLDER, "demo.json")
    if not Device.objects.filter(name=DEVICE_NAME).exists():
        with transaction.atomic():
            write_durably(path, json.dumps(_create(), indent=2).encode())
    if not path.exists():
        raise OperatorError(f"The demo's secrets are no longer in {path}. Choose a new folder with --data.")
    return dict(json.loads(path.read_text()))


def _create() -> dict[str, Any]:
    if User.objects.exists():
        raise OperatorError("This installation has accounts of its own. Give the demo another folder with --data.")
    administrator = create_user(SYSTEM, Role.ADMINISTRATOR.value, can_create_campaigns=True)
    campaign = create_campaign(administrator, "Demo campaign")
    Facility.objects.create(campaign=campaign, name="Demo eye clinic")
    accounts = {}
    for role in Role.values:
        accounts[role] = {"username": role, "password": "-".join(secrets.token_hex(2) for _ in range(4))}
        set_password(add_member(administrator, campaign, role, role), accounts[role]["password"])
    worker = User.objects.get(username=Role.FIELD_WORKER)
    return {"device_token": devices.enrol(worker, worker, campaign, DEVICE_NAME)[1], "accounts": accounts}


def add_sample_case() -> None:
    if not Visit.objects.exists():
        add_file(RETINA, Eye.LEFT.value)


def add_file(path: Path, eye: str | None = None) -> None:
    device = Device.objects.filter(name=DEVICE_NAME).earliest("created_at")
    upload = plan_upload(CameraFile.read(path), device.campaign_id, eye=eye)
    receive_file(Sender(device.user, device.campaign_id, device), upload, bulk=True)
