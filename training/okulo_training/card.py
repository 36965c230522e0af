"""Writes a bundle's model card from what its run measured."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from okulo.reporting.figure_table import show
from okulo.reporting.metrics import Figures
from okulo_training.examples import Example
from okulo_training.recipes import Recipe, starting_recipe, teacher_recipes
from okulo_vision.manifest import Manifest, shipped_manifest
from okulo_vision.outputs import LANDMARKS, LESIONS

GRADING_ROWS: dict[str, tuple[str, ...]] = {
    "People": ("by_person", "people"),
    "Referable people": ("by_person", "referable_people"),
    "Sensitivity, by person": ("by_person", "sensitivity"),
    "Specificity, by person": ("by_person", "specificity"),
    "Ungradable, by person": ("by_person", "ungradable"),
    "Sight-threatening disease, sensitivity by person": ("by_person", "sight_threatening_sensitivity"),
    "Any retinopathy, sensitivity by person": ("by_person", "any_retinopathy_sensitivity"),
    "Referable, AUC by person": ("by_person", "auc"),
    "Images": ("n",),
    "Quadratic kappa": ("qwk",),
    "Stage named exactly": ("accuracy",),
    "Severe named exactly": ("stage_sensitivity", "severe"),
    "Proliferative named exactly": ("stage_sensitivity", "proliferative"),
    "Any retinopathy, accuracy": ("any_dr", "accuracy"),
    "Referable, AUC": ("referable", "auc"),
    "Referable, calibration error": ("calibration", "expected_error"),
    "Triage sensitivity, referable eyes": ("triage", "referable_not_routine"),
    "Triage sensitivity, sight-threatening eyes": ("triage", "sight_threatening_not_routine"),
    "Healthy eyes called `routine`": ("triage", "healthy_routine"),
    "Called `retake`": ("triage", "retake"),
    "Hard exudates, AUC": ("auc", "oedema"),
    "Hard exudates near the centre, AUC": ("auc", "centre_oedema"),
    "Glaucoma, AUC": ("auc", "glaucoma"),
    "Macular degeneration, AUC": ("auc", "amd"),
    "Cataract, AUC": ("auc", "cataract"),
    "Myopia, AUC": ("auc", "myopia"),
    "Laser scars, AUC": ("auc", "laser"),
    "Laser scars reported": ("triage", "laser_reported"),
    "Moderate eyes without maculopathy that aren't `urgent`": ("triage", "moderate_not_urgent"),
    "Eyes with maculopathy called `urgent`": ("triage", "maculopathy_urgent"),
}
GATE_ROWS: dict[str, tuple[str, ...]] = {
    "Taken for a fundus photograph": ("gate", "taken_for_fundus"),
    "Taken for an OCT scan": ("gate", "taken_for_oct"),
    "Labelled good, and passed": ("gate", "good_passed"),
    "Labelled reject, and caught": ("gate", "rejects_caught"),
    "Rejects given the right reason": ("gate", "right_reason"),
    "Taken for the other eye": ("gate", "false_side_warnings"),
}
MAP_ROWS: dict[str, tuple[str, ...]] = {
    "Images": ("n",),
    **{f"Area under the precision-recall curve, {kind}": ("aupr", kind) for kind in (*LESIONS, "mean")},
    **{f"False marks on a healthy eye, {name}": ("false_marks", name) for name in ("median", "mean")},
    **{f"The {name} within half a disc diameter": ("within_half_a_disc", name) for name in LANDMARKS},
}


def _rows(manifest: Manifest) -> Mapping[str, tuple[str, ...]]:
    if manifest.role != "oct":
        return {"grader": GRADING_ROWS, "gate": GATE_ROWS}.get(manifest.role, MAP_ROWS)
    return {
        "Scans": ("n",),
        "Accuracy": ("accuracy",),
        "Macro AUC": ("macro_auc",),
        **{
            f"`{name}`, {figure}": ("classes", name, figure)
            for name in manifest.outputs
            for figure in ("sensitivity", "ppv", "auc")
        },
        "Triage sensitivity, diseased scans": ("diseased_not_routine",),
        "Diseased scans referred": ("diseased_referred",),
        "Normal scans called `routine`": ("normal_routine",),
    }


def write_card(
    manifest: Manifest, recipe: Recipe, examples: Sequence[Example], results: Sequence[Figures], notes: str
) -> str:
    """Returns the card as Markdown, with `notes` at its end."""
    phases = recipe.phases
    if recipe.starts_from:
        phases = starting_recipe(recipe).phases + phases
    schedule = ", then ".join(f"{phase.images:,} at {phase.size} px" for phase in phases)
    counts = Counter((example.source, example.split) for example in examples)
    sources = sorted({source for source, _ in counts})
    data = [[source, *(f"{counts[source, split]:,}" for split in ("train", "val", "test"))] for source in sources]
    thresholds = ", ".join(f"`{name}` {value:g}" for name, value in manifest.thresholds.items())
    backbones = ", ".join(each.backbone for each in recipe.members or [recipe])
    built = f"Built on `{backbones}`, from ImageNet weights."
    if recipe.continues:
        built = f"Built on `{backbones}`. It goes on from the weights of `{shipped_manifest(recipe.continues).id}`."
    for teacher in teacher_recipes(recipe):
        built += f" Taught by `{teacher.backbone}`, which drew {sum(each.images for each in teacher.phases):,} images."
    if recipe.is_hybrid:
        built = "Two small networks on image measures, trained and tested on a simulated narrow field."
    return f"""# {manifest.id}

Decision support, not an approved medical device. Check it on your own cameras and patients first.

- Role: `{recipe.role}`. {built}
- Images drawn in training: {schedule}.
- Enhancement: {", ".join(recipe.enhancement) or "none"}.
- Thresholds, set like the calibration on `val`: {thresholds}.

## Figures on `test`

{_figure_table(results, _rows(manifest))}

## Data

{_table(["Source", "Train", "Val", "Test"], data)}

{notes}"""


def _figure_table(results: Sequence[Figures], rows: Mapping[str, tuple[str, ...]]) -> str:
    if not results:
        return "There was no test split."
    cells = [[label, *(_cell(figures, keys) for figures in results)] for label, keys in rows.items()]
    table = _table(["", *(figures["name"] for figures in results)], [row for row in cells if any(row[1:])])
    method = "Measured through the served pipeline. Brackets are 95% intervals by patient."
    return f"{method} In a set that names no patients, each image counts as a person.\n\n{table}"


def _cell(figures: Figures, keys: tuple[str, ...]) -> str:
    *parents, last = keys
    intervals = figures.get("intervals", {})
    for key in parents:
        figures = figures.get(key) or {}
        intervals = figures.get("intervals") or intervals.get(key) or {}
    if figures.get(last) is None:
        return ""
    interval = intervals.get(last)
    if not interval:
        return show(figures[last])
    return f"{show(figures[last])} ({interval[0]:.2f} to {interval[1]:.2f})"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
