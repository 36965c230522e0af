"""Read the pages of an ordinary image file: any format but DICOM."""

import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, ImageSequence, JpegImagePlugin, MpoImagePlugin, TiffImagePlugin

from okulo_vision.bit_depth import sampled, to_eight_bits, white_level
from okulo_vision.colour import profile_of
from okulo_vision.photo import MAX_PAGES, Pixels, Side, UnreadableImageError, check_page_count, check_page_sizes
from okulo_vision.picture import MOST_PIXELS_KEPT, Picture, normalise, reduction
from okulo_vision.wording import translatable

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
SAMPLED_420 = 2
# Bits of a TIFF's NewSubfileType, and a value of the older SubfileType.
REDUCED_BIT = 1
MASK_BIT = 4
REDUCED_SUBFILE = 2
WHITE_IS_ZERO = 0
SEPARATE_PLANES = 2
PNG_BIT_DEPTH_AT = 24
HEIF_SEQUENCE_BRAND = b"msf1"
UPRIGHT_FROM = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The memory that decoding takes at its peak, in bytes a pixel. A large JPEG is decoded at half its size.
MEMORY_A_PIXEL = {"JPEG": 2, "MPO": 2, "PNG": 5, "BMP": 5, "TIFF": 9, "HEIF": 10, "WEBP": 20}
MEMORY_A_DEEP_PIXEL = 14
MEMORY_A_TURNED_TIFF_PIXEL = 12
MEMORY_AN_ANIMATED_PIXEL = 24
# Once it is decoded, a picture is copied a few times on its way to the models.
MEMORY_A_KEPT_PIXEL = 11

pi_heif.register_heif_opener(thumbnails=False)
# Our own limit is checked before any pixel is decoded, and has a plainer message.
Image.MAX_IMAGE_PIXELS = None


class Frame(NamedTuple):
    """Describes a picture in a file, from its header alone."""

    number: int
    size: tuple[int, int]
    memory_a_pixel: float

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]


class RasterPages:
    """Offers each full picture in a file as a page, leaving out its thumbnails and masks."""

    eye: Side | None = None

    def __init__(self, data: bytes) -> None:
        self._data = data
        image = self._open()
        self._frames = self._find_pages(image)
        check_page_sizes([frame.size for frame in self._frames])
        self.count = len(self._frames)
        self.memory = len(data) + round(max(frame.pixels * frame.memory_a_pixel for frame in self._frames))
        if not isinstance(image, JpegImagePlugin.JpegImageFile):
            kept = min(MOST_PIXELS_KEPT, max(frame.pixels for frame in self._frames))
            self.memory = max(self.memory, len(data) + kept * MEMORY_A_KEPT_PIXEL)
        # In these formats each frame is reached through all those before it, so the place is worth keeping.
        self._stack = image if self.count > 1 and image.format in {"TIFF", "PNG", "WEBP"} else None

    def scans(self) -> list[Pixels]:
        return []

    def picture(self, page: int, at_least: int | None) -> Picture:
        image = self._stack or self._open()
        image.seek(self._frames[page].number)
        full_size = image.size
        factor = reduction(image)
        kept = (max(1, image.width // factor), max(1, image.height // factor))
        image.draft("RGB", (at_least, at_least) if at_least and at_least < min(kept) else kept)
        reduced = image.size != full_size
        half_colour = JpegImagePlugin.get_sampling(image) == SAMPLED_420 and not reduced and factor == 1
        if self._has_deep_colour(image):
            # Pillow would decode the whole of a PNG again, to look for tags after its pixels.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
            rgb = normalise(Image.fromarray(self._deep_colour(image)), profile_of(image))
        else:
            # Loading turns a TIFF upright, and takes its tag away.
            image.load()
            orientation = image.getexif().get(ExifTags.Base.Orientation)
            rgb = normalise(Image.fromarray(_deep_grey(image)) if _is_deep_grey(image) else image, profile_of(image))
        if orientation in UPRIGHT_FROM:
            rgb = rgb.transpose(UPRIGHT_FROM[orientation])
        # The next page would be decoded into the same image.
        return Picture(rgb.copy() if rgb is self._stack else rgb, reduced, half_colour)

    def _open(self) -> ImageFile.ImageFile:
        image = Image.open(io.BytesIO(self._data), formats=FORMATS)
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            # Fed in small blocks, the JPEG decoder leaves its fast path at the end of each.
            image.decodermaxblock = len(self._data)
        return image

    def _find_pages(self, image: ImageFile.ImageFile) -> list[Frame]:
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            return self._tiff_pages(image)
        if isinstance(image, MpoImagePlugin.MpoImageFile):
            return [self._frame(image), *self._further_jpegs(image)]
        if image.format == "HEIF":
            return self._heif_pages()
        count = getattr(image, "n_frames", 1)
        check_page_count(count)
        if count == 1:
            return [self._frame(image)]
        return [Frame(number, image.size, MEMORY_AN_ANIMATED_PIXEL) for number in range(count)]

    def _tiff_pages(self, image: TiffImagePlugin.TiffImageFile) -> list[Frame]:
        """Leave out masks, thumbnails and the smaller levels of a pyramid."""
        frames = []
        copies = set()
        for _ in itertools.islice(ImageSequence.Iterator(image), MAX_PAGES + 1):
            check_page_count(image.tell() + 1)
            kind = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0)
            if kind & REDUCED_BIT or image.tag_v2.get(ExifTags.Base.SubfileType) == REDUCED_SUBFILE:
                copies.add(image.tell())
            if not kind & MASK_BIT:
                frames.append(self._frame(image))
        largest = max(frame.pixels for frame in frames)
        return [frame for frame in frames if frame.number not in copies or frame.pixels == largest]

    def _further_jpegs(self, image: MpoImagePlugin.MpoImageFile) -> Iterator[Frame]:
        """Find the other views in a JPEG, such as a stereo pair's, but not a phone's preview, depth or gain map."""
        check_page_count(image.n_frames)
        first = (image.size, image.mode)
        entries: list[dict[str, Any]] = (image.mpinfo or {})[0xB002]
        for number, entry in enumerate(entries[1:], 1):
            kind = entry["Attribute"]["MPType"]
            if kind.startswith("Large Thumbnail"):
                continue
            is_a_view = kind.startswith("Multi-Frame")
            try:
                image.seek(number)
            except OSError, SyntaxError, ValueError:
                # Editors cut a phone's extras off, and leave the list of them in place.
                if is_a_view:
                    raise
                return
            if is_a_view or (image.size, image.mode) == first:
                yield self._frame(image)

    def _heif_pages(self) -> list[Frame]:
        brands = self._data[: int.from_bytes(self._data[:4])]
        if HEIF_SEQUENCE_BRAND in brands:
            # The decoder would give only its cover picture.
            raise UnreadableImageError(translatable("The file is a video sequence. Export its photographs as JPEG."))
        images = pi_heif.open_heif(io.BytesIO(self._data))
        check_page_count(len(images))
        return [Frame(number, each.size, MEMORY_A_PIXEL["HEIF"]) for number, each in enumerate(images)]

    def _frame(self, image: ImageFile.ImageFile) -> Frame:
        memory: float = MEMORY_A_PIXEL[image.format or ""]
        if _is_deep_grey(image) or self._has_deep_colour(image):
            memory = MEMORY_A_DEEP_PIXEL
        elif isinstance(image, TiffImagePlugin.TiffImageFile) and image.tag_v2.get(ExifTags.Base.Orientation, 1) != 1:
            memory = MEMORY_A_TURNED_TIFF_PIXEL
        elif isinstance(image, JpegImagePlugin.JpegImageFile) and image.info.get("progressive"):
            # Two bytes for every sample are held until the last scan.
            samples = [across * down for _, across, down, _ in image.layer]
            memory += 2 * sum(samples) / max(samples)
        return Frame(image.tell(), image.size, memory)

    def _has_deep_colour(self, image: ImageFile.ImageFile) -> bool:
        """Tell whether colour has 16 bits a sample. Pillow keeps the top 8, which hold little of a 12-bit picture."""
        if image.mode not in {"RGB", "RGBA"}:
            return False
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            return 16 in image.tag_v2[ExifTags.Base.BitsPerSample]
        return image.format == "PNG" and self._data[PNG_BIT_DEPTH_AT] == 16 and not getattr(image, "is_animated", False)

    def _deep_colour(self, image: ImageFile.ImageFile) -> Pixels:
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            samples = imagecodecs.tiff_decode(self._data, image.tell())
            if image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == SEPARATE_PLANES:
                samples = np.moveaxis(samples, 0, -1)
        else:
            samples = imagecodecs.png_decode(self._data)
        colours = 1 if samples.shape[2] == 2 else 3
        pixels = to_eight_bits(samples, white_level(sampled(samples)[..., :colours]))
        if image.mode == "RGB":
            return pixels[..., :colours]
        # Opaque may be the sensor's white or the file's.
        pixels[..., -1] = to_eight_bits(samples[..., -1], max(1, int(samples[..., -1].max())))
        return pixels


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _deep_grey(image: Image.Image) -> Pixels:
    samples = np.asarray(image)
    pixels = to_eight_bits(samples, white_level(sampled(samples)))
    tags = image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else {}
    return 255 - pixels if tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO else pixels
