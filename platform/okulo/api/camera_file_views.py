"""Receiving a camera's file with what was read from it, and saying where it was placed."""

from uuid import UUID

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api import reach
from okulo.api.authentication import DeviceView
from okulo.api.device_clock import CLOCK, device_now
from okulo.api.sealed import open_image
from okulo.api.serializers import ClinicalContext, Document, Problem, Receipt
from okulo.api.wire import SEALED_TYPE
from okulo.common.file_uploads import LONGEST_DETAIL, LONGEST_OCCASION, Claim
from okulo.filing.models import Doubt
from okulo.filing.placing import place_file
from okulo.screening.models import BOTH_EYES, Eye


class FileClaim(Document):
    name = fields.CharField(max_length=LONGEST_DETAIL, allow_blank=True, help_text="The file's, to show in the tray.")
    taken_at = fields.DateTimeField()
    reference = fields.CharField(max_length=LONGEST_DETAIL, required=False, help_text="The record number.")
    patient_name = fields.CharField(max_length=LONGEST_DETAIL, required=False)
    eye = fields.ChoiceField(BOTH_EYES, required=False)
    occasion = fields.CharField(
        max_length=LONGEST_OCCASION, required=False, help_text="Shared by one visit's files. By default, the date."
    )
    person = fields.UUIDField(required=False, help_text="Someone on the register, whatever the file says.")
    visit = fields.UUIDField(required=False, help_text="A visit to add it to, if that is the same person's.")
    site = fields.UUIDField(required=False)
    camera = fields.UUIDField(required=False)
    context = ClinicalContext(required=False)  # type: ignore[assignment]
    batch = fields.UUIDField(required=False, help_text="Shared by files that can be undone together.")
    bulk = fields.BooleanField(default=False)


class FileReceipt(Receipt):
    set_aside = None  # type: ignore[assignment]
    not_applied = None  # type: ignore[assignment]
    capture = fields.UUIDField(allow_null=True, help_text="Null if it was deleted here, or its person withdrew.")
    visit = fields.UUIDField(allow_null=True)
    participant = fields.UUIDField(allow_null=True)
    code = fields.CharField(allow_null=True)
    eye = fields.ChoiceField(Eye.choices, allow_null=True)
    tray = fields.ChoiceField(Doubt.choices, allow_null=True, help_text="Why it waits in the tray, if it does.")
    mended = fields.BooleanField(help_text="Whether a duplicate told the server something new.")
    elsewhere = fields.BooleanField(help_text="Whether a duplicate stands under another person than was claimed.")


class CameraFileView(DeviceView):
    @extend_schema(
        request={SEALED_TYPE: OpenApiTypes.BINARY},
        parameters=[CLOCK],
        responses={200: FileReceipt, 201: FileReceipt, "default": Problem},
    )
    def put(self, request: Request, parcel_id: UUID) -> Response:
        """Add a camera's file, whose sender holds the consent. The server finds its person, or puts it in the tray.

        Sealed as `camera-file/<id>`, under any id: `name` and `taken_at`; whichever are known of `reference`,
        `patient_name`, `eye`, `occasion`, `person`, `visit`, `site`, `camera`, `context`, `batch` and `bulk`; a
        newline; then the file.
        Sent again, it fills in a side, person, site or context that the server lacked.
        """
        opened = open_image(request, "camera-file", parcel_id, FileClaim)
        placed = place_file(self.sender, Claim(**opened.document), opened.image, device_now(request))
        receipt = opened.receipt(duplicate=placed.duplicate)
        receipt.data |= dict.fromkeys(("capture", "visit", "participant", "code", "eye"))
        receipt.data |= {"tray": placed.doubt, "mended": placed.mended, "elsewhere": placed.elsewhere}
        if capture := placed.capture:
            reach.note_sent_file(self.device, capture.id)
            visit = capture.visit
            receipt.data |= {"capture": capture.id, "eye": capture.eye}
            receipt.data |= {"visit": visit.id, "participant": visit.person_id, "code": visit.code}
        return receipt
