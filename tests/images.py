"""Files as cameras and people make them, from the CC0 retina or any other picture."""

import io
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image, ImageDraw, ImageFont, ImageOps
from pydicom import uid
from pydicom.encaps import encapsulate

RETINA = Path(__file__).parents[1] / "platform/okulo/ops/demo-retina.jpg"
NAME = "Abena Mensah"
# What a camera stores for each EXIF orientation, given the upright picture.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def retina(size=700):
    return Image.open(RETINA).resize((size, size), Image.Resampling.LANCZOS)


def encode(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **({"quality": 95} if kind in {"JPEG", "WEBP"} else {}) | options)
    return buffer.getvalue()


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def difference(first, second):
    first, second = (
        np.asarray(Image.fromarray(np.asarray(each)).resize((128, 128)), float) for each in (first, second)
    )
    return np.abs(first - second).mean()


def with_metadata(image, orientation=1):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x013B: NAME})
    exif.get_ifd(0x8825).update({1: "N", 2: (5.0, 33.0, 0.0)})
    stored = image.transpose(STORED_AS[orientation]) if orientation in STORED_AS else image
    return encode(stored, exif=exif, comment=NAME, xmp=NAME.encode())


def with_burned_name(image, *, label=False):
    """In a colour that no retina has, so any trace of it can be counted."""
    image = image.copy()
    draw, height = ImageDraw.Draw(image), image.height // 28
    if label:
        draw.rectangle((0, 0, image.width // 4, height * 2), "white")
    draw.text((4, 4), NAME, "#00f", ImageFont.load_default(height))
    assert name_traces(np.asarray(image)) > 50
    return image


def name_traces(rgb):
    return int((rgb[..., 2].astype(int) - rgb[..., 0] > 60).sum())


def padded(image, colour="black"):
    return ImageOps.expand(image, (image.width // 2, image.height // 5, image.width // 4, image.height // 3), colour)


def dicom(image, eye="L", *, jpeg=False):
    if jpeg:
        stream = encode(image, subsampling=1)
        return dicom_file([np.asarray(image)], [stream], ImageLaterality=eye, PhotometricInterpretation="YBR_FULL_422")
    return dicom_file([np.asarray(image)], ImageLaterality=eye)


def dicom_file(frames, streams=None, syntax=uid.JPEGBaseline8Bit, **tags):
    """The header describes the frames, except where the tags say otherwise. Streams take the place of their pixels."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.SOPInstanceUID = uid.generate_uid()
    dataset.PatientName = NAME
    dataset.Modality = "OP"
    samples = np.stack(frames) if len(frames) > 1 else frames[0]
    dataset.set_pixel_data(samples, "RGB" if frames[0].ndim == 3 else "MONOCHROME2", 8 * samples.itemsize)
    if streams:
        dataset.PixelData = encapsulate(streams)
        dataset["PixelData"].VR = "OB"
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(tags)
    return saved(dataset)


def saved(dataset):
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def stack(pages, kind="TIFF", **options):
    return encode(pages[0], kind, save_all=True, append_images=pages[1:], **options)


def oct_volume(scans, eye="L"):
    frames = [
        np.asarray((Image.open(each) if isinstance(each, Path) else each).convert("L").resize((512, 384)))
        for each in scans
    ]
    return dicom_file(frames, SOPClassUID=uid.OphthalmicTomographyImageStorage, Modality="OPT", ImageLaterality=eye)
