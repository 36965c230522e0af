"""Lays figures out as labelled rows, for the terminal and the HTML report."""

from collections.abc import Iterator

from okulo.reporting.metrics import Figures

NOT_FIGURES = {"name", "bundle", "confusion", "intervals", "bins", "of", "curves"}
LABELS = {
    "n": "images",
    "sight_threatening_sensitivity": "sensitivity, sight-threatening",
    "any_retinopathy_sensitivity": "sensitivity, any retinopathy",
    "qwk": "quadratic kappa",
    "any_dr": "any retinopathy",
    "referable_not_routine": "sensitivity, referable eyes",
    "sight_threatening_not_routine": "sensitivity, sight-threatening eyes",
    "diseased_not_routine": "triage sensitivity",
}
ACRONYMS = {"ppv", "npv", "auc", "f1", "aupr"}


def show(figure: float | None) -> str:
    if figure is None:
        return "n/a"
    return f"{figure:,}" if isinstance(figure, int) else f"{figure:.3f}"


def figure_rows(figures: Figures, intervals: Figures | None = None, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Yields the label, value and interval of each figure, however deeply it is nested."""
    intervals = figures.get("intervals", intervals) or {}
    for key, figure in figures.items():
        label = prefix + (key.upper() if key in ACRONYMS else LABELS.get(key, key.replace("_", " ")))
        if key in NOT_FIGURES or (figure is None and not prefix):
            continue
        if isinstance(figure, dict):
            yield from figure_rows(figure, intervals.get(key), f"{label}: ")
        else:
            yield label[0].upper() + label[1:], show(figure), " to ".join(map(show, intervals.get(key) or ()))
