"""Classifies the selected features with a 1-D convolutional network and a network of one hidden layer."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from okulo.clinical.stages import STAGE_NAMES
from okulo_research.hybrid.optimisers import Position, social_ski_driver
from okulo_research.hybrid.selection import select_features
from okulo_training.heads import StagesAbove
from okulo_training.recipes import Recipe

LARGEST_Z_SCORE = 6
WEIGHT_DECAY = 0.05
SKIERS = 20
SKI_ROUNDS = 60
SKI_SPREAD = 0.05


class Selection(nn.Module):
    """Standardises the features and keeps the chosen ones. The training features decide both."""

    def __init__(self, features: NDArray[np.float32], stages: NDArray[np.int_]) -> None:
        super().__init__()
        mean = features.mean(0)
        spread = features.std(0) + 1e-6
        chosen = select_features((features - mean) / spread, stages, np.random.default_rng(0))
        self.mean = nn.Buffer(torch.tensor(mean))
        self.spread = nn.Buffer(torch.tensor(spread))
        self.chosen = nn.Buffer(torch.tensor(chosen))

    def forward(self, features: Tensor) -> Tensor:
        z_scores = (features - self.mean) / self.spread
        return z_scores.clamp(-LARGEST_Z_SCORE, LARGEST_Z_SCORE).index_select(1, self.chosen)


class Hybrid(nn.Module):
    """Averages the two networks' chances of each stage."""

    def __init__(self, recipe: Recipe, selection: Selection) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.recipe = recipe
        self.selection = selection
        self.dropout = nn.Dropout(recipe.dropout)
        kept = len(selection.chosen)
        width = recipe.head_width
        convolution = (
            nn.Unflatten(1, (1, -1)),
            nn.Conv1d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(16, 8, 3, padding=1),
        )
        self.bodies = nn.ModuleList(
            [
                nn.Sequential(nn.Linear(kept, width), nn.ReLU()),
                nn.Sequential(*convolution, nn.ReLU(), nn.Flatten(), nn.Linear(8 * kept, width), nn.ReLU()),
            ]
        )
        self.heads = nn.ModuleList(nn.Linear(width, len(STAGE_NAMES)) for _ in self.bodies)
        self.stages_above = StagesAbove()

    def hidden(self, features: Tensor) -> list[Tensor]:
        selected = self.selection(features)
        return [self.dropout(body(selected)) for body in self.bodies]

    def chances(self, hidden: list[Tensor]) -> Tensor:
        """Returns the chance of each stage by the dense network, then by the convolutional one."""
        return torch.stack([head(each).softmax(1) for head, each in zip(self.heads, hidden, strict=True)])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Answers as a `Network` does. It has no idea where disease lies, so its evidence is blank."""
        together = self.chances(self.hidden(features)).mean(0)
        return self.stages_above((together + 1e-9).log()), together[:, :1, None] * 0, together

    def learn(self, features: Tensor, stages: Tensor) -> None:
        """Trains both networks by gradient descent, each on its own loss."""
        optimiser = torch.optim.AdamW(self.parameters(), self.recipe.learning_rate, weight_decay=WEIGHT_DECAY)
        steps = 1 + self.recipe.phases[0].images // self.recipe.batch
        for batch in torch.randint(len(stages), (steps, self.recipe.batch)):
            both = self.chances(self.hidden(features[batch]))
            functional.nll_loss((both.flatten(0, 1) + 1e-9).log(), stages[batch].repeat(2)).backward()
            optimiser.step()
            optimiser.zero_grad()
        self.eval()

    def joint_loss(self, hidden: list[Tensor], stages: Tensor) -> float:
        return float(functional.nll_loss((self.chances(hidden).mean(0) + 1e-9).log(), stages))

    @torch.no_grad()
    def tune(self, features: Tensor, stages: Tensor) -> None:
        """Moves the learnt output weights with a ski-driver swarm, to suit the two networks' joint answer."""
        hidden = self.hidden(features)
        rng = np.random.default_rng(0)
        learnt = nn.utils.parameters_to_vector(self.heads.parameters()).numpy()

        def cost(weights: Position) -> float:
            nn.utils.vector_to_parameters(torch.tensor(weights).float(), self.heads.parameters())
            return self.joint_loss(hidden, stages)

        swarm = np.vstack([learnt, rng.normal(learnt, SKI_SPREAD, (SKIERS - 1, len(learnt)))])
        best = social_ski_driver(cost, swarm, SKI_ROUNDS, rng)
        nn.utils.vector_to_parameters(torch.tensor(best).float(), self.heads.parameters())
