"""A device tells us its clock, so that a wrong one does no harm."""

from typing import Any

from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.fields import DateTimeField
from rest_framework.request import Request

from okulo.api.wire import CLOCK_HEADER
from okulo.screening.clock import true_capture_time

CLOCK = OpenApiParameter(CLOCK_HEADER, OpenApiTypes.DATETIME, "header", description="The device's clock now.")


def with_true_time(request: Request, document: dict[str, Any]) -> dict[str, Any]:
    clock = request.headers.get(CLOCK_HEADER)
    device_now = DateTimeField().to_internal_value(clock) if clock else None
    return document | {"captured_at": true_capture_time(document["captured_at"], device_now, timezone.now())}
