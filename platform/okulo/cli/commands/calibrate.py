"""Runs `okulo calibrate`, which fits the referral threshold to one camera's graded photographs."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence

from okulo.cli import calibration_file
from okulo.cli.progress import counted
from okulo.clinical.calibration import TO_CATCH, GradedPerson, Performance, TooFewError, calibrate, performance_at
from okulo.common.errors import OperatorError
from okulo_training.assess import analyse_all
from okulo_training.examples import Example, read_examples
from okulo_training.people import Truth, judge_people
from okulo_vision.analyser import Analyser, shared_analyser
from okulo_vision.visit import visit_threshold


def run(options: Namespace) -> int:
    calibration_file.check_writable(options.out)
    examples = _usable(read_examples(options.data_set))
    analyser = shared_analyser(options.grader)
    people = _graded_people(analyser, examples)
    try:
        found = calibrate(people)
    except TooFewError as error:
        among = " in the val split" if any(each.split == "val" for each in examples) else ""
        raise OperatorError(f"{options.data_set} has {len(people)} graded people{among}. {error}") from error
    content = calibration_file.describe(found, analyser.id, len(people))
    calibration_file.write(options.out, content)
    if options.jsonl:
        print(json.dumps(content))
    else:
        _print(found, performance_at(people, visit_threshold(analyser.grading_model.manifest.thresholds)))
        print(f"Use it with: okulo analyse PATH --by-visit --calibration {options.out}")
    if (found.sensitivity or 0) < TO_CATCH:
        print(f"okulo: no threshold catches {TO_CATCH:.0%} on this camera. Have everyone read.", file=sys.stderr)
    return 0


def _usable(examples: Sequence[Example]) -> list[Example]:
    """Leaves out everyone with an image in `test`, and those in `train` unless there is nobody else."""
    tested = {each.patient for each in examples if each.split == "test"}
    allowed = [each for each in examples if each.patient not in tested]
    if not allowed:
        raise OperatorError("Everyone there is in the test split, which is never used to set a threshold.")
    unseen = {each.patient for each in allowed if each.split != "train"}
    if not unseen:
        print("okulo: using the train split. If the model learnt from it, it will miss more.", file=sys.stderr)
        return allowed
    return [each for each in allowed if each.patient in unseen]


def _graded_people(analyser: Analyser, examples: Sequence[Example]) -> list[GradedPerson]:
    if all(Truth.of([each]).referable is None for each in examples):
        raise OperatorError("Nobody there has a grade. The labels need a grade column, from 0 to 4.")
    analyses = counted(analyse_all(analyser, examples), "Analysing", len(examples))
    people = judge_people(examples, analyses, analyser.grading_model.manifest.thresholds)
    return [
        GradedPerson.of(each.verdict, referable=each.truth.referable)
        for each in people
        if each.truth.referable is not None
    ]


def _print(found: Performance, default: Performance) -> None:
    print(f"Calibrated on {found.referable} referable people and {found.others} others.")
    for name, each in (("Threshold", found), ("The default", default)):
        print(
            f"{name} {each.threshold:g}: sensitivity {each.sensitivity:.1%} (95% lower bound {each.lower_bound:.1%}), "
            f"specificity {each.specificity:.1%}."
        )
    print(f"Ungradable: {found.ungradable:.1%}. More referable people would raise the lower bound.")
