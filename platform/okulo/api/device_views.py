"""Signing a device in and out, and what it needs to work offline."""

from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from okulo.accounts import second_factor
from okulo.accounts.sign_in import check_password
from okulo.analysis import grading_models
from okulo.analysis.thresholds import thresholds_of
from okulo.api import device_serializers, serializers
from okulo.api.authentication import DeviceView
from okulo.campaigns import devices
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Camera, Campaign, Device, Facility, Site
from okulo.campaigns.protocols import present_protocol
from okulo.care.planning import only_facility
from okulo.common.errors import Refusal, RefusedError
from okulo.field.slip_wording import wording_of
from okulo.vault import envelope, keys
from okulo_vision import manifest as bundles
from okulo_vision.verdict import LIMITS

BLANK_UNLESS_GIVEN = ("username", "password", "second_factor", "device_name")


def _state(device: Device) -> dict[str, object]:
    """Gathers what a device needs in order to work offline."""
    key = keys.current_public_key()
    campaign = device.campaign
    grading_model = grading_models.manifest_of(campaign.grading_model, campaign.refer_threshold)
    return {
        "name": device.name,
        "made_by": devices.mark_of(device),
        "username": device.user.username,
        "campaign": campaign.id,
        "campaign_name": campaign.name,
        "contact": campaign.contact,
        "language": campaign.language,
        "key_id": envelope.key_id(key),
        "public_key": envelope.public_bytes(key).hex(),
        "sites": _sites_of(campaign),
        "facility": facility_state(only_facility(campaign.id)),
        "protocol": present_protocol(campaign).as_data(),
        "cameras": _cameras_of(campaign),
        "models": {"gate": asdict(bundles.shipped_manifest("gate")), "grader": asdict(grading_model), "limits": LIMITS},
    }


def facility_state(facility: Facility | None) -> dict[str, str] | None:
    return {"name": facility.name, "address": facility.address, "phone": facility.phone} if facility else None


def _sites_of(campaign: Campaign) -> list[dict[str, object]]:
    sites = Site.objects.filter(campaign=campaign, in_use=True).select_related("facility")
    return [{"id": site.id, "name": site.name, "facility": facility_state(site.refers_to)} for site in sites]


def _cameras_of(campaign: Campaign) -> list[dict[str, object]]:
    thresholds = thresholds_of(campaign)
    cameras = Camera.objects.filter(campaign=campaign, in_use=True).values("id", "name", "lens_adapter", "file_pattern")
    return [{**each, "threshold": thresholds.of(each["id"])} for each in cameras]


class Devices(APIView):
    permission_classes = (AllowAny,)

    @extend_schema(
        request=device_serializers.SignIn, responses={201: device_serializers.Enrolment, "default": serializers.Problem}
    )
    def post(self, request: Request) -> Response:
        """Trade a one-time enrolment code, or a field worker's password, for a device token.

        A `choose_campaign` refusal lists `campaigns`.
        """
        given: dict[str, Any] = dict.fromkeys(BLANK_UNLESS_GIVEN, "")
        given |= device_serializers.SignIn.read(request.data)
        if "enrolment_code" in given:
            device, token = devices.enrol_by_code(
                given["enrolment_code"], given["device_name"], given.get("campaign"), given.get("attempt")
            )
        else:
            device, token = _enrol_by_password(given)
        return Response(_state(device) | {"token": token}, 201)


def _enrol_by_password(given: dict[str, Any]) -> tuple[Device, str]:
    worker = check_password(given["username"], given["password"])
    campaigns = campaigns_for(worker, Ability.capture)
    if "campaign" in given:
        campaigns = campaigns.filter(id=given["campaign"])
    if not campaigns:
        raise RefusedError(Refusal.forbidden, _("This account is not a field worker's. Ask your administrator."))
    if len(campaigns) > 1:
        raise RefusedError(Refusal.choose_campaign, campaigns=list(campaigns.values("id", "name")))
    if worker.has_second_factor:
        if not given["second_factor"]:
            raise RefusedError(Refusal.second_factor)
        second_factor.check_code(worker, given["second_factor"])
    elif settings.SECOND_FACTOR_REQUIRED:
        raise RefusedError(Refusal.forbidden, _("A password alone is not enough here. Ask for an enrolment code."))
    return devices.enrol(worker, worker, campaigns[0], given["device_name"])


class ThisDevice(DeviceView):
    @extend_schema(responses={200: device_serializers.DeviceState, "default": serializers.Problem})
    def get(self, _request: Request) -> Response:
        """The device's campaign, the key to seal to, and the models to run."""
        return Response(_state(self.device))

    @extend_schema(
        request=device_serializers.DeviceName,
        responses={200: device_serializers.DeviceState, "default": serializers.Problem},
    )
    def patch(self, request: Request) -> Response:
        """Rename the device."""
        devices.rename(self.device, device_serializers.DeviceName.read(request.data)["name"])
        return Response(_state(self.device))

    @extend_schema(responses={204: None, "default": serializers.Problem})
    def delete(self, _request: Request) -> Response:
        """Sign out, which revokes the token."""
        devices.revoke(self.device.user, self.device)
        return Response(status=204)


class WordingView(DeviceView):
    @extend_schema(responses={200: device_serializers.Wording, "default": serializers.Problem})
    def get(self, _request: Request) -> Response:
        """The sentences of a result, in the campaign's own words and in each of its languages."""
        return Response({"languages": wording_of(self.device.campaign)})


class ModelView(DeviceView):
    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, "default": serializers.Problem})
    def get(self, _request: Request, sha256: str) -> HttpResponse:
        """The ONNX file of the campaign's gate or model."""
        grading_model = self.device.campaign.grading_model
        if sha256 == grading_models.manifest_of(grading_model).sha256:
            return HttpResponse(grading_models.weights_of(grading_model), "application/octet-stream")
        if sha256 == bundles.shipped_manifest("gate").sha256:
            return HttpResponse(bundles.read_bundle(bundles.find_bundle("gate"))[1], "application/octet-stream")
        raise RefusedError(Refusal.not_found)
