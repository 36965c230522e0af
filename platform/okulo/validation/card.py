"""Writes the model card of an adapted model."""

from okulo.reporting.metrics import Figures
from okulo.validation.models import Adaptation
from okulo_vision.manifest import Manifest

ROWS = {"in_use": "The model then in use", "reset": "That, with its threshold set anew", "adapted": "This model"}


def card_for(adaptation: Adaptation, manifest: Manifest, base: Manifest) -> str:
    fitted_on = adaptation.figures["fitted_on"]
    held_out = adaptation.figures["held_out"]
    return f"""# {manifest.id}

Decision support, not an approved medical device. It is for the cameras and patients that it was adapted to.

- This is `{base.id}` with its last layer adapted to one programme's grades, on {adaptation.created_at:%Y-%m-%d}.
- Only the outputs `any` and `referable` changed. They were fitted on {fitted_on["people"]:,} people, of whom
  {fitted_on["referable"]:,} were referable and had a gradable photograph.
- Thresholds set anew, by cross-validation among those people: `visit` {manifest.thresholds["visit"]}, `refer`
  {manifest.thresholds["refer"]}. The others are as they were.

## Figures on people held out

These {held_out["people"]:,} people played no part in the fit or the thresholds. Brackets are 95% intervals.
The model then in use was `{adaptation.compared_with}`.

{figure_table(adaptation.figures)}

## Terms and limits

The terms, training data and limits in the card of `{base.id}` hold for this model too. It has learnt the habits of the
programme's readers, and their mistakes.
"""


def figure_table(figures: Figures) -> str:
    """Sets out a comparison's figures in Markdown."""
    head = ["| | Threshold | Sensitivity | Specificity | AUC |", "|---|---|---|---|---|"]
    rows = [_row(label, figures["rows"][name]) for name, label in ROWS.items()]
    return "\n".join([*head, *rows, "", f"The gain in AUC was {_shown(figures['gain'])}."])


def _row(label: str, row: Figures) -> str:
    cells = [label, str(row["threshold"]), *(_shown(row[name]) for name in ("sensitivity", "specificity", "auc"))]
    return f"| {' | '.join(cells)} |"


def _shown(figure: Figures) -> str:
    interval = " ({:.3f} to {:.3f})".format(*figure["interval"]) if figure["interval"] else ""
    return f"{figure['value']:.3f}{interval}"
