import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from okulo_training.examples import read_examples
from okulo_vision.analyser import shared_analyser
from okulo_vision.field import find_field
from okulo_vision.kept_image import anonymise
from tests import framings, images


def cut_out(image):
    return find_field(np.asarray(image)).cut_out(image)


def analyse(image):
    return shared_analyser().analyse_bytes(images.encode(image))


@pytest.mark.parametrize("framing", framings.FRAMINGS)
def test_all_of_the_retina_is_kept_and_analysed_and_found_again(framing):
    photograph = framings.FRAMINGS[framing]()
    whole = framings.retina_area(photograph)
    kept = cut_out(photograph)
    assert framings.retina_area(kept) > 0.99 * whole
    assert framings.retina_area(cut_out(cut_out(kept))) > 0.99 * whole
    square, _ = find_field(np.asarray(photograph)).square(np.asarray(photograph), 512)
    assert framings.retina_area(square) / 512**2 * kept.width * kept.height > 0.99 * whole


def test_real_photographs_that_fill_the_frame_are_kept_whole(shared_data):
    for path in (shared_data / "mexico" / "images").glob("130[0-4]_*"):
        kept = images.pixels(anonymise(path.read_bytes()).content)
        assert (kept[..., 0] > 40).sum() > 0.99 * (images.pixels(path.read_bytes())[..., 0] > 40).sum(), path.name


@pytest.mark.parametrize(("colour", "corner"), framings.NAMES)
def test_a_name_over_the_retina_is_blacked_out_and_not_taken_for_disease(colour, corner):
    photograph, ink = framings.named(framings.cropped(), colour, corner)
    analysis = analyse(photograph)
    kept = images.pixels(anonymise(images.encode(photograph), analysis.field).content)
    assert framings.is_blacked_out(kept, ink)
    assert (kept[..., 0] > 40).mean() > 0.985
    assert analysis.triage == analyse(Image.fromarray(kept)).triage == analyse(framings.cropped()).triage


def test_a_name_that_runs_down_the_side_is_blacked_out():
    photograph, ink = framings.named(framings.cropped(), "white", "la")
    assert framings.is_blacked_out(cut_out(photograph.rotate(90)), np.rot90(ink))


def test_a_name_that_runs_from_the_surround_over_a_round_field_is_gone():
    photograph = images.retina(900)
    ImageDraw.Draw(photograph).text((4, 60), f"{images.NAME} 1961-04-02", "#00f", ImageFont.load_default(32))
    assert images.name_traces(np.asarray(cut_out(photograph))) == 0


def test_lesions_at_the_frames_edge_are_not_taken_for_lettering(shared_data):
    examples = [each for each in read_examples(shared_data / "idrid-lesions") if each.split != "test"]
    for example in examples[:25]:
        image = Image.open(example.path)
        middle = ImageOps.crop(image, (image.width * 3 // 10, image.height // 4))
        assert find_field(np.asarray(middle)).lettering == (), example.path.name


def test_lesions_in_the_corners_of_a_full_frame_change_the_verdict():
    photograph = framings.cropped()
    assert analyse(photograph).triage == "routine"
    draw = ImageDraw.Draw(photograph)
    rng = np.random.default_rng(0)
    for x, y in rng.integers(15, photograph.width - 15, (400, 2)):
        if np.hypot(x - photograph.width / 2, y - photograph.height / 2) > photograph.width / 2 + 20:
            red, green, blue = photograph.getpixel((x, y))
            draw.circle((x, y), rng.integers(3, 9), (red * 3 // 4, green // 2, blue // 2))
    assert analyse(photograph).triage in {"refer", "urgent"}
