from pathlib import Path

import pytest

from okulo.reporting.figure_table import figure_rows
from okulo_training.assess import assess
from okulo_training.examples import Example
from okulo_training.people import Truth
from okulo_vision.analyser import Analysis
from okulo_vision.outputs import PARTS
from okulo_vision.verdict import Disease, Quality


def image(patient="1", **labels):
    return Example(Path("a.jpg"), "set", "val", patient, {name: str(value) for name, value in labels.items()})


def analysis(p_referable, fault=None):
    disease = Disease(0, p_referable, p_referable, referable=False)
    return Analysis(Quality("fundus", 1, fault, shows=() if fault else PARTS), disease, "bundle", {})


@pytest.mark.parametrize(
    ("eyes", "answers"),
    [
        ([{"grade": 0}, {"grade": 1}], (True, False, False)),
        ([{"grade": 0}, {}], (None, None, None)),
        ([{"grade": 2}, {}], (True, True, None)),
        ([{"grade": 1, "dme_risk": 2}], (True, True, True)),
        ([{"retinopathy": "none", "oedema": 0}], (False, False, False)),
        ([{"retinopathy": "Non-proliferative", "oedema": 0}], (True, None, None)),
        ([{"retinopathy": "non_proliferative", "oedema": 1}], (True, True, None)),
        ([{"retinopathy": "none"}, {"retinopathy": "proliferative"}], (True, True, True)),
    ],
)
def test_the_worse_eye_gives_the_truth_and_an_unlabelled_one_leaves_it_open(eyes, answers):
    assert Truth.of([image(**labels) for labels in eyes]) == Truth(*answers)


def test_figures_count_people_and_not_images():
    people = {
        "caught": (2, analysis(0.9), analysis(0.1)),
        "missed": (2, analysis(0.1), analysis(0.05)),
        "cleared": (0, analysis(0.01), analysis(0.02)),
        "unclear": (0, analysis(0.01), analysis(0.2, "dark")),
    }
    examples = [image(name, grade=people[name][0], eye=eye) for name in people for eye in ("right", "left")]
    figures, _ = assess(examples, [each for _, *eyes in people.values() for each in eyes], {"refer": 0.3})
    found = figures["by_person"]
    assert [found[name] for name in ("people", "sensitivity", "specificity", "ungradable")] == [4, 0.5, 0.5, 0.25]
    assert ("By person: sensitivity", "0.500", "0.095 to 0.905") in figure_rows(figures)
