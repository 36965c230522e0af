"""Every page of a file counts, and nothing else in it does."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from okulo_training.examples import read_examples
from okulo_vision.analyser import shared_analyser
from okulo_vision.decode import check_readable, decode, page_count
from okulo_vision.kept_image import anonymise, unpack
from okulo_vision.photo import UnreadableImageError
from tests import images
from tests.images import dicom_file, encode, retina, stack

STACKS = {
    "tiff": stack,
    "png": lambda pages: stack(pages, "PNG", compress_level=1),
    "webp": lambda pages: stack(pages, "WEBP"),
    "stereo jpeg": lambda pages: stack(pages, "MPO", quality=95),
    "dicom": lambda pages: dicom_file([np.asarray(page) for page in pages]),
    "dicom jpeg": lambda pages: dicom_file([np.asarray(page) for page in pages], [encode(page) for page in pages]),
}


@pytest.fixture(scope="module")
def diseased(shared_data):
    return ImageOps.pad(Image.open(shared_data / "captures" / "test_IDRiD_008.jpg").reduce(4), (900, 900))


@pytest.mark.parametrize("form", STACKS)
def test_the_diseased_page_decides_and_each_page_is_kept(form, diseased):
    pages = [retina(900), diseased, ImageOps.mirror(retina(900))]
    data = STACKS[form](pages)
    analyses = shared_analyser().analyse_pages(data)
    assert [each.triage == "routine" for each in analyses] == [False, True, True]
    assert (analyses[0].summary()["page"], analyses[0].summary()["pages"]) == (1, 3)
    assert sorted(each.pages for each in analyses) == [(0,), (1,), (2,)]
    for each in analyses:
        kept = images.pixels(anonymise(data, each.field, pages=each.pages).content)
        assert images.difference(kept, each.field.cut_out(pages[each.page])) < 1.5


def test_oct_pages_are_one_volume_beside_a_photograph(shared_data):
    examples = [each for each in read_examples(shared_data / "oct") if each.split == "val"]
    normal, cnv = ([each.path for each in examples if each.labels["label"] == name] for name in ("normal", "cnv"))
    scans = [Image.open(path).convert("L").resize((512, 496)) for path in (normal[1], cnv[1], normal[3])]
    data = stack([retina(), *scans, Image.new("L", (512, 496))])
    volume, photograph = shared_analyser().analyse_pages(data)
    assert (volume.triage, volume.pages, volume.page, volume.scan.oct_slice) == ("urgent", (1, 2, 3, 4), 2, 1)
    assert (photograph.triage, photograph.pages) == ("routine", (0,))
    kept = anonymise(data, is_scan=True, pages=volume.pages)
    assert kept.slices == len(list(unpack(kept.content))) == 4


def test_tiff_pages_may_differ_in_size_and_depth_and_thumbnails_are_not_pages():
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(np.asarray(retina(64)), subfiletype=1)
        writer.write(np.asarray(retina(400)))
        writer.write(np.asarray(retina(200)), subfiletype=1)
        writer.write(np.asarray(retina(300)).astype(np.uint16) * 16)
    data = buffer.getvalue()
    assert page_count(data) == 2
    for page, size in enumerate((400, 300)):
        assert np.abs(decode(data, page=page).rgb - np.asarray(retina(size), int)).max() <= 1


def test_a_phones_preview_and_gain_map_are_not_pages():
    data = stack([retina(400), retina(200), retina(400).convert("L")], "MPO")
    assert page_count(data) == 1
    assert page_count(data[: data.index(b"\xff\xd9") + 2]) == 1


@pytest.mark.parametrize("form", ["tiff", "png", "webp", "dicom", "dicom jpeg"])
def test_a_file_cut_within_a_later_page_is_refused(form):
    data = STACKS[form]([retina(200), ImageOps.mirror(retina(200))])
    for length in range(len(data) // 2 - 200, len(data) - 200, len(data) // 50):
        with pytest.raises(UnreadableImageError):
            check_readable(data[:length])
    with pytest.raises(UnreadableImageError):
        shared_analyser().analyse_bytes(data[: len(data) * 3 // 4])


@pytest.mark.parametrize("form", ["tiff", "png", "dicom"])
def test_too_many_pages_are_refused_before_any_is_decoded(form):
    pages = [Image.new("RGB", (4, 4), (number % 256, 0, 0)) for number in range(513)]
    assert page_count(STACKS[form](pages[:512])) == 512
    with pytest.raises(UnreadableImageError, match="512 pages"):
        page_count(STACKS[form](pages))
