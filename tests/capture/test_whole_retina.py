import struct

import cv2
import numpy as np
from PIL import Image, ImageCms
from playwright.sync_api import expect

from tests import framings, images, pages
from tests.capture import inside


def test_the_phone_sends_all_of_the_retina_and_no_name(phone, embedded):
    examine = inside.examiner(phone, embedded)
    for name, frame in framings.FRAMINGS.items():
        _, upload = examine(images.encode(frame(), "PNG", compress_level=1))
        assert framings.retina_area(images.pixels(upload)) > 0.99 * framings.retina_area(frame()), name
    for colour, corner in framings.NAMES:
        photograph, ink = framings.named(framings.cropped(), colour, corner)
        verdict, upload = examine(images.encode(photograph))
        assert framings.is_blacked_out(images.pixels(upload), ink), colour
        assert (images.pixels(upload)[..., 0] > 40).mean() > 0.985
        assert verdict["triage"] == "routine"


def wide_gamut_profile():
    """The sRGB profile, with the primaries of Display P3."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {b"rXYZ": (0.5151, 0.2412, -0.001), b"gXYZ": (0.292, 0.6922, 0.0419), b"bXYZ": (0.1571, 0.0666, 0.7841)}
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(each * 65536) for each in xyz))
    return bytes(profile)


def test_a_wide_gamut_photograph_is_sent_in_srgb(phone, embedded):
    profile = ImageCms.ImageCmsProfile(ImageCms.core.profile_frombytes(wide_gamut_profile()))
    wide = ImageCms.profileToProfile(images.retina(), ImageCms.createProfile("sRGB"), profile)
    _, upload = inside.examiner(phone, embedded)(images.encode(wide, icc_profile=profile.tobytes()))
    assert images.difference(wide, images.retina()) > 4
    assert images.difference(images.pixels(upload), images.retina()) < 2


def test_a_file_that_the_browser_reads_only_in_part_is_sealed_as_it_is(phone, embedded):
    first = images.retina(300)
    more = {"save_all": True, "append_images": [first.transpose(Image.Transpose.FLIP_LEFT_RIGHT)]}
    files = [images.encode(first, kind, **more) for kind in ("TIFF", "PNG", "WEBP")]
    files.append(cv2.imencode(".png", np.asarray(first)[..., ::-1].astype(np.uint16) * 16)[1].tobytes())
    phone.context.set_offline(True)
    pages.register(phone, "Pages")
    for file in files:
        pages.choose(phone, "left", pages.as_file(file))
        expect(phone.get_by_role("dialog")).to_contain_text("sealed as it is")
        pages.keep(phone)
        expect(phone.get_by_role("dialog")).to_have_count(0)
    assert inside.waiting_images(phone, embedded) == files
