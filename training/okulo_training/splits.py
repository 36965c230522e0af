"""Splits data by patient, before any augmentation, with no picture on both sides of a split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from okulo.common.errors import OperatorError
from okulo_training.cache import at_size
from okulo_training.examples import Example
from okulo_training.preparation import local_mean
from okulo_vision.enhance import enhance
from okulo_vision.field import resize
from okulo_vision.photo import Pixels

# From the split that must stay cleanest.
PRECEDENCE = ("test", "val", "train")
# Two fingerprints with more cosine similarity than this come from one picture.
SAME_PICTURE = 0.85
# Patients are dealt into this many shares: one for test, one for val and the rest for train.
SHARES = 7
COMPARED_AT_ONCE = 1024


@dataclass(frozen=True)
class Splits:
    """Holds the examples of each split."""

    test: list[Example]
    val: list[Example]
    train: list[Example]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Splits:
        return cls(*([each for each in examples if each.split == split] for split in PRECEDENCE))


def fingerprint(square: Pixels) -> NDArray[np.float32]:
    """Describes the pattern of the vessels, which survives resizing and re-encoding but differs between eyes."""
    detail = local_mean(enhance(*at_size(square, 128), ()))
    pattern = resize(detail[16:-16, 16:-16, 1], 48, 48).ravel().astype(np.float32)
    pattern = np.tanh((pattern - np.median(pattern)) / 16)
    return np.asarray(pattern / max(float(np.linalg.norm(pattern)), 1e-6))


def group_people(examples: Sequence[Example], fingerprints: NDArray[np.float32]) -> NDArray[np.int_]:
    """Gives one number to all images that share a patient or a picture."""
    first: dict[tuple[str, str], int] = {}
    links = [(first.setdefault((each.source, each.patient), index), index) for index, each in enumerate(examples)]
    for start in range(0, len(examples), COMPARED_AT_ONCE):
        similarity = fingerprints[start : start + COMPARED_AT_ONCE] @ fingerprints[start:].T
        rows, columns = np.nonzero(similarity > SAME_PICTURE)
        links += zip((rows + start).tolist(), (columns + start).tolist(), strict=True)
    graph = coo_matrix((np.ones(len(links)), tuple(np.array(links).T)), (len(examples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def assign_splits(examples: Sequence[Example], groups: NDArray[np.int_]) -> dict[int, Example]:
    """Gives each example a split, and returns them by index.

    Given splits are kept, less any image whose patient or copy is in a cleaner split.
    """
    home = {groups[at]: split for split in PRECEDENCE[::-1] for at, each in enumerate(examples) if each.split == split}
    unsplit = [index for index, group in enumerate(groups) if group not in home]
    for index, share in _deal(examples, groups, unsplit, SHARES):
        home[groups[index]] = PRECEDENCE[min(share, 2)]
    kept = {index: each for index, each in enumerate(examples) if each.split in {"", home[groups[index]]}}
    if "val" not in home.values():
        training = [index for index in kept if home[groups[index]] == "train"]
        home |= {groups[index]: "val" for index, share in _deal(examples, groups, training, SHARES) if share == 0}
    return {index: replace(each, split=home[groups[index]]) for index, each in kept.items()}


def folds(examples: Sequence[Example], groups: NDArray[np.int_], count: int) -> Iterator[list[Example]]:
    """Yields the examples split anew for each fold of a cross-validation. The real test split takes no part."""
    pool = [index for index, each in enumerate(examples) if each.split != "test"]
    fold_of = dict(_deal(examples, groups, pool, count))
    for fold in range(count):
        rest = dict(_deal(examples, groups, [index for index in pool if fold_of[index] != fold], SHARES))
        split_of = {index: "val" if share == 0 else "train" for index, share in rest.items()}
        yield [replace(examples[index], split=split_of.get(index, "test")) for index in pool]


def _deal(
    examples: Sequence[Example], groups: NDArray[np.int_], indices: list[int], shares: int
) -> Iterator[tuple[int, int]]:
    """Yields each index with its share, keeping a group together and the stages in proportion."""
    if not indices:
        return
    grades = [examples[index].labels.get("grade", examples[index].labels.get("label", "")) for index in indices]
    if len(set(groups[indices])) < shares or max(map(grades.count, set(grades))) < shares:
        raise OperatorError(f"There are too few patients to split: at least {shares} of one stage are needed.")
    dealer = StratifiedGroupKFold(shares, shuffle=True, random_state=0)
    for share, (_, chosen) in enumerate(dealer.split(indices, grades, groups[indices])):
        yield from ((indices[position], share) for position in chosen)
