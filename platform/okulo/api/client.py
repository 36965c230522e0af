"""A client of the sealed API. Free of Django."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx

from okulo.api.trust import certificate_problem, trusted_authorities
from okulo.api.wire import CLOCK_HEADER, SEALED_TYPE
from okulo.common.errors import OperatorError
from okulo.common.file_patterns import Pattern
from okulo.common.file_uploads import Claim
from okulo.vault import envelope

RETRY_PAUSES = (0.5, 1, 2, 4)
LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class ServerError(OperatorError):
    """The server refused a request, or is not what it should be."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        # The API's name for the refusal, if it gave one.
        self.code = code


class UnreachableError(OperatorError):
    """The server gave no answer, even after several tries."""


class Client:
    """Seals and sends visits with a device's token, and asks for their results."""

    def __init__(self, server: str, token: str, certificate: Path | None = None, *, patient: bool = True) -> None:
        """A client that isn't `patient` tries each call once, and makes none until `read_device`."""
        self._patient = patient
        try:
            url = httpx.URL(server)
            # Over plain HTTP, anyone on the way could read the token and swap the key that we seal to.
            if url.scheme != "https" and not (url.scheme == "http" and url.host in LOOPBACK):
                raise ServerError("The server's address must start with https://, or be http://127.0.0.1:PORT.")
            self._http = httpx.Client(
                base_url=url.copy_with(path="/api/v1/"),
                headers={"Authorization": f"Bearer {token.strip()}"},
                timeout=httpx.Timeout(60, connect=60 if patient else 10),
                # Plain HTTP on loopback has no certificate, and the authorities take a while to load.
                verify=trusted_authorities(certificate) if url.scheme == "https" else False,
                trust_env=url.scheme == "https",
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ServerError(f"The address or token is mistyped: {error}") from error
        if patient:
            self.read_device()

    def read_device(self) -> dict[str, Any]:
        """Asks for the token's campaign, and the key to seal to."""
        device: dict[str, Any] = self._request("GET", "device/")
        self.campaign = UUID(device["campaign"])
        self._cameras = device["cameras"]
        self._sites = device["sites"]
        self._key = envelope.public_key(bytes.fromhex(device["public_key"]))
        return device

    def close(self) -> None:
        self._http.close()

    def camera_named(self, name: str) -> UUID:
        """Finds one of the campaign's cameras, whatever the case of its name."""
        return _named(self._cameras, name, "cameras")

    def site_named(self, name: str) -> UUID:
        return _named(self._sites, name, "sites")

    def pattern_of(self, camera: UUID | None) -> Pattern | None:
        """Gives the pattern of file names that has been saved for a camera, if any."""
        saved = next((each["file_pattern"] for each in self._cameras if UUID(each["id"]) == camera), "")
        return Pattern(saved) if saved else None

    def start_visit(self, visit: UUID, document: Mapping[str, object]) -> bool:
        return self._put(f"visits/{visit}/", "visit", visit, document)

    def add_capture(self, capture: UUID, visit: UUID, eye: str, image: bytes, *, bulk: bool = False) -> bool:
        return self._put(f"captures/{capture}/", "capture", capture, {"visit": visit, "eye": eye, "bulk": bulk}, image)

    def finish_visit(self, visit: UUID) -> bool:
        return self._put(f"visits/{visit}/finish/", "finish", visit, {})

    def send_file(self, parcel: UUID, claim: Claim, content: bytes) -> dict[str, Any]:
        """Sends a camera's file, under any id, for the server to place. Returns the receipt, which says where."""
        document = {name: value for name, value in asdict(claim).items() if value is not None}
        return self._seal_and_put(f"camera-files/{parcel}/", f"camera-file/{parcel}", document, content)

    def capture_state(self, capture: UUID) -> dict[str, Any]:
        return dict(self._request("GET", f"captures/{capture}/"))

    def capture_states(self, captures: Iterable[UUID]) -> dict[UUID, dict[str, Any]]:
        """Asks for several captures' results. Those that the server doesn't have are left out."""
        ids = json.dumps({"ids": list(map(str, captures))}).encode()
        return {UUID(each["id"]): each for each in self._request("POST", "capture-states/", ids, "application/json")}

    def _put(self, path: str, kind: str, identifier: UUID, document: Mapping[str, object], image: bytes = b"") -> bool:
        """Returns whether the server already had it."""
        return bool(self._seal_and_put(path, f"{kind}/{identifier}", document, image)["duplicate"])

    def _seal_and_put(self, path: str, context: str, document: Mapping[str, object], image: bytes) -> dict[str, Any]:
        content = json.dumps(document, default=str).encode() + b"\n" + image
        sealed = envelope.seal(content, self._key, context)
        receipt = self._request("PUT", path, sealed)
        if receipt.get("sha256") != hashlib.sha256(sealed).hexdigest():
            raise ServerError("The server's receipt doesn't match what was sent.")
        return dict(receipt)

    def _request(self, method: str, path: str, content: bytes | None = None, media: str = SEALED_TYPE) -> Any:  # noqa: ANN401 - JSON
        return _answer(self._send(method, path, content, media))

    def _send(self, method: str, path: str, content: bytes | None = None, media: str = SEALED_TYPE) -> httpx.Response:
        for pause in (*RETRY_PAUSES, 0) if self._patient else (0,):
            headers = {"Content-Type": media, CLOCK_HEADER: datetime.now(UTC).isoformat()}
            try:
                while _is_busy(response := self._http.request(method, path, content=content, headers=headers)):
                    if not self._patient:
                        raise UnreachableError("The server is busy.")
                    time.sleep(int(response.headers["Retry-After"]))
            except httpx.TransportError as error:
                if untrusted := certificate_problem(error, self._http.base_url):
                    raise UnreachableError(untrusted) from error
                problem = str(error)
            else:
                if not response.is_server_error:
                    return response
                problem = f"status {response.status_code}"
            time.sleep(pause)
        advice = " Run this again later: nothing is sent twice." if self._patient else ""
        raise UnreachableError(f"The server isn't answering ({problem}).{advice}")


def _named(choices: Sequence[Mapping[str, str]], name: str, kind: str) -> UUID:
    found = [each["id"] for each in choices if each["name"].casefold() == name.strip().casefold()]
    if len(found) != 1:
        names = ", ".join(each["name"] for each in choices) or "none yet"
        raise ServerError(f"{len(found) or 'No'} {kind} in use are named {name!r}. The campaign has: {names}.")
    return UUID(found[0])


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code == httpx.codes.TOO_MANY_REQUESTS and response.headers.get("Retry-After", "").isdecimal()


def _answer(response: httpx.Response) -> Any:  # noqa: ANN401
    try:
        body = response.json()
        if response.is_success:
            return body
        raise ServerError(body["message"], body["code"])
    except (ValueError, TypeError, KeyError) as error:
        raise ServerError(f"That is not an Okulo server's answer (status {response.status_code}).") from error
