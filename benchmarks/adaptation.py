"""Adapts the shipped model's last layer to a data set's `val` people, and compares it on the `test` people.

Usage: python -m benchmarks.adaptation DATA... [--dust]

With --dust, every photograph first gets the same dark specks, as from a dirty sensor.
"""

import sys
import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from okulo.config.data_folder import start_django
from okulo_research.dust import with_dust
from okulo_training.examples import Example, read_examples
from okulo_training.people import Truth
from okulo_vision.analyser import Analyser, Analysis
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode
from okulo_vision.field import find_field
from okulo_vision.last_layer import LastLayer, features_in
from okulo_vision.manifest import DEFAULT_MODEL, find_bundle, read_bundle
from okulo_vision.photo import Photo


def analyse(analyser: Analyser, example: Example, *, dusty: bool) -> Analysis:
    rgb = decode(example.path.read_bytes()).rgb
    field = find_field(rgb)
    return analyser.analyse(Photo(with_dust(rgb, field.box(rgb)) if dusty else rgb), field)


def measure(examples: Sequence[Example], *, dusty: bool) -> str:
    from okulo.validation.card import figure_table  # noqa: PLC0415 - these need Django
    from okulo.validation.comparison import Model, adapt_on  # noqa: PLC0415
    from okulo.validation.graded_visits import GradedPicture, GradedVisit  # noqa: PLC0415
    from okulo.validation.grades import Grade  # noqa: PLC0415

    def grade_of(images: Sequence[Example]) -> Grade:
        stages = [int(each.number("grade")) for each in images if each.labels.get("grade")]
        return Grade(Truth.of(images).referable, max(stages, default=None))

    manifest, weights = read_bundle(find_bundle(DEFAULT_MODEL))
    layer = LastLayer(manifest, weights)
    analyser = Analyser(Bundle.named("gate", "gate"), layer.tapped())
    visits: dict[str, list[GradedVisit]] = {"val": [], "test": []}
    features = {}
    in_order = sorted(examples, key=lambda each: (each.split, each.patient))
    for (split, person), group in groupby(in_order, lambda each: (each.split, each.patient)):
        images = list(group)
        if split not in visits or grade_of(images).referable is None:
            continue
        pictures = []
        for each in images:
            analysis = analyse(analyser, each, dusty=dusty)
            side = each.labels.get("eye", "")
            pictures.append(GradedPicture(str(each.path), "", side, analysis.summary(), grade_of([each])))
            if analysis.disease:
                features[str(each.path)] = features_in(analysis.scores)
        visits[split].append(GradedVisit(person, "", "", grade_of(images), pictures))
    model = Model(layer.head, manifest.thresholds)
    found = adapt_on(model, model, visits["val"], visits["test"], features)
    counts = {name: found.figures.get(name) for name in ("fitted_on", "held_out", "more", "prior_widths")}
    return f"{found.outcome}: {counts}\n{figure_table(found.figures) if found.adapted else ''}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        start_django(Path(folder), create=True)
        for path in (Path(each) for each in sys.argv[1:] if each != "--dust"):
            print(path.name, measure(read_examples(path), dusty="--dust" in sys.argv))


if __name__ == "__main__":
    main()
