"""Reading a sealed request body, and answering with a receipt."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import serializers
from okulo.api.authentication import DeviceView
from okulo.api.wire import LARGEST_CAPTURE, LARGEST_DOCUMENT, SEALED_TYPE
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns import devices
from okulo.campaigns.models import Device
from okulo.common.errors import Refusal, RefusedError
from okulo.screening.intake import Sender
from okulo.vault import keys
from okulo.vault.envelope import UnopenableError


@dataclass(frozen=True)
class Opened:
    """What an envelope held: one line of JSON and then, for a capture, the image."""

    id: UUID
    sha256: str
    document: dict[str, Any]
    image: bytes
    made_by: str = ""

    def receipt(self, *, duplicate: bool) -> Response:
        return Response({"id": self.id, "sha256": self.sha256, "duplicate": duplicate}, 200 if duplicate else 201)


class SealedView(DeviceView):
    """A view for work that may have waited on a phone while it changed hands."""

    def maker_of(self, opened: Opened) -> Device:
        return devices.maker_of(self.device, opened.made_by)

    def sender_of(self, opened: Opened) -> Sender:
        maker = self.maker_of(opened)
        return Sender(maker.user, maker.campaign_id, maker)

    def acknowledge(self, opened: Opened, *, duplicate: bool) -> Response:
        """Gives the receipt. The log credits the work to its maker, so it is told of anyone else who sent it."""
        maker = self.maker_of(opened)
        if maker.user_id != self.device.user_id and not duplicate:
            log.record(Action.WORK_PASSED_ON, self.device.user, maker.campaign_id, opened.id, f"for {maker.user}")
        return opened.receipt(duplicate=duplicate)


def read_body(request: Request, limit: int) -> bytes:
    """Reads a whole body of up to some number of bytes."""
    length = request.headers.get("Content-Length", "")
    if not length.isdecimal():
        raise RefusedError(Refusal.invalid, "The request needs a Content-Length.")
    if int(length) > limit:
        raise RefusedError(Refusal.too_large, f"The upload is larger than the limit of {limit:,} bytes.")
    body = request.read()
    if len(body) < int(length):
        raise RefusedError(Refusal.unavailable, "The upload was cut short. Send it again.")
    return bytes(body)


def open_body(
    request: Request, kind: str, identifier: UUID, document: type[serializers.Document], limit: int = LARGEST_DOCUMENT
) -> Opened:
    """Opens a request's envelope at once, so that nothing is acknowledged which couldn't be opened later."""
    sealed = read_body(request, limit)
    try:
        line, _, image = keys.unseal(sealed, f"{kind}/{identifier}").partition(b"\n")
        fields = json.loads(line[:LARGEST_DOCUMENT])
    except UnopenableError as error:
        raise RefusedError(Refusal.unopenable) from error
    except (ValueError, RecursionError) as error:
        raise RefusedError(Refusal.invalid, "The envelope must begin with one line of JSON.") from error
    values = document.read(fields)
    made_by = values.pop("made_by", "")
    return Opened(identifier, hashlib.sha256(sealed).hexdigest(), values, image, made_by)


def open_image(request: Request, kind: str, identifier: UUID, document: type[serializers.Document]) -> Opened:
    opened = open_body(request, kind, identifier, document, LARGEST_CAPTURE)
    if not opened.image:
        raise RefusedError(Refusal.invalid, "The envelope holds no image.")
    return opened


def sealed_schema[Handler: Callable[..., Any]](
    document: type[serializers.Document], *parameters: OpenApiParameter
) -> Callable[[Handler], Handler]:
    """Describes a sealed request. Its body is bytes, and `x-sealed-document` names the JSON inside them."""

    class SealedSchema(AutoSchema):
        def get_extensions(self) -> dict[str, Any]:
            return {"x-sealed-document": self.resolve_serializer(document, "request").ref}

    describe = extend_schema(
        request={SEALED_TYPE: OpenApiTypes.BINARY},
        parameters=list(parameters),
        responses={200: serializers.Receipt, 201: serializers.Receipt, "default": serializers.Problem},
    )

    def decorate(handler: Handler) -> Handler:
        vars(handler)["kwargs"] = {"schema": SealedSchema}
        return describe(handler)

    return decorate
