"""Makes samples for a grading model, which gives the stage, macular oedema and other findings."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from okulo.common.errors import OperatorError
from okulo_training.augment import Pose, degrade_mildly, reframe, roughen
from okulo_training.cache import SquareCache, at_size
from okulo_training.examples import Example
from okulo_training.laser_scars import add_laser_scars
from okulo_training.lesions import LesionLibrary, choose_kinds, outlined_kinds
from okulo_training.recipes import Recipe
from okulo_training.targets import centre_target, grading_targets, stage_targets
from okulo_training.task import Sample, tempered_chances
from okulo_vision.enhance import enhance
from okulo_vision.lesion_map import distance_to_fovea
from okulo_vision.outputs import LESIONS
from okulo_vision.photo import Pixels

PASTE_CHANCE = 0.25
OUTLINED_CHANCE = 0.06
LASER_CHANCE = 0.03
# The least size, in pixels, at which a microaneurysm shows.
FINE_DETAIL = 380


def is_labelled(example: Example) -> bool:
    return not all(map(math.isnan, grading_targets(example).values()))


class GradingTask:
    """Draws augmented eyes, and pastes real lesions onto some of the healthy ones."""

    def __init__(self, recipe: Recipe, examples: Sequence[Example], cache: SquareCache) -> None:
        self.recipe = recipe
        self.cache = cache
        self.examples = [example for example in examples if is_labelled(example) or recipe.teachers]
        if not any(each.labels.get("grade") for each in self.examples):
            raise OperatorError("No training image has a grade. Name that column grade.")
        self.chances = tempered_chances([_group(each) if recipe.favour_rare else None for each in self.examples])
        self.outlined = [each for each in examples if recipe.use_lesions and outlined_kinds(each)]
        self.library = LesionLibrary([each.path for each in self.outlined])

    def draw(self, size: int, rng: Generator) -> Sample:
        sample = self._choose(size, rng)
        pose = Pose.random(rng, self.recipe.degrees, (0.9, 1.14), mirror=rng.random() < 0.5)
        rgb, mask = reframe(pose.apply(sample.image, size), rng)
        if self.recipe.rough_share and rng.random() < self.recipe.rough_share:
            rgb = roughen(rgb, rng)
        if self.recipe.handheld_augmentation:
            rgb = degrade_mildly(rgb, mask, rng)
        lesions = None if sample.outlines is None else pose.apply(sample.outlines, size)
        return Sample(enhance(rgb, mask, self.recipe.steps_before_network), sample.targets, lesions, sample.outlined)

    def plain(self, example: Example, size: int) -> Sample:
        image = enhance(*at_size(self.cache.load(example.path), size), self.recipe.steps_before_network)
        return Sample(image, grading_targets(example, infer=False))

    def _choose(self, size: int, rng: Generator) -> Sample:
        if self.outlined and rng.random() < OUTLINED_CHANCE:
            example = self.outlined[rng.integers(len(self.outlined))]
            outlines = self.library.outlines[example.path]
            # Where a whole set is diseased, saying so would teach the network its camera.
            targets = {} if "outlined" in example.labels else {"any": 1.0}
            return Sample(self.cache.load(example.path), targets, outlines, outlined_kinds(example))
        example = self.examples[rng.choice(len(self.examples), p=self.chances)]
        square = self.cache.load(example.path)
        if self.outlined and rng.random() < LASER_CHANCE:
            return Sample(add_laser_scars(square, rng), {"laser": 1.0})
        if not self.outlined or example.number("grade") != 0:
            return Sample(square, grading_targets(example))
        if rng.random() > PASTE_CHANCE:
            return Sample(square, grading_targets(example), np.zeros((32, 32, len(LESIONS)), np.uint8))
        return self._with_lesions(example, square, size, rng)

    def _with_lesions(self, healthy: Example, square: Pixels, size: int, rng: Generator) -> Sample:
        kinds = choose_kinds(rng, fine_detail=min(size, square.shape[0]) >= FINE_DETAIL)
        square, outlines = self.library.paste(square, kinds, rng)
        shown = {kind for index, kind in enumerate(LESIONS) if outlines[..., index].any()}
        # Microaneurysms alone are stage 1, and any other lesion makes stage 2.
        targets = grading_targets(healthy) | stage_targets(2 if shown - {"microaneurysm"} else len(shown))
        if "hard_exudate" in shown:
            disc, fovea = self.cache.landmarks(healthy) * len(square)
            distance = distance_to_fovea(outlines[..., LESIONS.index("hard_exudate")].copy(), disc, fovea)
            targets |= {"oedema": 1.0, "centre_oedema": centre_target(distance)}
        return Sample(square, targets, outlines)


def _group(example: Example) -> tuple[str, str | None, bool]:
    return example.source, example.labels.get("grade"), example.number("laser") == 1
