"""Teaches a small network to answer as large ones do, on the very same augmented images (Beyer et al., 2022)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from okulo_training import losses
from okulo_training.network import Network

# Softening the answers brings out how the teachers rank the images that they are sure of (Hinton et al., 2015).
TEMPERATURE = 2
LABEL_WEIGHT = 0.5
FEATURE_WEIGHT = 2
# The teachers know their training images by heart, so this share of a batch is made of halves of two eyes.
SPLICED_SHARE = 0.25
SEAM_WIDTH = 0.03


class Distillation(nn.Module):
    """Gives a student's loss against the labels, and against its teachers' answers, lesion cells and features."""

    def __init__(self, student: Network, teachers: Sequence[Network]) -> None:
        super().__init__()
        self.student = student
        # In a tuple they are no part of this module, so are neither trained nor saved.
        self.teachers = tuple(teachers)
        self.projections = nn.ModuleList(nn.Conv2d(student.channels, each.channels, 1) for each in teachers)

    def loss(self, pixels: Tensor, targets: Tensor, outlines: Tensor) -> Tensor:
        prepared = self.student.preparation(pixels)
        if self.student.recipe.role == "grader":
            prepared, targets, outlines = _spliced(prepared, targets, outlines)
        with torch.no_grad():
            answers = [teacher.classify(prepared) for teacher in self.teachers]
        taught_logits = torch.stack([each[0] for each in answers]).mean(0)
        taught_features = [each[2] for each in answers]
        logits, _, features = self.student.classify(prepared)
        loss = self._on_features(features, taught_features)
        with torch.autocast(pixels.device.type, enabled=False):
            loss = loss + self._on_answers(logits, taught_logits)
            if self.student.recipe.use_lesions:
                loss = loss + self._on_cells(features, taught_features)
            return loss + LABEL_WEIGHT * self.student.loss_on_labels(logits, features, targets, outlines)

    def _on_answers(self, logits: Tensor, taught: Tensor) -> Tensor:
        recipe = self.student.recipe
        softened = taught / TEMPERATURE
        chances = softened.softmax(1) if recipe.role == "oct" else softened.sigmoid()
        return TEMPERATURE**2 * losses.for_outputs(recipe, logits / TEMPERATURE, chances, smoothing=0)

    def _on_cells(self, features: Tensor, taught: Sequence[Tensor]) -> Tensor:
        with torch.no_grad():
            cells = torch.stack([teacher.lesions(each) for teacher, each in zip(self.teachers, taught, strict=True)])
        return losses.for_cells(self.student.lesions(features), cells.mean(0).sigmoid())

    def _on_features(self, features: Tensor, taught: Sequence[Tensor]) -> Tensor:
        likenesses = []
        for projection, each in zip(self.projections, taught, strict=True):
            # What all cells have in common would otherwise be most of the likeness.
            particular = each - each.mean((0, 2, 3), keepdim=True)
            likenesses.append(functional.cosine_similarity(projection(features).float(), particular).mean())
        return FEATURE_WEIGHT * (1 - torch.stack(likenesses).mean())


def _spliced(prepared: Tensor, targets: Tensor, outlines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the first images of a batch part of another eye. Only the teachers can say what those show."""
    count = int(len(prepared) * SPLICED_SHARE)
    seams = 0.25 + 0.5 * torch.rand(count, 1, 1, 1, device=prepared.device)
    across = torch.linspace(0, 1, prepared.shape[-1], device=prepared.device)
    shares = ((across - seams) / SEAM_WIDTH).clamp(0, 1)
    mixed = prepared[:count].lerp(prepared[count : 2 * count], shares)
    unknown = torch.arange(count, device=prepared.device)
    return (
        torch.cat([mixed, prepared[count:]]),
        targets.index_fill(0, unknown, math.nan),
        outlines.index_fill(0, unknown, math.nan),
    )
