"""How readers compare with final grades, with each other, and with test sets. An eye at a time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import Any

import numpy as np

from okulo.campaigns.models import Campaign
from okulo.clinical.findings import EyeFinding
from okulo.clinical.schemes.icdr import ICDR
from okulo.grading.models import Basis, EyeGrade, Reading, ReadingType, TestAnswer, TestSet
from okulo.reporting.metrics import Figures, confusion, quadratic_kappa, ratio

MOST_CASES = 20_000
Pair = tuple[EyeFinding, EyeFinding]


def compare(pairs: Sequence[Pair]) -> Figures:
    """Each pair is the reference, then the reader's grade."""
    staged = np.array([(a.stage, b.stage) for a, b in pairs if a.gradable and b.gradable], int).reshape(-1, 2)
    ill = [ICDR.is_referable(given) for truth, given in pairs if ICDR.is_referable(truth)]
    well = [not ICDR.is_referable(given) for truth, given in pairs if truth.gradable and not ICDR.is_referable(truth)]
    return {
        "eyes": len(pairs),
        "exact": ratio(sum((a.gradable, a.stage) == (b.gradable, b.stage) for a, b in pairs), len(pairs)),
        "kappa": quadratic_kappa(confusion(staged[:, 0], staged[:, 1])),
        "sensitivity": ratio(sum(ill), len(ill)),
        "specificity": ratio(sum(well), len(well)),
    }


def reader_quality(campaign: Campaign) -> Figures:
    """From first, blind grades. A lone reader's grade is its own final grade, so those cases prove nothing."""
    recent = campaign.final_grades.order_by("-decided_at")[:MOST_CASES]
    reads = Reading.objects.filter(visit__in=recent.values("visit"), type=ReadingType.READ, amends=None)
    seconds: dict[str, list[int | None]] = defaultdict(list)
    for reader, taken in reads.values_list("reader__username", "seconds"):
        seconds[reader].append(taken)
    checked = campaign.final_grades.filter(basis__in=(Basis.AGREED, Basis.ADJUDICATED)).order_by("-decided_at")
    by_reader, by_pair = _pairs(checked[: MOST_CASES // 4].values("visit"))
    return {
        "readers": [
            {"name": name, "cases": len(times), "seconds": median(filter(None, times)) if any(times) else None}
            | compare(by_reader[name])
            for name, times in sorted(seconds.items())
        ],
        "pairs": [{"names": names} | compare(pairs) for names, pairs in sorted(by_pair.items())],
    }


def _pairs(visits: Any) -> tuple[dict[str, list[Pair]], dict[tuple[str, str], list[Pair]]]:  # noqa: ANN401 - a subquery
    given: dict[tuple[object, ...], dict[str, EyeFinding]] = defaultdict(dict)
    finals = {}
    for grade in EyeGrade.objects.filter(reading__visit__in=visits).select_related("reading__reader", "reading__final"):
        reading = grade.reading
        key = (reading.visit_id, reading.revision, grade.eye)
        if reading.reader and reading.type == ReadingType.READ and not reading.amends_id:
            given[key][reading.reader.username] = grade.finding()
        if hasattr(reading, "final") and reading.final.basis != Basis.SINGLE:
            finals[key] = grade.finding()
    by_reader, by_pair = defaultdict(list), defaultdict(list)
    for key, final in finals.items():
        for name, finding in given[key].items():
            by_reader[name].append((final, finding))
        for first, second in combinations(sorted(given[key]), 2):
            by_pair[first, second].append((given[key][first], given[key][second]))
    return by_reader, by_pair


def scores_on(test_set: TestSet) -> dict[str, Figures]:
    known = EyeGrade.objects.filter(reading__final__known_cases__test_set=test_set)
    truth = {(grade.reading_id, grade.eye): grade.finding() for grade in known}
    pairs = defaultdict(list)
    for answer in TestAnswer.objects.filter(case__test_set=test_set).select_related("reader", "case__final"):
        pairs[answer.reader.username].append((truth[answer.case.final.reading_id, answer.eye], answer.finding()))
    return {name: compare(each) for name, each in sorted(pairs.items())}
