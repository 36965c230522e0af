"""Joins the product's recipes and the research ones, so that a command can run either by its name."""

from typing import TYPE_CHECKING

import okulo_research.recipes
import okulo_training.recipes
from okulo.common.errors import OperatorError
from okulo_training.recipes import Recipe

if TYPE_CHECKING:
    from okulo_training.roles import Method
    from okulo_training.search.study import Space

RECIPES = okulo_training.recipes.RECIPES | okulo_research.recipes.RECIPES


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise OperatorError(f"There is no recipe {name}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name]


def own_method(recipe: Recipe) -> Method | None:
    """Returns the function that trains an experiment, or None where the recipe is trained like any of its role."""
    from okulo_research.hybrid.training import train_hybrid  # noqa: PLC0415 - it needs torch, which is optional

    return train_hybrid if recipe.is_hybrid else None


def own_search_space(recipe: Recipe) -> Space | None:
    """Returns an experiment's search space, or None where the recipe is searched like any of its role."""
    from okulo_research.hybrid.search import HYBRID_SPACE  # noqa: PLC0415 - it needs torch, which is optional

    return HYBRID_SPACE if recipe.is_hybrid else None
