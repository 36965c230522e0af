"""Ophthalmic DICOM. Only the pixels and the eye are taken; every other tag is left behind."""

import io

import numpy as np
import pydicom
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from okulo_worker.vision.photo import Photo, Side, UnreadableImageError, check_pixel_count, to_eight_bits

SIDES: dict[str, Side] = {"R": "right", "L": "left"}


def decode_dicom(data: bytes) -> Photo:
    dataset = pydicom.dcmread(io.BytesIO(data))
    if "PixelData" not in dataset:
        raise UnreadableImageError("The DICOM file holds no image.")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise UnreadableImageError("The DICOM file holds several frames. Export one photograph a file.")
    check_pixel_count(dataset.Rows * dataset.Columns)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise UnreadableImageError(f"DICOM compressed as {syntax.name} can't be read. Export it uncompressed.")

    # pydicom has already turned YBR into RGB; converting again would turn the retina green.
    samples, bits = dataset.pixel_array, dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples, bits = apply_color_lut(samples, dataset), dataset.RedPaletteColorLookupTableDescriptor[2]
    pixels = samples if samples.dtype == np.uint8 and bits == 8 else to_eight_bits(samples, bits)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    if pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    side = dataset.get("ImageLaterality") or dataset.get("Laterality") or ""
    return Photo(np.ascontiguousarray(pixels, dtype=np.uint8), SIDES.get(side))
