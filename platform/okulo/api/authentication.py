"""The two kinds of token, and a base for the views that take each. Neither kind opens the other's views."""

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.views import APIView

from okulo.accounts.models import User
from okulo.api.permissions import IsDevice, IsStaff
from okulo.campaigns import devices, staff_tokens
from okulo.campaigns.models import Device, Scope, StaffToken
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.intake import Sender


def _bearer_token(request: Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


class DeviceAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Device]:
        device = devices.authenticate(_bearer_token(request))
        return device.user, device


class StaffAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, StaffToken]:
        token = staff_tokens.authenticate(_bearer_token(request))
        return token.user, token


class DeviceTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """Describes device tokens in the OpenAPI document."""

    target_class: type[BaseAuthentication] = DeviceAuthentication
    name = "deviceToken"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:  # noqa: ARG002 - named by the base class
        return {"type": "http", "scheme": "bearer"}


class StaffTokenScheme(DeviceTokenScheme):  # type: ignore[no-untyped-call]
    """Describes staff tokens in the OpenAPI document."""

    target_class = StaffAuthentication
    name = "staffToken"


class DeviceView(APIView):
    """A view for a field worker's phone or script."""

    authentication_classes = (DeviceAuthentication,)
    permission_classes = (IsDevice,)

    @property
    def device(self) -> Device:
        if not isinstance(self.request.auth, Device):
            raise RefusedError(Refusal.unauthorised)
        return self.request.auth

    @property
    def sender(self) -> Sender:
        return Sender(self.device.user, self.device.campaign_id, self.device)


class StaffView(APIView):
    """A view for a staff token that has the view's `scope`."""

    authentication_classes = (StaffAuthentication,)
    permission_classes = (IsStaff,)
    scope: Scope
    # What a GET needs instead, where that is less.
    scope_to_read: Scope | None = None

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        lesser = self.scope_to_read if request.method in SAFE_METHODS else None
        staff_tokens.require_scope(self.token, lesser or self.scope)

    @property
    def token(self) -> StaffToken:
        if not isinstance(self.request.auth, StaffToken):
            raise RefusedError(Refusal.unauthorised)
        return self.request.auth
