"""Runs `okulo evaluate`, which scores a file of predictions, or a bundle on a data set."""

import json
from argparse import Namespace
from pathlib import Path

from okulo.common.errors import OperatorError
from okulo.reporting.figure_table import figure_rows
from okulo.reporting.metrics import Figures, Predictions, evaluate
from okulo.reporting.predictions_file import read_predictions


def run(options: Namespace) -> int:
    if not options.bundle and (options.condition or options.split):
        raise OperatorError("--split and --condition need --bundle.")
    results = []
    for path in options.files:
        results.append(_score_bundle(path, options) if options.bundle else _score_file(path, options.prevalence))
        print_figures(results[-1][0], jsonl=options.jsonl)
    if options.html:
        from okulo.reporting.html_report import html_report

        try:
            options.html.write_text(html_report(results), "utf-8", "replace")
        except OSError as error:
            raise OperatorError(f"{options.html} can't be written: {error.strerror}.") from error
    return 0


def _score_file(path: Path, prevalence: float | None) -> tuple[Figures, Predictions | None]:
    data = read_predictions(path)
    return {"name": path.name} | evaluate(data, prevalence), data


def _score_bundle(path: Path, options: Namespace) -> tuple[Figures, Predictions | None]:
    from rich.console import Console
    from rich.progress import track

    from okulo_training.assess import analyse_all, assess
    from okulo_training.conditions import CONDITIONS
    from okulo_training.examples import read_examples
    from okulo_training.scan_figures import scan_figures
    from okulo_vision.analyser import shared_analyser
    from okulo_vision.bundle import Bundle
    from okulo_vision.manifest import find_bundle, read_bundle

    if options.condition and options.condition not in CONDITIONS:
        raise OperatorError(f"There is no condition {options.condition}. Choose from {', '.join(CONDITIONS)}.")
    examples = read_examples(path)
    split = options.split or ("test" if any(example.split for example in examples) else "all")
    examples = [example for example in examples if split in {"all", example.split}]
    if not examples:
        raise OperatorError(f"{path} has no images in the {split} split.")
    if read_bundle(find_bundle(options.bundle))[0].role == "oct":
        return scan_figures(Bundle.named(options.bundle, "oct"), examples), None
    analyser = shared_analyser(options.bundle)
    analyses = analyse_all(analyser, examples, options.condition)
    shown = track(analyses, "Analysing", len(examples), console=Console(stderr=True), transient=True)
    return assess(examples, list(shown), analyser.grading_model.manifest.thresholds, options.prevalence)


def print_figures(figures: Figures, *, jsonl: bool) -> None:
    if jsonl:
        print(json.dumps(figures), flush=True)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("Figure", "Value", "95% interval", title=Text(figures["name"]))
    for row in figure_rows(figures):
        table.add_row(*row)
    Console().print(table)
