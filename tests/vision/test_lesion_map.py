import io

import numpy as np
import pytest
from PIL import Image

from okulo_training.lesions import mask_paths
from okulo_vision.decode import decode
from okulo_vision.lesion_map import LesionMap, map_lesions
from okulo_vision.outputs import LESIONS
from okulo_vision.overlays import outline_overlay
from tests import images


def test_counts_are_by_quadrant_about_the_fovea_and_distance_is_in_disc_diameters():
    masks = {kind: np.zeros((500, 1000), np.uint8) for kind in LESIONS}
    for x, y in [(100, 100), (120, 100), (700, 450)]:
        masks["haemorrhage"][y : y + 5, x : x + 5] = 1
    masks["hard_exudate"][150, 600] = 1
    summary = LesionMap(masks, {"disc": np.array([350.0, 300]), "fovea": np.array([600.0, 300])}).summary()
    assert (summary["counts"]["haemorrhage"], summary["exudate_to_fovea"]) == ([2, 0, 0, 1], 1.5)
    assert LesionMap(masks, {}).summary()["exudate_to_fovea"] is None


def test_outlined_lesions_are_found_where_they_are(shared_data):
    path = shared_data / "idrid-lesions" / "images" / "IDRiD_01.webp"
    found = map_lesions(decode(path.read_bytes()).rgb).masks["hard_exudate"] > 0
    truth = decode(mask_paths(path)[LESIONS.index("hard_exudate")].read_bytes()).rgb.any(axis=2)
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.5


def test_a_healthy_eye_from_another_camera_has_its_landmarks_and_little_marked():
    found = map_lesions(np.asarray(images.padded(images.retina(1200))))
    summary = found.summary()
    in_retina = {
        name: (np.array(point) * (2100, 1840) - (600, 240)) / 1200 for name, point in summary["landmarks"].items()
    }
    assert in_retina == {"disc": pytest.approx((0.16, 0.45), abs=0.05), "fovea": pytest.approx((0.5, 0.5), abs=0.05)}
    assert np.sum(list(found.masks.values())) < 0.002 * 1200**2


def test_a_patch_with_a_hole_is_one_lesion_and_a_speck_inside_it_another():
    masks = {kind: np.zeros((100, 100), np.uint8) for kind in LESIONS}
    masks["haemorrhage"][10:40, 10:40] = 1
    masks["haemorrhage"][15:35, 15:35] = 0
    masks["haemorrhage"][25, 25] = 1
    assert LesionMap(masks, {}).summary()["counts"]["haemorrhage"] == [2, 0, 0, 0]


@pytest.mark.parametrize("radius", [0, 30])
def test_a_ring_surrounds_a_lesion_and_leaves_it_in_view(radius):
    y, x = np.ogrid[:1000, :1500]
    distance = np.hypot(x - 700, y - 400)
    overlay = Image.open(io.BytesIO(outline_overlay("haemorrhage", (distance <= radius).astype(np.uint8))))
    drawn = np.asarray(overlay.convert("RGBA"))[..., 3] > 0
    assert radius + 1 < distance[drawn].min() < distance[drawn].max() < radius + 8
    assert all(side.any() for side in (drawn[400, :700], drawn[400, 700:], drawn[:400, 700], drawn[400:, 700]))
