"""Writes photographs as DICOM Ophthalmic Photography, under the person's code or record number."""

from collections.abc import Iterator
from datetime import UTC

from pydicom import uid

from okulo.exchange.dicom_encoding import SnomedCode, encapsulated_file
from okulo.exchange.dicom_ids import fits_in, make_uid, study_uid
from okulo.pictures.images import jpegs_of
from okulo.screening.models import Capture, Eye, Visit
from okulo_vision.jpeg_header import read_jpeg_header

SIDES: dict[str, str] = {Eye.RIGHT: "R", Eye.LEFT: "L"}
# The standard wants these present, even where nothing is known of them.
UNKNOWN = (
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "ReferringPhysicianName",
    "StudyID",
    "AccessionNumber",
    "Manufacturer",
    "PatientOrientation",
    "PatientEyeMovementCommanded",
    "HorizontalFieldOfView",
    "PupilDilated",
    "EmmetropicMagnification",
    "IntraOcularPressure",
    "DetectorType",
    "RefractiveStateSequence",
    "IlluminationTypeCodeSequence",
    "LightPathFilterTypeStackCodeSequence",
    "ImagePathFilterTypeStackCodeSequence",
    "LensesCodeSequence",
    "AcquisitionContextSequence",
)
NOT_A_PHOTOGRAPH = b"Only photographs of a known eye can be Ophthalmic Photography.\n"
NO_COPY = b"This image is damaged, or is covered because it may show no retina.\n"
DERIVATION = "Cut to the retinal field, with the surround blacked out, and compressed again"
NOT_CHECKED = "Burned In Annotation is YES as a precaution: the retinal field was not checked for lettering."


def dicom_files(visit: Visit, reference: str = "") -> Iterator[tuple[str, bytes]]:
    """Give a file for each image, or a note that says why it is left out. The standard has no unknown side."""
    reference = reference if fits_in(reference) else ""
    for number, capture in enumerate((each for each in visit.captures.all() if each.image), 1):
        name = f"{visit.code}/{capture.id}"
        if capture.slices or capture.eye not in SIDES:
            yield f"{name}-left-out.txt", NOT_A_PHOTOGRAPH
        elif kept := next(jpegs_of(capture), None):
            yield f"{name}.dcm", _photograph(visit, capture, kept, number, reference)
        else:
            yield f"{name}-left-out.txt", NO_COPY


def _photograph(visit: Visit, capture: Capture, kept: bytes, number: int, reference: str) -> bytes:
    width, height = read_jpeg_header(kept).size
    taken = visit.captured_at.astimezone(UTC)
    values = dict.fromkeys(UNKNOWN) | {
        "SOPClassUID": uid.OphthalmicPhotography8BitImageStorage,
        "SOPInstanceUID": make_uid(capture.id, f"instance {capture.eye} {reference or visit.code}"),
        "StudyInstanceUID": study_uid(visit.id, reference),
        "SeriesInstanceUID": make_uid(visit.id, f"series {reference}".strip()),
        "SynchronizationFrameOfReferenceUID": make_uid(visit.id, "clock"),
        "SynchronizationTrigger": "NO TRIGGER",
        "AcquisitionTimeSynchronized": "N",
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientID": reference or visit.code,
        "Modality": "OP",
        "SeriesNumber": 1,
        "InstanceNumber": number,
        "TimezoneOffsetFromUTC": "+0000",
        **dict.fromkeys(("StudyDate", "ContentDate"), f"{taken:%Y%m%d}"),
        **dict.fromkeys(("StudyTime", "ContentTime"), f"{taken:%H%M%S}"),
        "AcquisitionDateTime": f"{taken:%Y%m%d%H%M%S}",
        # Validators take DERIVED only with a DICOM source to refer to, and there is none. So the changes are described.
        "ImageType": ("ORIGINAL", "PRIMARY"),
        "DerivationDescription": DERIVATION,
        "ImageLaterality": SIDES[capture.eye],
        "AnatomicRegionSequence": SnomedCode("5665001", "Retina"),
        # It may have been a phone. A fundus camera would also have to state its Pixel Spacing.
        "AcquisitionDeviceTypeCodeSequence": SnomedCode("261665006", "Unknown"),
        # The standard allows only YES or NO, and a NO would be trusted by whoever shares the file next.
        "BurnedInAnnotation": "YES",
        "ImageComments": NOT_CHECKED,
        "Rows": height,
        "Columns": width,
        "SamplesPerPixel": 3,
        # This is the one label for colour in baseline JPEG. Decoders go by the stream's own sampling (PS3.5, 8.2.1).
        "PhotometricInterpretation": "YBR_FULL_422",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8,
        "BitsStored": 8,
        "HighBit": 7,
        "PixelRepresentation": 0,
        "NumberOfFrames": 1,
        "FrameIncrementPointer": "FrameTime",
        "FrameTime": 0,
        "LossyImageCompression": "01",
        "LossyImageCompressionRatio": f"{3 * width * height / len(kept):.1f}",
        "LossyImageCompressionMethod": "ISO_10918_1",
    }
    return encapsulated_file(values, kept)
