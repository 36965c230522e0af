"""Decode the JPEG family for pydicom, as a plugin built on imagecodecs.

Of pydicom's own plugins for lossless and 12-bit JPEG, one is under the GPL, and the other lacks 12 bits.
"""

import io

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder

from okulo_vision.jpeg_header import is_whole, read_jpeg_header

NAME = "okulo"
JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
SYNTAXES = (*JPEG, *JPEG_LS, *JPEG_2000)


def register() -> None:
    for syntax in SYNTAXES:
        get_decoder(syntax).add_plugin(NAME, (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    """Tell pydicom which transfer syntaxes this plugin reads."""
    return syntax in SYNTAXES


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    """Decode the components as they are stored, leaving YCbCr as it is."""
    _check_stream(stream, runner)
    if runner.transfer_syntax in JPEG_2000:
        samples = imagecodecs.jpeg2k_decode(stream, planar=False)
    elif runner.transfer_syntax in JPEG_LS:
        samples = imagecodecs.jpegls_decode(stream)
    else:
        unconverted = "RGB" if runner.samples_per_pixel == 3 else "GRAYSCALE"
        samples = imagecodecs.jpeg8_decode(stream, colorspace=unconverted, outcolorspace=unconverted)
    if samples.ndim == 3 and samples.shape[:2] != (runner.rows, runner.columns):
        samples = np.moveaxis(samples, 0, -1)
    # The stream decides these, whatever the DICOM header says.
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return samples.tobytes()


def _check_stream(stream: bytes, runner: DecodeRunner) -> None:
    """Refuse a stream that is cut short or claims another size, since the limits were checked on the DICOM header."""
    if runner.transfer_syntax in JPEG_2000:
        image = Image.open(io.BytesIO(stream), formats=["JPEG2000"])
        found = (image.size, len(image.getbands()))
    elif is_whole(stream):
        header = read_jpeg_header(stream)
        found = (header.size, header.components)
    else:
        raise ValueError("The stream is cut short.")
    if found != ((runner.columns, runner.rows), runner.samples_per_pixel):
        raise ValueError("The stream's size is not the one in the DICOM header.")
