"""Measures what running a model in OpenVINO changes, against ONNX Runtime in 32 bits, on the `val` images.

Usage: python -m benchmarks.precision GRADER DATA...
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from okulo.clinical.stages import REFERABLE
from okulo.reporting.metrics import auc, confusion, quadratic_kappa
from okulo_training.examples import read_examples
from okulo_vision.analyser import Analyser, shared_analyser
from okulo_vision.verdict import is_close_call


def main(grading_model: str, folders: list[Path]) -> None:
    served = shared_analyser(grading_model)
    analysers = {"served": served, "32 bits": Analyser(served.gate, served.grading_model.exact)}
    figures: dict[str, list[tuple[float | None, ...]]] = {name: [] for name in analysers}
    counts: Counter[str] = Counter()
    largest = 0.0
    for folder in folders:
        truths = []
        diseases = []
        for example in (each for each in read_examples(folder) if each.split == "val" and each.labels.get("grade")):
            ours, exact = (each.analyse_bytes(example.path.read_bytes()) for each in analysers.values())
            if ours.disease and exact.disease:
                truths.append(int(example.number("grade")))
                diseases.append((ours.disease, exact.disease))
                counts["images"] += 1
                counts["close calls"] += is_close_call(
                    ours.quality, ours.scores, served.grading_model.manifest.thresholds
                )
                counts["stage differs"] += ours.disease.grade != exact.disease.grade
                counts["triage differs"] += ours.triage != exact.triage
                largest = max(largest, abs(ours.disease.p_referable - exact.disease.p_referable))
        for name, found in zip(analysers, zip(*diseases, strict=True), strict=True):
            kappa = quadratic_kappa(confusion(np.array(truths), np.array([each.grade for each in found])))
            figures[name].append(
                (kappa, auc(np.array(truths) >= REFERABLE, np.array([each.p_referable for each in found])))
            )
    for name, rows in figures.items():
        print("{}: mean kappa {:.3f}, mean referable AUC {:.3f}".format(name, *np.array(rows, float).mean(axis=0)))
    print(f"{dict(counts)}; P(referable) differs by at most {largest:.3f}")


if __name__ == "__main__":
    main(sys.argv[1], list(map(Path, sys.argv[2:])))
