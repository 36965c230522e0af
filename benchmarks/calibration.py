"""Compares rules for a camera's threshold: each is fitted on 150 simulated people, and tried on 150 more.

Usage: python -m benchmarks.calibration [ROUNDS]
"""

import math
import random
import sys
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean

from okulo.clinical.calibration import TO_CATCH, GradedPerson, calibrate, performance_at

PEOPLE = 150
REFERABLE = range(20, 46)
TO_CLEAR = 0.88
# The AUC, and the share of referable labels that belong to healthy people.
CAMERAS = ((0.995, 0), (0.988, 0), (0.995, 0.025), (0.95, 0), (0.87, 0))


def lowest_scores(people: Sequence[GradedPerson]) -> list[float]:
    return sorted(each.score for each in people if each.referable)


def just_enough(people: Sequence[GradedPerson]) -> float:
    scores = lowest_scores(people)
    return scores[int((1 - TO_CATCH) * len(scores))]


RULES: dict[str, Callable[[Sequence[GradedPerson]], float]] = {
    "Okulo's": lambda people: calibrate(people).threshold,
    "Catch all": lambda people: lowest_scores(people)[0],
    "Catch 95%": just_enough,
}


def draw(rng: random.Random, referable: int, separation: float, mislabelled: float) -> list[GradedPerson]:
    people = []
    for number in range(PEOPLE):
        is_ill = number < referable and rng.random() >= mislabelled
        logit = rng.gauss(separation * is_ill - 3)
        people.append(GradedPerson(number < referable, 1 / (1 + math.exp(-logit))))
    return people


def main(rounds: int = 2000) -> None:
    rng = random.Random(0)  # noqa: S311 - a simulation
    for auc, mislabelled in CAMERAS:
        separation = math.sqrt(2) * NormalDist().inv_cdf(auc)
        counts = rng.choices(REFERABLE, k=rounds)
        halves = [[draw(rng, count, separation, mislabelled) for _half in range(2)] for count in counts]
        print(f"AUC {auc}, {mislabelled:.1%} of referable labels wrong")
        for name, rule in RULES.items():
            outcomes = []
            for fitted, fresh in halves:
                found = performance_at(fitted, rule(fitted))
                tried = performance_at(fresh, found.threshold)
                caught = tried.sensitivity or 0
                cleared = tried.specificity or 0
                below = NormalDist(-3).cdf
                cut = math.log(found.threshold / (1 - found.threshold))
                truth = 1 - (1 - mislabelled) * below(cut - separation) - mislabelled * below(cut)
                meets_both = caught >= TO_CATCH and cleared >= TO_CLEAR
                outcomes.append((caught, cleared, meets_both, truth >= found.lower_bound))
            means = map(fmean, zip(*outcomes, strict=True))
            print("  {}: caught {:.1%}, cleared {:.1%}, both met {:.0%}, bound held {:.1%}".format(name, *means))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
