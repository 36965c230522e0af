"""Reads labelled images from the layouts that people have them in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from okulo.clinical.stages import parse_stage
from okulo.common.errors import OperatorError
from okulo.common.image_files import find_files, walk
from okulo.common.tables import TableRow, parse_number, read_table
from okulo_vision.outputs import FAULTS, LANDMARKS

# Ours, then Kaggle's APTOS and EyePACS.
LABEL_FILES = ("labels.csv", "train.csv", "trainLabels.csv")
ALIASES = {
    **dict.fromkeys(("id_code", "image", "filename", "file_name", "path"), "file"),
    **dict.fromkeys(("diagnosis", "level", "stage"), "grade"),
    "patient_id": "patient",
}
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
NUMBERS = (
    "dme_risk",
    "glaucoma",
    "amd",
    "cataract",
    "myopia",
    "laser",
    "exudates",
    "exudate_to_fovea",
    "good_quality",
    "clarity",
    "field_definition",
    "artefact",
    "disc_x",
    "disc_y",
    "fovea_x",
    "fovea_y",
)
WORDS = {
    "eye": ("left", "right"),
    "quality": ("good", "usable", "borderline", "reject"),
    "fault": FAULTS,
    "split": tuple(SPLITS),
}
# The class folder of pictures that the gate must refuse.
NO_EYE = "not-eyes"
PATIENT_AND_EYE = re.compile(r"(.+)_(left|right)", re.IGNORECASE)


@dataclass(frozen=True)
class Example:
    """Describes one labelled image. `source` is its data set's name, and `split` is empty until it has one."""

    path: Path
    source: str
    split: str
    patient: str
    labels: Mapping[str, str]

    def number(self, column: str) -> float:
        """Returns a label as a number, or NaN where it is unknown, which is not the same as 0."""
        return float(self.labels.get(column) or "nan")

    @property
    def landmarks(self) -> NDArray[np.float64]:
        """Gives the disc and the fovea as fractions of the photograph's width and height, or NaN where unknown."""
        return np.array([[self.number(f"{name}_{axis}") for axis in "xy"] for name in LANDMARKS])

    @property
    def shows_no_eye(self) -> bool:
        return self.path.parent.name.lower() == NO_EYE


def read_examples(path: Path) -> list[Example]:
    """Reads a data set from a CSV beside its images, a folder that holds one, or a folder for each stage."""
    table = next((path / name for name in LABEL_FILES if (path / name).is_file()), path)
    examples = list(_from_class_folders(path) if table.is_dir() else _from_table(table))
    if not examples:
        raise OperatorError(f"{path} lists no images.")
    return examples


def add_labels(examples: Sequence[Example], table: Path) -> list[Example]:
    """Fills in what the data sets leave unknown, from a table with a row for each `source` and `file`."""
    rows = {
        (row.cells["source"], row.cells["file"]): _labels(row) for row in read_table(table, ["source", "file"], ALIASES)
    }
    if not any((each.source, each.path.name) in rows for each in examples):
        raise OperatorError(f"{table} names none of these images. Its source column holds a data set's folder name.")
    return [_filled_in(each, rows.get((each.source, each.path.name), {})) for each in examples]


def _filled_in(example: Example, labels: Mapping[str, str]) -> Example:
    added = {column: value for column, value in labels.items() if value and not example.labels.get(column)}
    return replace(
        example, split=example.split or SPLITS.get(added.get("split", ""), ""), labels={**example.labels, **added}
    )


def _example(image: Path, folder: Path, labels: dict[str, str]) -> Example:
    named = PATIENT_AND_EYE.fullmatch(image.stem)
    patient = labels.get("patient") or (named[1] if named else str(image))
    return Example(image, folder.resolve().name, SPLITS.get(labels.get("split", ""), ""), patient.casefold(), labels)


def _from_table(table: Path) -> Iterator[Example]:
    by_name: dict[str, list[Path]] = {}
    for row in read_table(table, ["file"], ALIASES):
        name = row.cells["file"].replace("\\", "/")
        found = [table.parent / name]
        if not found[0].is_file():
            by_name = by_name or _index(table.parent)
            found = by_name.get(Path(name).name.casefold(), [])
        if len(found) != 1:
            raise row.error(f"{len(found) or 'no'} images under {table.parent} are named {name!r}")
        yield _example(found[0], table.parent, _labels(row))


def _index(folder: Path) -> dict[str, list[Path]]:
    index: dict[str, list[Path]] = {}
    for image in walk(folder):
        for name in {image.name, image.stem}:
            index.setdefault(name.casefold(), []).append(image)
    return index


def _labels(row: TableRow) -> dict[str, str]:
    labels = dict(row.cells)
    for column in filter(row.cells.get, row.cells):
        if column == "grade":
            labels[column] = str(row.parse(column, parse_stage))
        elif column in NUMBERS:
            labels[column] = str(row.parse(column, parse_number))
        elif column == "label":
            labels[column] = " ".join(labels[column].lower().split())
        elif column in WORDS:
            labels[column] = labels[column].lower()
            if labels[column] not in WORDS[column]:
                raise row.error(f"{column} {row.cells[column]!r} is not one of {', '.join(WORDS[column])}")
    return labels


def _from_class_folders(folder: Path) -> Iterator[Example]:
    for image in find_files([folder]):
        try:
            grade = "" if image.parent.name.lower() == NO_EYE else parse_stage(image.parent.name)
        except ValueError as error:
            raise OperatorError(f"{folder} has no labels.csv, and the folder name of {image} {error}.") from error
        split = next((part for part in map(str.lower, image.relative_to(folder).parts) if part in SPLITS), "")
        yield _example(image, folder, {"grade": str(grade), "split": split})
