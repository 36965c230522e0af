"""Ophthalmic DICOM. Only the pixels and the eye are taken; every other tag is left behind."""

import io

import numpy as np
import pydicom
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import iter_pixels

from okulo.wording import translatable
from okulo_worker.vision.photo import Photo, Pixels, Side, UnreadableImageError, check_pixel_count, to_eight_bits

SIDES: dict[str, Side] = {"R": "right", "L": "left"}
MOST_SCANS = 512


def decode_dicom(data: bytes) -> Photo:
    dataset = pydicom.dcmread(io.BytesIO(data))
    if "PixelData" not in dataset:
        raise UnreadableImageError(translatable("The DICOM file holds no image."))
    frames = int(dataset.get("NumberOfFrames") or 1)
    tomography = pydicom.uid.OphthalmicTomographyImageStorage
    is_scan = dataset.get("Modality") == "OPT" or dataset.get("SOPClassUID") == tomography
    if frames > 1 and not is_scan:
        raise UnreadableImageError(translatable("The DICOM file holds several frames. Export one photograph a file."))
    if frames > MOST_SCANS:
        raise UnreadableImageError(translatable("The DICOM file holds more than the limit of 512 scans."))
    check_pixel_count(dataset.Rows * dataset.Columns * frames)
    if not get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
        raise UnreadableImageError(translatable("This kind of compressed DICOM can't be read. Export it uncompressed."))

    pictures = [_picture(dataset, samples) for samples in iter_pixels(dataset)]
    middle = pictures[len(pictures) // 2]
    side = SIDES.get(dataset.get("ImageLaterality") or dataset.get("Laterality") or "")
    return Photo(np.dstack([middle] * 3) if middle.ndim == 2 else middle, side, scans=pictures if is_scan else ())


def _picture(dataset: pydicom.Dataset, samples: np.ndarray) -> Pixels:
    # pydicom has already turned YBR into RGB; converting again would turn the retina green.
    bits = dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples, bits = apply_color_lut(samples, dataset), dataset.RedPaletteColorLookupTableDescriptor[2]
    pixels = samples if samples.dtype == np.uint8 and bits == 8 else to_eight_bits(samples, bits)
    return np.ascontiguousarray(255 - pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels)
