"""A bundle's model card, written from what its run measured."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from okulo.reporting.figure_table import show
from okulo.reporting.metrics import Figures
from okulo_training.examples import Example
from okulo_training.recipes import Recipe
from okulo_worker.vision.manifest import Manifest

GRADER_ROWS = {
    "Images": ("n",),
    "Quadratic kappa": ("qwk",),
    "Stage named exactly": ("accuracy",),
    "Severe named exactly": ("stage_sensitivity", "severe"),
    "Proliferative named exactly": ("stage_sensitivity", "proliferative"),
    "Any retinopathy, accuracy": ("any_dr", "accuracy"),
    "Referable, AUC": ("referable", "auc"),
    "Referable, calibration error": ("calibration", "expected_error"),
    "Referable eyes not called `routine`": ("triage", "referable_not_routine"),
    "Sight-threatening eyes not called `routine`": ("triage", "sight_threatening_not_routine"),
    "Healthy eyes called `routine`": ("triage", "healthy_routine"),
    "Called `retake`": ("triage", "retake"),
    "Hard exudates, AUC": ("auc", "oedema"),
    "Hard exudates near the centre, AUC": ("auc", "centre_oedema"),
    "Glaucoma, AUC": ("auc", "glaucoma"),
    "Macular degeneration, AUC": ("auc", "amd"),
    "Cataract, AUC": ("auc", "cataract"),
    "Myopia, AUC": ("auc", "myopia"),
}
GATE_ROWS = {
    "Taken for a fundus photograph": ("gate", "taken_for_fundus"),
    "Taken for an OCT scan": ("gate", "taken_for_oct"),
    "Labelled good, and passed": ("gate", "good_passed"),
    "Labelled reject, and caught": ("gate", "rejects_caught"),
    "Taken for the other eye": ("gate", "false_side_warnings"),
}


def write_card(
    manifest: Manifest, recipe: Recipe, examples: Sequence[Example], results: Sequence[Figures], notes: str
) -> str:
    schedule = ", then ".join(f"{phase.images:,} at {phase.size} px" for phase in recipe.phases)
    counts = Counter((example.source, example.split) for example in examples)
    sources = sorted({source for source, _ in counts})
    data = [[source, *(f"{counts[source, split]:,}" for split in ("train", "val", "test"))] for source in sources]
    thresholds = ", ".join(f"`{name}` {value:g}" for name, value in manifest.thresholds.items())
    return f"""# {manifest.id}

Decision support, not an approved medical device. Check it on your own cameras and patients first.

- A {recipe.role} built on `{recipe.backbone}`, from ImageNet weights.
- Images drawn in training: {schedule}.
- Enhancement: {", ".join(recipe.enhancement) or "none"}.
- Thresholds, set like the calibration on `val`: {thresholds}.

## Figures on `test`

{_figure_table(results, GRADER_ROWS if recipe.role == "grader" else GATE_ROWS)}

## Data

{_table(["Source", "Train", "Val", "Test"], data)}

{notes}"""


def _figure_table(results: Sequence[Figures], rows: Mapping[str, tuple[str, ...]]) -> str:
    if not results:
        return "There was no test split."
    cells = [[label, *(_cell(figures, keys) for figures in results)] for label, keys in rows.items()]
    table = _table(["", *(figures["name"] for figures in results)], [row for row in cells if any(row[1:])])
    return f"Measured through the served pipeline. Brackets are 95% intervals from resampling patients.\n\n{table}"


def _cell(figures: Figures, keys: tuple[str, ...]) -> str:
    *parents, last = keys
    intervals = figures.get("intervals", {})
    for key in parents:
        figures, intervals = figures.get(key) or {}, intervals.get(key) or {}
    if figures.get(last) is None:
        return ""
    interval = intervals.get(last)
    return show(figures[last]) + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
