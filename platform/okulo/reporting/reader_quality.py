"""How readers compare with final grades, with each other, and with test sets. An eye at a time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import median

import numpy as np
from django.db.models import QuerySet

from okulo.campaigns.models import Campaign
from okulo.grading.models import Basis, EyeGrade, FinalGrade, Graded, Reading, ReadingType, TestAnswer, TestSet
from okulo.reporting.metrics import Figures, confusion, quadratic_kappa, ratio

MOST_CASES = 20_000
# The reference, then the reader's grade of the same eye.
Pair = tuple[Graded, Graded]


def compare(pairs: Sequence[Pair]) -> Figures:
    """Measures how well a reader's grades match the reference."""
    stages = [(truth.stage, given.stage) for truth, given in pairs if truth.gradable and given.gradable]
    staged = np.array(stages, int).reshape(-1, 2)
    same = [(truth.gradable, truth.stage) == (given.gradable, given.stage) for truth, given in pairs]
    ill = [given.is_referable for truth, given in pairs if truth.is_referable]
    well = [not given.is_referable for truth, given in pairs if truth.gradable and not truth.is_referable]
    return {
        "eyes": len(pairs),
        "exact": ratio(sum(same), len(same)),
        "kappa": quadratic_kappa(confusion(staged[:, 0], staged[:, 1])),
        "sensitivity": ratio(sum(ill), len(ill)),
        "specificity": ratio(sum(well), len(well)),
    }


def reader_quality(campaign: Campaign) -> Figures:
    """Scores each reader's first, blind grades. A case that they decided alone proves nothing, and is left out."""
    recent = campaign.final_grades.order_by("-decided_at")[:MOST_CASES]
    reads = Reading.objects.filter(visit__in=recent.values("visit"), type=ReadingType.READ, amends=None)
    seconds: dict[str, list[int | None]] = defaultdict(list)
    for reader, taken in reads.values_list("reader__username", "seconds"):
        seconds[reader].append(taken)
    checked = campaign.final_grades.filter(basis__in=(Basis.AGREED, Basis.ADJUDICATED)).order_by("-decided_at")
    by_reader, by_pair = _pairs(checked[: MOST_CASES // 4])
    return {
        "readers": [
            {"name": name, "cases": len(times), "seconds": median(filter(None, times)) if any(times) else None}
            | compare(by_reader[name])
            for name, times in sorted(seconds.items())
        ],
        "pairs": [{"names": names} | compare(pairs) for names, pairs in sorted(by_pair.items())],
    }


def _pairs(checked: QuerySet[FinalGrade]) -> tuple[dict[str, list[Pair]], dict[tuple[str, str], list[Pair]]]:
    """Pairs each first grade with the final one, by reader, and with each colleague's, by the two names."""
    given: dict[tuple[object, ...], dict[str, EyeGrade]] = defaultdict(dict)
    finals = {}
    grades = EyeGrade.objects.filter(reading__visit__in=checked.values("visit"))
    for grade in grades.select_related("reading__reader", "reading__final", "reading__visit"):
        reading = grade.reading
        key = (reading.visit_id, reading.revision, grade.eye)
        if reading.reader and reading.type == ReadingType.READ and not reading.amends_id:
            given[key][reading.reader.username] = grade
        if hasattr(reading, "final") and reading.final.basis != Basis.SINGLE:
            finals[key] = grade
    by_reader: dict[str, list[Pair]] = defaultdict(list)
    by_pair: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for key, final in finals.items():
        for name, grade in given[key].items():
            if not _is_own_ruling(grade.reading, final.reading):
                by_reader[name].append((final, grade))
        for first, second in combinations(sorted(given[key]), 2):
            by_pair[first, second].append((given[key][first], given[key][second]))
    return by_reader, by_pair


def _is_own_ruling(first: Reading, final: Reading) -> bool:
    return final.final.basis == Basis.ADJUDICATED and final.reader_id == first.reader_id


def scores_on(test_set: TestSet) -> dict[str, Figures]:
    """Scores each reader who has answered any case of a test set, by username."""
    known = EyeGrade.objects.filter(reading__final__known_cases__test_set=test_set).select_related("reading__visit")
    truth = {(grade.reading_id, grade.eye): grade for grade in known}
    pairs: dict[str, list[Pair]] = defaultdict(list)
    answers = TestAnswer.objects.filter(case__test_set=test_set)
    for answer in answers.select_related("reader", "case__final__reading__visit"):
        pairs[answer.reader.username].append((truth[answer.case.final.reading_id, answer.eye], answer))
    return {name: compare(each) for name, each in sorted(pairs.items())}
