"""The calls that a station makes to the Okulo server, beyond those of `okulo upload`."""

import json
from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

from okulo.api.client import Client
from okulo.api.wire import station_key_context
from okulo.station.key import Key
from okulo.station.options import Options
from okulo.vault import envelope


class Server(Client):
    """Tries each call once, since the station has other work to do while the server is away."""

    def __init__(self, options: Options) -> None:
        super().__init__(options.server, options.token, options.certificate, patient=False)

    def worklist(self) -> object:
        return self._request("GET", "worklist/?names=true")

    def wording(self) -> object:
        return self._request("GET", "device/wording/")

    def weights(self, sha256: str) -> bytes:
        return self._send("GET", f"models/{sha256}/").content

    def find(self, reference: str, name: str) -> list[dict[str, Any]]:
        sought = json.dumps({"reference": reference, "name": name}).encode()
        return list(self._request("POST", "participants/search/", sought, "application/json"))

    def has_pictures(self, visit: UUID) -> bool:
        ids = json.dumps({"ids": [str(visit)]}).encode()
        return any(each["captures"] for each in self._request("POST", "visit-states/", ids, "application/json"))

    def finish(self, visit: UUID, absent_eyes: list[str], skipped_eyes: Mapping[str, str]) -> None:
        document = {"absent_eyes": absent_eyes, "skipped_eyes": skipped_eyes}
        self._put(f"visits/{visit}/finish/", "finish", visit, document)

    def correct(self, kind: str, document: Mapping[str, object]) -> str:
        """Sends an `edit`, a `cancellation` or a `capture-change`. Gives the reason if it could not be applied."""
        identifier = uuid4()
        receipt = self._seal_and_put(f"{kind}s/{identifier}/", f"{kind}/{identifier}", document, b"")
        return str(receipt.get("not_applied") or "")

    def seal_key(self, key: Key) -> bytes:
        return envelope.seal(key.secret, self._key, station_key_context(self.campaign))

    def is_sealed_to_present_key(self, sealed: bytes) -> bool:
        return sealed.startswith(envelope.MAGIC + bytes.fromhex(envelope.key_id(self._key)))

    def open_key(self, sealed: bytes) -> Key:
        answer = self._request(
            "POST", "station-key/", json.dumps({"sealed": sealed.hex()}).encode(), "application/json"
        )
        return Key(bytes.fromhex(answer["key"]))
