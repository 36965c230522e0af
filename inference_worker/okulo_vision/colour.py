"""Convert pictures to sRGB, which the models were trained on and a browser assumes of the kept copy."""

import io
import itertools
from functools import cache, lru_cache

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageCms

D65 = (0.3127, 0.3290)
# The x and y of red, green and blue.
DISPLAY_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
BT_2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)
# By their numbers in ITU-T H.273, which is how HEIC names them.
NUMBERED_PRIMARIES = {9: BT_2020, 12: DISPLAY_P3}
DCF_ADOBE_RGB = "R03"
PROFILE_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}
# The many sRGB profiles in use differ from each other by up to this many levels.
SAME_COLOUR = 2


@cache
def adobe_rgb_profile() -> bytes:
    return imagecodecs.cms_profile("adobergb")


@cache
def profile_with(primaries: tuple[float, ...]) -> bytes:
    """Build a profile that has these primaries, and sRGB's white and tone curve."""
    encoded = np.linspace(0, 1, 1024)
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    curve = np.round(linear * 65535).astype(np.uint16)
    return imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=primaries, transferfunction=curve)


def profile_of(image: Image.Image) -> bytes | None:
    """Give the ICC profile that a picture carries, or one for the colour space that it only names."""
    if profile := image.info.get("icc_profile"):
        return bytes(profile)
    if primaries := NUMBERED_PRIMARIES.get(image.info.get("nclx_profile", {}).get("color_primaries")):
        return profile_with(primaries)
    return adobe_rgb_profile() if _exif_names_adobe_rgb(image) else None


def _exif_names_adobe_rgb(image: Image.Image) -> bool:
    """Tell whether the camera was set to Adobe RGB. It then embeds no profile, and says so in this one tag."""
    if DCF_ADOBE_RGB.encode() not in (image.info.get("exif") or b""):
        return False
    exif = image.getexif()
    if ExifTags.IFD.Interop not in exif.get_ifd(ExifTags.IFD.Exif):
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == DCF_ADOBE_RGB


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Give the picture as RGB. A profile that is broken, or for another kind of picture, is ignored as in a browser."""
    transform = _transform(profile) if profile else None
    if transform and transform.input_mode == image.mode:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        mode = PROFILE_MODES[source.profile.xcolor_space]
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent, flags=flags)
    except ImageCms.PyCMSError, KeyError, UnicodeDecodeError:
        return None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    colours = np.array([list(itertools.product(range(16, 256, 32), repeat=3))], np.uint8)
    converted = np.asarray(transform.apply(Image.fromarray(colours)), int)
    return bool(np.abs(converted - colours).max() <= SAME_COLOUR)
