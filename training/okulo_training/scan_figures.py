"""Scores an OCT classifier as it is served. Needs no torch."""

import time
from collections.abc import Sequence

import numpy as np

from okulo.common.errors import OperatorError
from okulo.common.proportions import wilson_interval
from okulo.reporting.metrics import Figures, auc, ratio
from okulo_training.examples import Example
from okulo_vision.analyser import classify_scans
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode, read_file


def scan_figures(classifier: Bundle, examples: Sequence[Example]) -> Figures:
    classes = classifier.manifest.outputs[:-1]
    examples = [each for each in examples if each.labels.get("label")]
    if not examples:
        raise OperatorError("No scan has a label.")
    analyses = []
    seconds = []
    for example in examples:
        rgb = decode(read_file(example.path)).rgb
        start = time.thread_time()
        analyses.append(classify_scans(classifier, [rgb]))
        seconds.append(time.thread_time() - start)
    truth = np.array([each.labels["label"] for each in examples])
    said = np.array([each.summary()["oct_label"] for each in analyses])
    routine = np.array([each.triage == "routine" for each in analyses])
    scores = {name: np.array([each.scores[name] for each in analyses]) for name in classes}
    by_class = {
        name: {
            "sensitivity": ratio(((said == name) & (truth == name)).sum(), (truth == name).sum()),
            "ppv": ratio(((said == name) & (truth == name)).sum(), (said == name).sum()),
            "auc": auc(truth == name, scores[name]),
        }
        for name in classes
    }
    areas = [each["auc"] for each in by_class.values() if each["auc"] is not None]
    accuracy = float((said == truth).mean())
    well = truth == "normal"
    return {
        "name": examples[0].source,
        "bundle": classifier.id,
        "n": len(examples),
        "accuracy": accuracy,
        "macro_auc": ratio(sum(areas), len(areas)),
        "classes": by_class,
        "diseased_not_routine": ratio((~routine & ~well).sum(), (~well).sum()),
        "diseased_referred": ratio(((said != "normal") & ~well).sum(), (~well).sum()),
        "normal_routine": ratio((routine & well).sum(), well.sum()),
        "milliseconds": round(float(np.median(seconds)) * 1000),
        # Counted in patients, since one person's scans are alike.
        "intervals": {"accuracy": wilson_interval(accuracy, len({each.patient for each in examples}))},
        "curves": {name: _roc(truth == name, scores[name]) for name in classes},
    }


def _roc(ill: np.ndarray, score: np.ndarray) -> list[list[float]]:
    ill = ill[np.argsort(-score)]
    return [np.append(0, group.cumsum() / max(group.sum(), 1)).round(3).tolist() for group in (~ill, ill)]
