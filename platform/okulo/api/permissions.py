"""Who may call the API. A view that names no permission is closed to everyone."""

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from okulo.campaigns.models import Device, StaffToken
from okulo.common.errors import Refusal, RefusedError


# Django REST framework imports this module while it defines APIView, so a view can't be typed as one here.
class DenyAll(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:  # noqa: ARG002 - named by the base class
        raise RefusedError(Refusal.forbidden)


class IsDevice(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:  # noqa: ARG002 - named by the base class
        return isinstance(request.auth, Device)


class IsStaff(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:  # noqa: ARG002 - named by the base class
        return isinstance(request.auth, StaffToken)
