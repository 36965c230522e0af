"""Who may call the API. A view that names no permission is closed to everyone."""

from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from okulo.campaigns.models import Device
from okulo.errors import Refusal, RefusedError


class DenyAll(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:  # noqa: ARG002 - named by the base class
        raise RefusedError(Refusal.forbidden)


class IsDevice(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:  # noqa: ARG002 - named by the base class
        return isinstance(request.auth, Device)
