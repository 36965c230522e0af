"""Receiving DICOM files from a camera or a PACS by DICOMweb. Each is placed as any camera's file is."""

import io
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from uuid import UUID, uuid5

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from okulo.accounts.models import User
from okulo.api import stow
from okulo.api.authentication import DeviceAuthentication, DeviceView
from okulo.api.negotiation import AnyAccepted
from okulo.api.sealed import read_body
from okulo.api.wire import LARGEST_CAPTURE
from okulo.campaigns import devices
from okulo.campaigns.models import Camera, Device, Site
from okulo.common.errors import Refusal, RefusedError
from okulo.common.file_headers import read_header
from okulo.common.file_identity import FileFacts, identify
from okulo.common.file_uploads import MOST_LIVE_FILES, Claim, check_file
from okulo.filing.placing import place_file
from okulo_vision.photo import UnreadableImageError


class TokenAsPassword(DeviceAuthentication):
    """Also takes a device's token as the password of Basic authentication, which is all that many cameras offer."""

    def authenticate(self, request: Request) -> tuple[User, Device]:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return super().authenticate(request)
        token = ""
        with suppress(ValueError):
            token = b64decode(given).decode().partition(":")[2]
        device = devices.authenticate(token)
        return device.user, device


class StoreInstances(DeviceView):
    authentication_classes = (TokenAsPassword,)
    content_negotiation_class = AnyAccepted

    @extend_schema(exclude=True)
    def post(self, request: Request, site: str = "", camera: str = "", study: str = "") -> HttpResponse:
        """Stores a request's instances. The address may name the site and the camera."""
        campaign = self.device.campaign
        site_id = _named(campaign.site_set.all(), site)
        camera_id = _named(campaign.camera_set.all(), camera)
        boundary = stow.boundary_in(request.headers.get("Content-Type", ""))
        instances = list(map(stow.Instance.read, stow.parts_of(read_body(request, LARGEST_CAPTURE), boundary)))
        # What one sender sends in a day can be undone together.
        batch = uuid5(self.device.id, f"dicomweb {timezone.localdate()}")
        bulk = len(instances) > MOST_LIVE_FILES
        outcomes = [(instance, _failure_of(instance, study)) for instance in instances]
        for instance, failure in outcomes:
            if not failure:
                claim = replace(_claim_of(instance), site=site_id, camera=camera_id, batch=batch, bulk=bulk)
                place_file(self.sender, claim, instance.content)
        return stow.answer(outcomes, request.headers.get("Accept", ""))


def _named(choices: QuerySet[Site] | QuerySet[Camera], name: str) -> UUID | None:
    if not name:
        return None
    found = [each.id for each in choices if name.casefold() in {each.name.casefold(), str(each.id)}]
    if len(found) != 1:
        raise RefusedError(Refusal.not_found, "The address names no one site or camera of this campaign.")
    return found[0]


def _failure_of(instance: stow.Instance, study: str) -> stow.Failure | None:
    from okulo.common.dicom_classes import IMAGE_CLASSES  # noqa: PLC0415 - pydicom is slow to import

    if instance.class_uid and instance.class_uid not in IMAGE_CLASSES:
        return stow.Failure.CLASS_NOT_SUPPORTED
    if not instance.class_uid:
        return stow.Failure.CANNOT_UNDERSTAND
    if study and study != instance.study_uid:
        return stow.Failure.OF_ANOTHER_STUDY
    try:
        check_file(instance.content)
    except UnreadableImageError:
        return stow.Failure.CANNOT_UNDERSTAND
    return None


def _claim_of(instance: stow.Instance) -> Claim:
    # Its id is no name to read a person or a date from.
    facts = FileFacts(PurePosixPath("instance"), read_header(io.BytesIO(instance.content)), timezone.now())
    return Claim.of(f"DICOMweb {instance.uid}", identify([facts])[0])
