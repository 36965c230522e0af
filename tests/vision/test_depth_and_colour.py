"""A photograph keeps its look whatever its bit depth or colour space."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms

from okulo_vision import colour
from okulo_vision.analyser import shared_analyser
from okulo_vision.decode import decode, open_image
from okulo_vision.kept_image import anonymise
from tests import images
from tests.images import dicom_file, encode, retina


def tiff(samples, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, samples, photometric="rgb" if samples.ndim == 3 else "minisblack", **options)
    return buffer.getvalue()


CONTAINERS = {
    "png": imagecodecs.png_encode,
    "tiff": tiff,
    "big-endian tiff": lambda samples: tiff(samples, byteorder=">", compression="lzw"),
    "planar tiff": lambda samples: (
        tiff(np.moveaxis(samples, 2, 0), planarconfig="separate") if samples.ndim == 3 else tiff(samples)
    ),
    "dicom": lambda samples: dicom_file([samples]),
}


def deepened(image, bits):
    return (np.asarray(image) / 255 * (2**bits - 1)).round().astype(np.uint16)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("container", CONTAINERS)
def test_fewer_bits_stored_in_sixteen_give_the_plain_picture(container, bits, mode):
    image = retina(200).convert(mode)
    assert (decode(CONTAINERS[container](deepened(image, bits))).rgb == np.asarray(image.convert("RGB"))).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize("opaque", [4095, 65535])
def test_twelve_bits_with_an_alpha_channel(mode, opaque):
    image = retina(200).convert(mode)
    samples = deepened(image, 12)
    samples[..., -1] = opaque
    assert (decode(imagecodecs.png_encode(samples)).rgb == np.asarray(image.convert("RGB"))).all()


def test_a_deep_tiff_is_turned_upright_once():
    stored = deepened(retina(200).crop((0, 0, 200, 150)).transpose(images.STORED_AS[6]), 12)
    data = tiff(stored, extratags=[(ExifTags.Base.Orientation, "H", 1, 6, True)])
    assert (decode(data).rgb == np.asarray(retina(200))[:150]).all()


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dimming", [4, 16])
def test_a_dark_sixteen_bit_photograph_stays_dark(container, dimming):
    dark = np.asarray(retina(200)) // dimming
    assert (decode(CONTAINERS[container](deepened(dark, 16))).rgb == dark).all()


def test_a_dicom_header_that_states_twelve_bits_is_believed():
    dark = np.asarray(retina(200)) // 8
    assert (decode(dicom_file([deepened(dark, 12)], BitsStored=12, HighBit=11)).rgb == dark).all()


# From linear sRGB, as published with each colour space. They owe nothing to the profiles under test.
TO_DISPLAY_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_ADOBE_RGB = [[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]]


def in_space(image, space):
    encoded = np.asarray(image) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    if space == "ADOBERGB":
        encoded = (linear @ np.transpose(TO_ADOBE_RGB)) ** (256 / 563)
    else:
        linear = linear @ np.transpose(TO_DISPLAY_P3)
        encoded = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((encoded * 255).round().astype(np.uint8))


PROFILES = {"ADOBERGB": colour.adobe_rgb_profile(), "DISPLAYP3": colour.profile_with(colour.DISPLAY_P3)}
TAGGED = {
    "jpeg": lambda image, space: encode(image, icc_profile=PROFILES[space]),
    "png with alpha": lambda image, space: encode(image.convert("RGBA"), "PNG", icc_profile=PROFILES[space]),
    "webp": lambda image, space: encode(image, "WEBP", lossless=True, method=0, icc_profile=PROFILES[space]),
    "16-bit tiff": lambda image, space: tiff(deepened(image, 16), iccprofile=PROFILES[space]),
    "dicom": lambda image, space: dicom_file([np.asarray(image)], ICCProfile=PROFILES[space]),
    "dicom by name": lambda image, space: dicom_file([np.asarray(image)], ColorSpace=space),
    "dicom jpeg": lambda image, space: dicom_file([np.asarray(image)], [encode(image, icc_profile=PROFILES[space])]),
}


@pytest.mark.parametrize("space", PROFILES)
@pytest.mark.parametrize("form", TAGGED)
def test_a_wide_colour_space_is_converted_for_the_model_and_the_kept_copy(form, space):
    image = retina(400)
    wide = in_space(image, space)
    assert images.difference(wide, image) > 4
    data = TAGGED[form](wide, space)
    assert images.difference(decode(data).rgb, image) < 1
    plain = anonymise(encode(image, "PNG")).content
    assert images.difference(images.pixels(anonymise(data).content), images.pixels(plain)) < 1.5


def test_a_heic_with_no_exif_has_no_profile():
    image = retina(100)
    image.info["exif"] = None
    assert colour.profile_of(image) is None


def test_a_camera_that_names_adobe_rgb_only_in_exif():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    assert images.difference(decode(encode(in_space(retina(400), "ADOBERGB"), exif=exif)).rgb, retina(400)) < 1


def test_heic_names_display_p3_by_number():
    image = in_space(retina(400), "DISPLAYP3")
    image.info["nclx_profile"] = {"color_primaries": 12, "transfer_characteristics": 13}
    assert images.difference(colour.to_srgb(image, colour.profile_of(image)), retina(400)) < 1


@pytest.mark.parametrize("profile", [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"broken"])
def test_an_srgb_or_broken_profile_changes_nothing(profile):
    image = retina(400)
    assert colour.to_srgb(image, profile) is image
    with open_image(encode(image, icc_profile=profile)) as file:
        assert (file.photo().rgb == images.pixels(encode(image))).all()


def test_real_eyes_get_the_verdict_of_their_plain_files(shared_data):
    for path in sorted((shared_data / "captures").glob("*.jpg"))[::3]:
        image = Image.open(path).reduce(5)
        plain = shared_analyser().analyse_bytes(encode(image, "BMP"))
        wide = encode(in_space(image, "DISPLAYP3"), "TIFF", icc_profile=PROFILES["DISPLAYP3"])
        for data in (wide, tiff(deepened(image, 12))):
            assert shared_analyser().analyse_bytes(data).triage == plain.triage
