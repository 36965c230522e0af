"""Makes samples for the quality gate: what a picture shows, whether it can be graded, why not, and which eye."""

from collections.abc import Sequence

from numpy.random import Generator

from okulo_training import degrade
from okulo_training.augment import Pose, degrade_mildly, reframe
from okulo_training.cache import SquareCache, at_size
from okulo_training.examples import Example
from okulo_training.other_pictures import OtherPictures
from okulo_training.targets import SOUND, gate_targets
from okulo_training.task import Sample, tempered_chances
from okulo_vision.enhance import enhance, green_channel
from okulo_vision.field import keep_inside
from okulo_vision.photo import Pixels

OTHER_CHANCE = 0.16
# An image that is turned further than this no longer shows which eye it is.
UPRIGHT_DEGREES = 15
UPRIGHT_CHANCE = 0.7
# Only images above this are spoilt on purpose, so that their one fault is known.
SURELY_GRADABLE = 0.9
RUIN_CHANCE = 0.3
# Or being grey would be enough to pass for an OCT scan.
RED_FREE_CHANCE = 0.04
# The fault that a field worker is told of, and the least strength that spoils an image.
RUINS: tuple[tuple[degrade.Degradation, str, float], ...] = (
    (degrade.blur, "blurred", 0.33),
    (degrade.blur, "blurred", 0.33),
    (degrade.haze, "blurred", 0.72),
    (degrade.darkness, "dark", 0.58),
    (degrade.shadow, "dark", 0.55),
    (degrade.glare, "glare", 0.5),
    (degrade.overexposure, "glare", 0.62),
)


class GateTask:
    """Draws retinas as they are, retinas spoilt on purpose, and pictures of other things."""

    def __init__(self, examples: Sequence[Example], cache: SquareCache) -> None:
        self.examples = examples
        self.cache = cache
        self.others = OtherPictures([cache.load(each.path)[..., :3] for each in examples if each.shows_no_eye])
        self.chances = tempered_chances([(each.source, gate_targets(each).get("gradable")) for each in examples])

    def draw(self, size: int, rng: Generator) -> Sample:
        mirror = rng.random() < 0.5
        if rng.random() < OTHER_CHANCE:
            square = self.others.draw(size, rng)
            targets = {"fundus": 0.0, "oct": 0.0, "gradable": 0.0}
        else:
            example = self.examples[rng.choice(len(self.examples), p=self.chances)]
            square = self.cache.load(example.path)
            targets = gate_targets(example)
        if mirror and "left_eye" in targets:
            targets["left_eye"] = 1 - targets["left_eye"]
        degrees = UPRIGHT_DEGREES if rng.random() < UPRIGHT_CHANCE or targets["oct"] else 180
        if degrees > UPRIGHT_DEGREES:
            targets.pop("left_eye", None)

        ruin = None
        if targets.get("gradable", 0) > SURELY_GRADABLE and rng.random() < RUIN_CHANCE:
            # The number after the last of RUINS stands for a badly aimed camera.
            ruin = rng.integers(len(RUINS) + 1)
        if ruin == len(RUINS):
            square = _periphery(square, rng)
            targets = _spoilt("off_centre")
        rgb, mask = reframe(Pose.random(rng, degrees, (0.98, 1.15), mirror=mirror).apply(square, size), rng)
        rgb = degrade_mildly(rgb, mask, rng, share=0.6)
        if rng.random() < RED_FREE_CHANCE:
            rgb = green_channel(rgb, mask)
        if ruin is not None and ruin < len(RUINS):
            degradation, fault, least = RUINS[ruin]
            rgb = keep_inside(degradation(rgb, rng.uniform(least, 1), rng), mask)
            targets = _spoilt(fault)
        return Sample(enhance(rgb, mask, ()), targets)

    def plain(self, example: Example, size: int) -> Sample:
        return Sample(enhance(*at_size(self.cache.load(example.path), size), ()), gate_targets(example))


def _spoilt(fault: str) -> dict[str, float]:
    return SOUND | {"fundus": 1.0, "oct": 0.0, "gradable": 0.0, fault: 1.0}


def _periphery(square: Pixels, rng: Generator) -> Pixels:
    """Crops to what the camera sees when it is aimed above or below both disc and macula."""
    size = square.shape[0]
    side = int(size * rng.uniform(0.38, 0.46))
    top = int(size * 0.02) if rng.random() < 0.5 else int(size * 0.98) - side
    left = int((size - side) * rng.uniform(0.35, 0.65))
    part = square[top : top + side, left : left + side].copy()
    part[..., 3] &= degrade.circle_mask(side, side // 2)
    return part
