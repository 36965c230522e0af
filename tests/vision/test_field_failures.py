import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps, JpegImagePlugin

from okulo_vision import kept_image
from okulo_vision.analyser import shared_analyser
from okulo_vision.decode import check_readable, decode
from okulo_vision.field import find_field
from okulo_vision.photo import UnreadableImageError
from tests import images
from tests.images import encode, retina


def anonymise(data):
    return kept_image.anonymise(data, shared_analyser().analyse_bytes(data).field).content


def analyse(data):
    return shared_analyser().analyse_bytes(data).summary()


@pytest.fixture(scope="module", params=["healthy", "diseased"])
def eye(request):
    """A picture, and whether it should be cleared."""
    if request.param == "healthy":
        return retina(900), True
    path = request.getfixturevalue("shared_data") / "captures" / "test_IDRiD_008.jpg"
    return ImageOps.contain(Image.open(path), (1200, 1200)), False


def sixteen_bit(image, extension):
    return cv2.imencode(extension, np.asarray(image)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()


def hidden_by_alpha(image):
    rgba = np.dstack([np.asarray(image), np.full(image.size[::-1], 255, np.uint8)])
    rgba[rgba[..., 0] < 8] = (0, 255, 0, 0)
    return encode(Image.fromarray(rgba), "PNG")


FORMATS = {
    "progressive": lambda image: encode(image, progressive=True),
    "cmyk": lambda image: encode(image.convert("CMYK")),
    "webp": lambda image: encode(image, "WEBP"),
    "bmp": lambda image: encode(image, "BMP"),
    "tiff": lambda image: encode(image, "TIFF", compression="tiff_lzw"),
    "alpha": hidden_by_alpha,
    "16-bit png": lambda image: sixteen_bit(image, ".png"),
    "16-bit tiff": lambda image: sixteen_bit(image, ".tiff"),
    "dicom rgb": images.dicom,
    "dicom jpeg": lambda image: images.dicom(image, jpeg=True),
}


def tight(image):
    return image.crop(find_field(np.asarray(image)).box(np.asarray(image)))


FRAMINGS = {
    "600 px": lambda image: ImageOps.contain(image, (600, 600), Image.Resampling.LANCZOS),
    "4000 px": lambda image: ImageOps.contain(image, (4000, 4000)),
    "tight": tight,
    "padded": images.padded,
    "grey padding": lambda image: images.padded(image, (20, 20, 20)),
    "letterbox": lambda image: ImageOps.expand(image, (0, 300), (128, 128, 128)),
    "white border": lambda image: images.padded(image, "white"),
    "small in a large frame": lambda image: ImageOps.expand(image, 1700),
    "name in a corner": images.with_burned_name,
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_colours_and_verdict(eye, form):
    image, healthy = eye
    data = FORMATS[form](image)
    assert images.difference(decode(data).rgb, image) < 1.5
    result = analyse(data)
    assert (result["gradable"], result["triage"] == "routine") == (True, healthy)
    assert result["triage"] == analyse(encode(image, "PNG"))["triage"]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_size_and_padding_do_not_change_the_verdict(eye, framing):
    result = analyse(encode(FRAMINGS[framing](eye[0])))
    plain = analyse(encode(eye[0]))
    # The diseased eye's exudates lie at the edge of the centre, so it may fall either side of `urgent`.
    assert (result["gradable"], result["triage"] == "routine") == (True, eye[1])
    assert (result["grade"], result["referable"]) == (plain["grade"], plain["referable"])
    assert result["p_referable"] == pytest.approx(plain["p_referable"], abs=0.1)


def test_sixteen_bit_grey_is_scaled_not_clipped():
    grey = np.asarray(retina().convert("L"))
    assert (decode(encode(Image.fromarray(grey.astype(np.uint16) * 257), "PNG")).rgb[..., 0] == grey).all()


@pytest.mark.parametrize(
    ("spoil", "faults"),
    [
        (lambda image: image.point(lambda _: 0), {"no_retina", "dark"}),
        (lambda image: image.point(lambda _: 255), {"no_retina", "glare"}),
        (lambda image: image.point(lambda value: value // 16), {"dark"}),
        (lambda image: image.point(lambda value: min(255, value * 7)), {"glare", "no_retina"}),
        (lambda image: image.filter(ImageFilter.GaussianBlur(image.height / 70)), {"blurred"}),
        (lambda image: ImageOps.contain(image, (100, 100)), {"small"}),
    ],
    ids=["black", "white", "dim", "clipped", "blurred", "thumbnail"],
)
def test_a_spoilt_photograph_gets_a_reason_and_is_never_routine(eye, spoil, faults):
    result = analyse(encode(spoil(eye[0])))
    assert not result["gradable"]
    assert result["fault"] in faults
    assert result["advice"]
    assert result["triage"] == "retake" if eye[1] else result["triage"] != "routine"


def test_a_borderless_photograph_is_graded(eye):
    image = tight(eye[0])
    healthy = eye[1]
    result = analyse(encode(ImageOps.crop(image, (image.width // 6, image.height // 6))))
    assert result["modality"] == "fundus"
    assert healthy or result["triage"] in {"refer", "urgent"}


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 3)])
def test_a_sliver_is_a_retake(size):
    data = encode(Image.new("RGB", size, "orange"), "PNG")
    assert analyse(data)["triage"] == "retake"
    assert images.pixels(anonymise(data)).size


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_kept_copy_is_upright_unmirrored_and_bare(orientation):
    original = images.with_metadata(retina(), orientation)
    kept = anonymise(original)
    assert images.difference(images.pixels(kept), images.pixels(anonymise(encode(retina())))) < 1.5
    assert analyse(original)["looks_like"] == "left"
    assert images.NAME.encode() in original
    assert images.NAME.encode() not in kept
    assert [marker for marker, _ in Image.open(io.BytesIO(kept)).applist] == ["APP0"]


@pytest.mark.parametrize("jpeg", [False, True])
def test_dicom_gives_its_eye_and_keeps_no_tag(jpeg):
    data = images.dicom(retina(), "R", jpeg=jpeg)
    assert decode(data).eye == "right"
    assert images.NAME.encode() not in anonymise(data)


@pytest.mark.parametrize("label", [False, True])
@pytest.mark.parametrize(
    "frame",
    [tight, images.padded, lambda image: images.padded(image, "white"), lambda image: ImageOps.crop(image, 150)],
    ids=["tight", "padded", "white", "borderless"],
)
def test_a_name_burned_into_a_corner_is_gone(frame, label):
    kept = anonymise(encode(images.with_burned_name(frame(retina(900)), label=label)))
    assert images.name_traces(images.pixels(kept)) == 0


def test_anonymising_keeps_the_retina(eye):
    def lit(rgb):
        return (rgb[..., 0] > 40).sum()

    assert lit(images.pixels(anonymise(encode(eye[0])))) > 0.985 * lit(np.asarray(eye[0]))


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I5B", 10_001, 10_000, 8, 2, 0, 0, 0)) + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (bytes, "empty"),
        (lambda: encode(retina())[:20_000], "cut short"),
        (lambda: encode(retina(), "PNG")[:20_000], "cut short"),
        (lambda: images.dicom(retina())[:20_000], "cut short"),
        (lambda: encode(retina(), "PDF"), "PDF"),
        (lambda: b"name,grade\n", "not a readable image"),
        (lambda: bytes(250_000_001), "250 MB"),
        # It has no pixel data, so only a check made before decoding can give this reason.
        (huge_png, "100 megapixels"),
    ],
)
def test_a_bad_file_gets_a_plain_reason(make, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        analyse(make())


def test_other_pictures_and_scans_are_not_graded(shared_data):
    scan = next((shared_data / "oct" / "images").iterdir())
    for path, modality in [(scan, "oct"), *((path, "other") for path in (shared_data / "not-fundus").iterdir())]:
        result = analyse(path.read_bytes())
        assert (result["modality"], result.get("grade")) == (modality, None)
        assert (result["triage"] == "retake") == (modality == "other")


@pytest.mark.parametrize(
    ("saved_as", "kept_as"),
    [
        ({"subsampling": "4:4:4"}, 0),
        ({"subsampling": "4:2:2"}, 0),
        ({"format": "PNG"}, 0),
        ({"subsampling": "4:2:0"}, 2),
    ],
)
def test_the_kept_image_has_no_less_colour_resolution_than_the_file(saved_as, kept_as):
    file = io.BytesIO()
    retina().save(file, **{"format": "JPEG"} | saved_as)
    assert JpegImagePlugin.get_sampling(Image.open(io.BytesIO(anonymise(file.getvalue())))) == kept_as


@pytest.mark.parametrize("frame", [lambda each: each, images.padded, lambda each: each.crop((0, 150, 900, 750))])
def test_cutting_out_blackens_the_surround_and_nothing_of_the_field(frame):
    photograph = frame(retina(900))
    field = find_field(np.asarray(photograph))
    kept = np.asarray(field.cut_out(Image.new("RGB", photograph.size, "white")))[..., 0]
    mask = field._mask(*kept.shape[::-1])  # noqa: SLF001
    rim = np.ones((5, 5), np.uint8)
    assert kept[cv2.erode(mask, rim, borderValue=0) > 0].all()
    assert not kept[cv2.dilate(mask, rim) == 0].any()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_cut_anywhere_is_refused_before_it_is_sent(progressive):
    thumbnail = b"Exif\0\0" + encode(retina(64))
    whole = encode(retina(600), progressive=progressive, exif=thumbnail)
    assert check_readable(whole) is None
    for length in range(100, len(whole) - 100, len(whole) // 40):
        with pytest.raises(UnreadableImageError):
            check_readable(whole[:length])


def test_a_jpegs_comment_is_not_kept():
    assert images.NAME.encode() not in anonymise(encode(retina(), comment=images.NAME))
