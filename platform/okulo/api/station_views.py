"""Giving a station back the key of its outbox, once its token has been replaced."""

from django.utils.cache import add_never_cache_headers
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.authentication import DeviceView
from okulo.api.serializers import Document, Problem
from okulo.api.wire import station_key_context
from okulo.audit import log
from okulo.audit.models import Action
from okulo.common.errors import Refusal, RefusedError
from okulo.vault import keys
from okulo.vault.envelope import UnopenableError


class SealedStationKey(Document):
    sealed = fields.RegexField(r"^(?:[0-9a-f]{2})+$", max_length=1000, help_text="An envelope, in hexadecimal.")


class StationKey(Document):
    key = fields.CharField(help_text="In hexadecimal.")


class StationKeyView(DeviceView):
    @extend_schema(request=SealedStationKey, responses={200: StationKey, "default": Problem})
    def post(self, request: Request) -> Response:
        """Open a key that a station of this campaign sealed as `station-key/<campaign id>`. It is audited."""
        sealed = bytes.fromhex(SealedStationKey.read(request.data)["sealed"])
        device = self.device
        try:
            key = keys.unseal(sealed, station_key_context(device.campaign_id))
        except UnopenableError as error:
            raise RefusedError(Refusal.unopenable) from error
        log.record(Action.STATION_KEY_OPENED, device.user, device.campaign_id, device.id)
        response = Response({"key": key.hex()})
        add_never_cache_headers(response)
        return response
