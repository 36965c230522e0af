"""Read ophthalmic DICOM. Only the pixels and the eye are taken; every other tag is left behind."""

import io
import warnings
import zlib
from functools import cached_property

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from okulo_vision import colour, dicom_plugin
from okulo_vision.bit_depth import sampled, to_eight_bits, white_level
from okulo_vision.jpeg_header import JpegHeader, read_jpeg_header
from okulo_vision.photo import (
    MAX_BYTES,
    Pixels,
    Side,
    UnreadableImageError,
    check_byte_count,
    check_page_count,
    check_page_sizes,
)
from okulo_vision.picture import Picture, normalise
from okulo_vision.wording import translatable
from okulo_vision.ycbcr import judge_by_surround, judge_by_tint, ycbcr_to_rgb

SIDES: dict[str, Side] = {"R": "right", "L": "left"}
READABLE_SYNTAXES = (*uid.UncompressedTransferSyntaxes, uid.RLELossless, *dicom_plugin.SYNTAXES)
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
# The file meta group's length is stored here, and counts from the end of this field.
META_LENGTH = slice(140, 144)
# The memory that decoding a frame takes at its peak, in bytes a sample, beside the copies of the samples themselves.
MEMORY_A_SAMPLE = 2
MEMORY_A_JPEG_2000_SAMPLE = 6

dicom_plugin.register()
# Cameras break the standard in many small ways, and pydicom's remarks on them may quote a patient's details.
warnings.filterwarnings("ignore", module=r"pydicom\.")


class DicomPages:
    """Offers a DICOM file's frames as pages, or as one page of B-scans where the file is OCT."""

    def __init__(self, data: bytes) -> None:
        check_inflated_size(data)
        dataset = pydicom.dcmread(io.BytesIO(data), defer_size="1 MB")
        self._dataset = dataset
        if "PixelData" not in dataset:
            raise UnreadableImageError(translatable("The DICOM file holds no image."))
        self._syntax = dataset.file_meta.TransferSyntaxUID
        if self._syntax not in READABLE_SYNTAXES:
            raise UnreadableImageError(
                translatable("This kind of compressed DICOM can't be read. Export it uncompressed.")
            )
        self._frames = max(1, int(dataset.get("NumberOfFrames") or 1))
        check_page_count(self._frames)
        check_page_sizes([(dataset.Columns, dataset.Rows)] * self._frames)
        tomography = uid.OphthalmicTomographyImageStorage
        self._is_scan = dataset.get("Modality") == "OPT" or dataset.get("SOPClassUID") == tomography
        self.count = 1 if self._is_scan else self._frames
        self.eye = side_in(dataset)
        self._pixel_data = self._find_pixel_data(data)
        copied = len(self._pixel_data) if isinstance(self._pixel_data, bytes) else 0
        self.memory = len(data) + copied + self._memory_to_decode()

    def picture(self, page: int, at_least: int | None) -> Picture:  # noqa: ARG002 - only a plain JPEG can be decoded small
        samples = self._samples(page)
        pixels = self._pixels(samples, self._white(sampled(samples)))
        del samples
        return Picture(normalise(Image.fromarray(pixels), self._profile()))

    def scans(self) -> list[Pixels]:
        if not self._is_scan:
            return []
        # One scale for the whole volume, so that a dim slice stays dim.
        ends_and_middle = {0, self._frames // 2, self._frames - 1}
        white = self._white(np.stack([sampled(self._samples(frame)) for frame in ends_and_middle]))
        return [self._pixels(self._samples(frame), white) for frame in range(self._frames)]

    def _find_pixel_data(self, data: bytes) -> bytes | memoryview:
        """Use large uncompressed pixels where they lie, since a copy of a volume would double its cost."""
        element = self._dataset.get_item("PixelData", keep_deferred=True)
        if isinstance(element, RawDataElement) and not (self._syntax.is_compressed or self._syntax.is_deflated):
            return memoryview(data)[element.value_tell : element.value_tell + element.length]
        return bytes(self._dataset.PixelData)

    def _memory_to_decode(self) -> int:
        dataset = self._dataset
        samples: int = dataset.Rows * dataset.Columns * (3 if self._has_palette else dataset.SamplesPerPixel)
        working = MEMORY_A_JPEG_2000_SAMPLE if self._syntax in dicom_plugin.JPEG_2000 else MEMORY_A_SAMPLE
        one_frame: int = samples * (working + 2 * dataset.BitsAllocated // 8)
        is_plain = (
            dataset.PhotometricInterpretation == "MONOCHROME2" and dataset.BitsAllocated == dataset.BitsStored == 8
        )
        # Such scans are used where they lie in the file.
        if not self._is_scan or (is_plain and not self._syntax.is_compressed and not dataset.PixelRepresentation):
            return one_frame
        return one_frame + samples * self._frames

    @property
    def _has_palette(self) -> bool:
        return bool(self._dataset.PhotometricInterpretation == "PALETTE COLOR")

    @cached_property
    def _jpeg(self) -> JpegHeader | None:
        if self._syntax not in (*dicom_plugin.JPEG, *dicom_plugin.JPEG_LS):
            return None
        return read_jpeg_header(get_frame(self._dataset.PixelData, 0, number_of_frames=self._frames))

    def _samples(self, frame: int) -> np.ndarray:
        plugin = dicom_plugin.NAME if self._syntax in dicom_plugin.SYNTAXES else ""
        representation = self._dataset.get_item("PixelData", keep_deferred=True).VR or "OW"
        options = as_pixel_options(self._dataset, pixel_keyword="PixelData", pixel_vr=representation, view_only=True)
        samples, _ = get_decoder(self._syntax).as_array(
            self._pixel_data, index=frame, raw=True, decoding_plugin=plugin, **options
        )
        return apply_color_lut(samples, self._dataset)[..., :3] if self._has_palette else samples

    def _white(self, samples: np.ndarray) -> float:
        dataset = self._dataset
        bits: int = dataset.RedPaletteColorLookupTableDescriptor[2] if self._has_palette else dataset.BitsStored
        bits = min(bits, 8 * samples.itemsize)
        # A header that claims all 16 bits often describes only the space that the samples are stored in.
        return white_level(samples) if bits >= 16 else 2**bits - 1

    def _pixels(self, samples: np.ndarray, white: float) -> Pixels:
        pixels = np.ascontiguousarray(to_eight_bits(samples, white))
        if self._dataset.PhotometricInterpretation == "MONOCHROME1":
            return 255 - pixels
        if self._dataset.SamplesPerPixel == 3 and self._is_ycbcr(pixels):
            return ycbcr_to_rgb(pixels)
        return pixels

    def _is_ycbcr(self, pixels: Pixels) -> bool:
        """Tell whether the decoded samples are YCbCr.

        Unless stream and header agree, believe the pixels first and the header last: converters mislabel both.
        """
        # JPEG 2000 undoes its own YBR_ICT and YBR_RCT.
        by_header = self._dataset.PhotometricInterpretation in {"YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422"}
        by_stream = self._jpeg.is_ycbcr if self._jpeg else None
        if by_stream == by_header:
            return by_header
        by_tint = judge_by_tint(pixels) if self._syntax in LOSSY_JPEG else None
        return next(each for each in (judge_by_surround(pixels), by_tint, by_stream, by_header) if each is not None)

    def _profile(self) -> bytes | None:
        if profile := self._dataset.get("ICCProfile"):
            return bytes(profile)
        if self._jpeg and self._jpeg.profile:
            return self._jpeg.profile
        match self._dataset.get("ColorSpace"):
            case "ADOBERGB":
                return colour.adobe_rgb_profile()
            case "DISPLAYP3":
                return colour.profile_with(colour.DISPLAY_P3)
        return None


def side_in(dataset: pydicom.Dataset) -> Side | None:
    return SIDES.get(dataset.get("ImageLaterality") or dataset.get("Laterality") or "")


def check_inflated_size(data: bytes) -> None:
    """Hold a deflated file to the limit on files, since pydicom would inflate it whatever its size."""
    start = META_LENGTH.stop + int.from_bytes(data[META_LENGTH], "little")
    if data.find(uid.DeflatedExplicitVRLittleEndian.encode(), 0, start) >= 0:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        check_byte_count(len(inflater.decompress(memoryview(data)[start:], MAX_BYTES + 1)))
