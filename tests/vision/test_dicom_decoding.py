"""Every way in which a camera or an archive stores a photograph in DICOM gives its true colours."""

import contextlib
import io
from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import ImageOps
from pydicom import uid

from okulo_vision.decode import decode
from okulo_vision.photo import UnreadableImageError
from tests import images
from tests.images import dicom_file, encode, retina

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
ADOBE_YCBCR = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"


def without_first_segment(jpeg, instead=b""):
    return jpeg[:2] + instead + jpeg[4 + int.from_bytes(jpeg[4:6]) :]


def unmarked_rgb(image):
    jpeg = without_first_segment(encode(image, keep_rgb=True))
    jpeg = jpeg.replace(b"\x03R\x11\x00G\x11\x00B\x11\x00", b"\x03\x01\x11\x00\x02\x11\x00\x03\x11\x00")
    return jpeg.replace(b"\x03R\x00G\x00B\x00", b"\x03\x01\x00\x02\x00\x03\x00")


JPEGS = {
    "JFIF": partial(encode, subsampling=1),
    "Adobe YCbCr": lambda image: without_first_segment(encode(image, subsampling=0), ADOBE_YCBCR),
    "short Adobe marker": lambda image: without_first_segment(encode(image), b"\xff\xee\x00\x07Adobe"),
    "Adobe RGB": partial(encode, keep_rgb=True),
    "unmarked YCbCr": lambda image: without_first_segment(encode(image, subsampling=0)),
    "unmarked RGB": unmarked_rgb,
}


@pytest.mark.parametrize("border", [0, 60], ids=["with a surround", "borderless"])
@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("label", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("stream", JPEGS)
def test_a_jpeg_has_its_true_colours_whatever_the_header_says(stream, label, planar, border):
    image = ImageOps.crop(retina(300), border)
    streams = [JPEGS[stream](image)]
    data = dicom_file([np.asarray(image)], streams, PhotometricInterpretation=label, PlanarConfiguration=planar)
    assert images.difference(decode(data).rgb, image) < 1.5


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("mode", ["RGB", "YCbCr"])
def test_uncompressed_pixels_have_their_true_colours_whatever_the_header_says(mode, label):
    data = dicom_file([np.asarray(retina(300).convert(mode))], PhotometricInterpretation=label)
    assert images.difference(decode(data).rgb, retina(300)) < 1.5


def test_a_pink_borderless_photograph_is_not_taken_for_ycbcr():
    pink = np.full((100, 100, 3), (200, 110, 150), np.uint8)
    assert (decode(dicom_file([pink])).rgb == pink).all()


def lossless_jpeg(samples, bits):
    space = "RGB" if samples.ndim == 3 else "GRAYSCALE"
    return imagecodecs.jpeg8_encode(samples, lossless=True, bitspersample=bits, colorspace=space, outcolorspace=space)


ENCODERS = {
    uid.JPEGLosslessSV1: lossless_jpeg,
    uid.JPEGExtended12Bit: lambda samples, bits: imagecodecs.jpeg8_encode(
        samples, 98, bitspersample=bits, subsampling="444"
    ),
    uid.JPEGLSLossless: lambda samples, _: imagecodecs.jpegls_encode(samples),
    uid.JPEG2000Lossless: lambda samples, bits: imagecodecs.jpeg2k_encode(
        samples, codecformat="j2k", bitspersample=bits
    ),
}


def compressed(image, syntax, bits):
    samples = (np.asarray(image) / 255 * (2**bits - 1)).round().astype(np.uint8 if bits == 8 else np.uint16)
    tags = {"BitsStored": bits, "HighBit": bits - 1}
    if syntax in ENCODERS:
        return dicom_file([samples], [bytes(ENCODERS[syntax](samples, bits))], syntax, **tags)
    dataset = pydicom.dcmread(io.BytesIO(dicom_file([samples], **tags)))
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    return images.saved(dataset)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    ("syntax", "bits"),
    [
        (syntax, bits)
        for syntax in [*ENCODERS, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian]
        for bits in (8, 12, 16)
        if (syntax, bits) != (uid.JPEGExtended12Bit, 16)
    ],
)
def test_each_compression_and_depth_is_read(syntax, bits, mode):
    image = retina(200).crop((0, 20, 200, 180)).convert(mode)
    assert images.difference(decode(compressed(image, syntax, bits)).rgb, image.convert("RGB")) < 1


def with_stream(data, change):
    dataset = pydicom.dcmread(io.BytesIO(data))
    dataset.PixelData = pydicom.encaps.encapsulate([change(pydicom.encaps.get_frame(dataset.PixelData, 0))])
    return images.saved(dataset)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_stream_that_is_cut_short_is_refused_and_a_garbled_one_crashes_nothing(syntax):
    data = compressed(retina(100), syntax, 12)
    with pytest.raises(UnreadableImageError, match="cut short"):
        decode(with_stream(data, lambda stream: stream[: len(stream) // 2]))
    random = np.random.default_rng(0)
    for at in range(0, 300, 5):
        garbled = with_stream(data, lambda stream, at=at: stream[:at] + random.bytes(2) + stream[at + 2 :])
        with contextlib.suppress(UnreadableImageError):
            assert decode(garbled).rgb.shape == (100, 100, 3)


def test_a_stream_larger_than_its_header_is_refused():
    with pytest.raises(UnreadableImageError, match="damaged"):
        decode(dicom_file([np.asarray(retina(100))], [encode(retina(200))]))


def test_a_cube_of_real_size_is_read():
    scan = np.asarray(retina().convert("L").resize((512, 1024)))
    scans = decode(dicom_file([scan] * 200, Modality="OPT")).scans
    assert len(scans) == 200
    assert (scans[-1] == scan).all()
