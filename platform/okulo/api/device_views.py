"""Signing a device in and out."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from okulo.accounts.sign_in import check_password
from okulo.api import documents
from okulo.api.authentication import DeviceView
from okulo.campaigns import devices
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Device
from okulo.errors import Refusal, RefusedError
from okulo.vault import envelope, keys


def _state(device: Device) -> dict[str, object]:
    key = keys.current_public_key()
    return {
        "username": device.user.username,
        "campaign": device.campaign_id,
        "campaign_name": device.campaign.name,
        "key_id": envelope.key_id(key),
        "public_key": envelope.public_bytes(key).hex(),
    }


class Devices(APIView):
    @extend_schema(request=documents.SignIn, responses={201: documents.Enrolment, "default": documents.Problem})
    def post(self, request: Request) -> Response:
        """Trade a field worker's password for a device token. A `choose_campaign` refusal lists `campaigns`."""
        given = documents.SignIn.read(request.data)
        worker = check_password(given["username"], given["password"])
        campaigns = campaigns_for(worker, Ability.capture)
        if "campaign" in given:
            campaigns = campaigns.filter(id=given["campaign"])
        if not campaigns:
            raise RefusedError(Refusal.forbidden, "This account is not a field worker's. Ask your administrator.")
        if len(campaigns) > 1:
            raise RefusedError(Refusal.choose_campaign, campaigns=list(campaigns.values("id", "name")))
        device, token = devices.enrol(worker, worker, campaigns[0], given["device_name"])
        return Response(_state(device) | {"token": token}, 201)


class ThisDevice(DeviceView):
    @extend_schema(responses={200: documents.DeviceState, "default": documents.Problem})
    def get(self, _request: Request) -> Response:
        """The device's campaign, and the key to seal to."""
        return Response(_state(self.device))

    @extend_schema(responses={204: None, "default": documents.Problem})
    def delete(self, _request: Request) -> Response:
        """Sign out, which revokes the token."""
        devices.revoke(self.device.user, self.device)
        return Response(status=204)
