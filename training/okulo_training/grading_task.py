"""Makes samples for a grading model, which gives the stage, macular oedema and other findings."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from okulo.common.errors import OperatorError
from okulo_training.augment import Pose, degrade_mildly, reframe, roughen
from okulo_training.cache import SquareCache, at_size
from okulo_training.examples import Example
from okulo_training.lesions import LesionLibrary, choose_kinds, is_outlined
from okulo_training.recipes import Recipe
from okulo_training.targets import grading_targets, stage_targets
from okulo_training.task import Sample, tempered_chances
from okulo_vision.enhance import enhance
from okulo_vision.outputs import LESIONS

PASTE_CHANCE = 0.25
OUTLINED_CHANCE = 0.04
# The least size, in pixels, at which a microaneurysm shows.
FINE_DETAIL = 380


def is_labelled(example: Example) -> bool:
    return not all(map(math.isnan, grading_targets(example).values()))


class GradingTask:
    """Draws augmented eyes, and pastes real lesions onto some of the healthy ones."""

    def __init__(self, recipe: Recipe, examples: Sequence[Example], cache: SquareCache) -> None:
        self.recipe = recipe
        self.cache = cache
        self.examples = [example for example in examples if is_labelled(example)]
        if not any(each.labels.get("grade") for each in self.examples):
            raise OperatorError("No training image has a grade. Name that column grade.")
        groups = [(each.source, each.labels.get("grade")) if recipe.favour_rare else None for each in self.examples]
        self.chances = tempered_chances(groups)
        outlined = [each.path for each in examples if is_outlined(each.path)]
        self.library = LesionLibrary(outlined) if outlined and recipe.use_lesions else None

    def draw(self, size: int, rng: Generator) -> Sample:
        sample = self._choose(size, rng)
        pose = Pose.random(rng, self.recipe.degrees, (0.92, 1.12), mirror=rng.random() < 0.5)
        rgb, mask = reframe(pose.apply(sample.image, size), rng)
        if self.recipe.rough_share and rng.random() < self.recipe.rough_share:
            rgb = roughen(rgb, rng)
        if self.recipe.handheld_augmentation:
            rgb = degrade_mildly(rgb, mask, rng)
        lesions = None if sample.outlines is None else pose.apply(sample.outlines, size)
        return Sample(enhance(rgb, mask, self.recipe.steps_before_network), sample.targets, lesions)

    def plain(self, example: Example, size: int) -> Sample:
        image = enhance(*at_size(self.cache.load(example.path), size), self.recipe.steps_before_network)
        return Sample(image, grading_targets(example, infer=False))

    def _choose(self, size: int, rng: Generator) -> Sample:
        if self.library and rng.random() < OUTLINED_CHANCE:
            path = list(self.library.outlines)[rng.integers(len(self.library.outlines))]
            return Sample(self.cache.load(path), {"any": 1.0}, self.library.outlines[path])
        example = self.examples[rng.choice(len(self.examples), p=self.chances)]
        square = self.cache.load(example.path)
        targets = grading_targets(example)
        if not self.library or example.number("grade") != 0:
            return Sample(square, targets)
        if rng.random() > PASTE_CHANCE:
            return Sample(square, targets, np.zeros((32, 32, len(LESIONS)), np.uint8))

        kinds = choose_kinds(rng, fine_detail=min(size, square.shape[0]) >= FINE_DETAIL)
        square, outlines = self.library.paste(square, kinds, rng)
        shown = {kind for index, kind in enumerate(LESIONS) if outlines[..., index].any()}
        # Microaneurysms alone are stage 1, and any other lesion makes stage 2.
        targets |= stage_targets(2 if shown - {"microaneurysm"} else len(shown))
        if "hard_exudate" in shown:
            targets |= {"oedema": 1.0, "centre_oedema": math.nan}
        return Sample(square, targets, outlines)
