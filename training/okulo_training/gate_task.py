"""Makes samples for the quality gate: what a picture shows, whether it can be graded, why not, and which eye."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from okulo_training import degrade, spoiling
from okulo_training.augment import EVEN, Pose, degrade_mildly, reframe
from okulo_training.cache import SquareCache, at_size
from okulo_training.examples import Example
from okulo_training.lens import through_a_lens
from okulo_training.other_pictures import OtherPictures
from okulo_training.scanners import as_another_scanner
from okulo_training.targets import gate_targets
from okulo_training.task import Sample, tempered_chances
from okulo_vision.decode import decode, read_file
from okulo_vision.enhance import enhance, green_channel
from okulo_vision.field import find_field, resize
from okulo_vision.photo import Pixels

OTHER_CHANCE = 0.14
# An image that is turned further than this no longer shows which eye it is.
UPRIGHT_DEGREES = 15
UPRIGHT_CHANCE = 0.7
# Only images above this are spoilt on purpose, so that their worst fault is known.
SURELY_GRADABLE = 0.9
SPOIL_CHANCE = 0.42
AIM_CHANCE = 0.08
LENS_CHANCE = 0.04
# Or being grey would be enough to pass for an OCT scan.
RED_FREE_CHANCE = 0.04
OTHER_SCANNER_CHANCE = 0.7
# Quality is what the gate judges, so its images are left as they are more often than a grading model's.
MILD = tuple((degradation, 0.6 * chance, most) for degradation, chance, most in EVEN)


class GateTask:
    """Draws retinas as they are, retinas spoilt on purpose, OCT scans, and pictures of other things."""

    def __init__(self, examples: Sequence[Example], cache: SquareCache) -> None:
        self.examples = examples
        self.cache = cache
        self.others = OtherPictures([cache.load(each.path)[..., :3] for each in examples if each.shows_no_eye])
        groups = [(each.source, gate_targets(each).get("gradable"), each.labels.get("fault")) for each in examples]
        self.chances = tempered_chances(groups)

    def draw(self, size: int, rng: Generator) -> Sample:
        if rng.random() < OTHER_CHANCE:
            rgb, mask = _posed(self.others.draw(size, rng), _pose(rng, 180), size, rng)
            targets = {"fundus": 0.0, "oct": 0.0, "gradable": 0.0}
        else:
            example = self.examples[rng.choice(len(self.examples), p=self.chances)]
            targets = gate_targets(example)
            if targets["oct"] and rng.random() < OTHER_SCANNER_CHANCE:
                return Sample(_scan(example, size, rng), targets)
            rgb, mask, targets = self._photograph(example, targets, size, rng)
        if not targets["oct"] and rng.random() < LENS_CHANCE:
            rgb = through_a_lens(rgb, self.others.draw(size, rng)[..., :3], rng)
            mask = degrade.circle_mask(size, round(size * rng.uniform(0.5, 0.72)))
            targets = spoiling.with_reflections(targets)
        if rng.random() < RED_FREE_CHANCE:
            rgb = green_channel(rgb, mask)
        return Sample(enhance(degrade_mildly(rgb, mask, rng, MILD), mask, ()), targets)

    def _photograph(
        self, example: Example, targets: dict[str, float], size: int, rng: Generator
    ) -> tuple[Pixels, Pixels, dict[str, float]]:
        square = self.cache.load(example.path)
        landmarks = self.cache.landmarks(example)
        is_sound = targets.get("gradable", 0) > SURELY_GRADABLE
        macula_in_view = spoiling.macula_in_view(landmarks)
        if is_sound and len(square) > 1.5 * size and not np.isnan(landmarks).any() and rng.random() < AIM_CHANCE:
            square, targets = spoiling.aim_badly(square, landmarks, rng)
            is_sound = False
            macula_in_view = 1
        is_upright = rng.random() < UPRIGHT_CHANCE or targets["oct"]
        pose = _pose(rng, UPRIGHT_DEGREES if is_upright else 180)
        left_eye = targets.pop("left_eye", np.nan)
        if is_upright:
            is_mirrored = np.linalg.det(pose.linear) < 0
            targets["left_eye"] = 1 - left_eye if is_mirrored else left_eye
        rgb, mask = _posed(square, pose, size, rng)
        if is_sound and rng.random() < SPOIL_CHANCE:
            rgb, spoilt = spoiling.spoil(rgb, pose.move(landmarks), rng)
            targets = {"fundus": 1.0, "oct": 0.0} | spoilt
        if "macula" in targets:
            targets["macula"] *= macula_in_view
        return rgb, mask, targets

    def plain(self, example: Example, size: int) -> Sample:
        return Sample(enhance(*at_size(self.cache.load(example.path), size), ()), gate_targets(example))


def _pose(rng: Generator, degrees: float) -> Pose:
    return Pose.random(rng, degrees, (0.98, 1.12), mirror=rng.random() < 0.5)


def _posed(square: Pixels, pose: Pose, size: int, rng: Generator) -> tuple[Pixels, Pixels]:
    return reframe(pose.apply(square, size), rng)


def _scan(example: Example, size: int, rng: Generator) -> Pixels:
    """Shows a scan as the gate would get it from another scanner, whose field may be only the bright band."""
    grey = resize(decode(read_file(example.path)).rgb[..., 0].copy(), size, size)
    grey = resize(as_another_scanner(grey, size, 10, rng), round(size * rng.uniform(0.9, 2.8)), size)
    rgb = np.dstack([grey] * 3)
    return enhance(*find_field(rgb).square(rgb, size), ())
