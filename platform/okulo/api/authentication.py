from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.views import APIView

from okulo.accounts.models import User
from okulo.api.permissions import IsDevice
from okulo.campaigns import devices
from okulo.campaigns.models import Device
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.intake import Sender


class DeviceToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Device]:
        device = devices.authenticate(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return device.user, device


class DeviceTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = DeviceToken
    name = "deviceToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:  # noqa: ARG002 - named by the base class
        return {"type": "http", "scheme": "bearer"}


class DeviceView(APIView):
    authentication_classes = (DeviceToken,)
    permission_classes = (IsDevice,)

    @property
    def device(self) -> Device:
        if not isinstance(self.request.auth, Device):
            raise RefusedError(Refusal.unauthorised)
        return self.request.auth

    @property
    def sender(self) -> Sender:
        return Sender(self.device.user, self.device.campaign_id, self.device)
