"""A device tells us its clock, so that a wrong one does no harm."""

from datetime import datetime

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.fields import DateTimeField
from rest_framework.request import Request

from okulo.api.wire import CLOCK_HEADER

CLOCK = OpenApiParameter(CLOCK_HEADER, OpenApiTypes.DATETIME, "header", description="The device's clock now.")


def device_now(request: Request) -> datetime | None:
    """Reads the time that a device says it is, if it says."""
    clock = request.headers.get(CLOCK_HEADER)
    return DateTimeField().to_internal_value(clock) if clock else None
