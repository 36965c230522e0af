"""Writes an evaluation's figures and plots as one self-contained HTML file."""

import base64
import io
from collections.abc import Sequence
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from okulo.clinical.stages import STAGE_NAMES
from okulo.reporting.figure_table import figure_rows
from okulo.reporting.metrics import QUESTIONS, UNGRADABLE, Figures, Predictions

STYLE = (
    "body{font:15px/1.45 system-ui;max-width:70rem;margin:2rem auto;padding:0 1rem;color:#14262c}img{max-width:100%}"
    "table{border-spacing:0}td,th{padding:.2rem 2rem .2rem 0;text-align:left;border-bottom:1px solid #dbe3e6}"
)


def html_report(results: Sequence[tuple[Figures, Predictions | None]]) -> str:
    sections = []
    for figures, data in results:
        rows = "".join(f"<tr><td>{'<td>'.join(map(escape, row))}" for row in figure_rows(figures))
        sections.append(
            f"<h2>{escape(figures['name'])}</h2><p>{escape(figures.get('bundle', ''))}</p>"
            f"{_plots(figures, data) if data else ''}<table><tr><th>Figure<th>Value<th>95% interval{rows}</table>"
        )
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Okulo evaluation</title><style>{STYLE}</style>'
        f"<h1>Evaluation</h1><p>Intervals come from resampling patients.</p>{''.join(sections)}</html>"
    )


def _plots(figures: Figures, data: Predictions) -> str:
    panels = 1 + bool(data.scores) + bool(figures["calibration"])
    figure = Figure((4.6 * panels, 4.2), layout="constrained")
    axes = iter(figure.subplots(1, panels, squeeze=False)[0])
    _plot_confusion(next(axes), np.array(figures["confusion"]))
    if data.scores:
        _plot_roc(next(axes), data)
    if figures["calibration"]:
        _plot_calibration(next(axes), figures["calibration"]["bins"])
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="Confusion matrix, and curves where there are scores" src="data:image/png;base64,{encoded}">'


def _plot_confusion(axes: Axes, matrix: np.ndarray) -> None:
    shares = matrix / matrix.sum(1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        axes.text(column, row, str(count), ha="center", va="center", color="w" if shares[row, column] > 0.5 else "k")
    axes.set_xticks(range(len(STAGE_NAMES)), STAGE_NAMES, rotation=30)
    axes.set_yticks(range(len(STAGE_NAMES)), STAGE_NAMES)
    axes.set(title="Confusion", xlabel="Predicted", ylabel="Truth")


def _plot_roc(axes: Axes, data: Predictions) -> None:
    graded = data.predicted != UNGRADABLE
    for question, ranks in data.ranks.items():
        ill = data.truth >= QUESTIONS[question]
        false, true = (np.append(0, np.bincount(ranks, group & graded)[::-1].cumsum()) for group in (~ill, ill))
        axes.plot(false / max(false[-1], 1), true / max(true[-1], 1), label=question.replace("_dr", " retinopathy"))
    axes.set(title="ROC", xlabel="1 - specificity", ylabel="Sensitivity")
    axes.legend()


def _plot_calibration(axes: Axes, bins: list[Figures]) -> None:
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot([each["said"] for each in bins], [each["seen"] for each in bins], "o-")
    axes.set(title="Calibration", xlabel="Probability given", ylabel="Share with disease")
