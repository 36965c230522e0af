"""Weighs what a sender says of a camera's file against what the file says of itself."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.utils import timezone

from okulo.common.file_headers import Header, read_header
from okulo.common.file_uploads import Claim, capture_id
from okulo.screening.intake import Sender
from okulo.screening.models import Eye
from okulo.vault.keys import keyed_digest


@dataclass(frozen=True)
class IncomingFile:
    """Holds a file on its way in. A DICOM header fills in what the sender left out, and its side is always believed."""

    sender: Sender
    claim: Claim
    content: bytes

    @property
    def campaign_id(self) -> UUID:
        return self.sender.campaign_id

    @cached_property
    def header(self) -> Header:
        return read_header(io.BytesIO(self.content))

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Gives what is said of the person, as the register would hold it."""
        return self.header.identity(self.claim.reference, self.claim.patient_name)

    @property
    def reference(self) -> str | None:
        return self.identity.get("reference")

    @property
    def eye(self) -> str:
        return self.header.eye or self.claim.eye or Eye.UNKNOWN

    @property
    def occasion(self) -> str:
        return self.claim.occasion or str(timezone.localdate(self.claim.taken_at))

    @property
    def size(self) -> str:
        return "{}x{}".format(*self.header.size) if self.header.size else ""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def id(self) -> UUID:
        named = self.reference or str(self.claim.person or "")
        return capture_id(self.campaign_id, named, self.digest)

    @property
    def unnamed_id(self) -> UUID:
        """The id that it would have had, sent with no record number."""
        return capture_id(self.campaign_id, None, self.digest)

    @cached_property
    def image_digest(self) -> str:
        return keyed_digest("image", self.content)
