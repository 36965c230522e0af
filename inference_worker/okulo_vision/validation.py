"""Checks a model that someone has uploaded, before any patient's image reaches it."""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import PurePosixPath

import numpy as np

from okulo_vision.bundle import Bundle
from okulo_vision.field import WHOLE_FRAME
from okulo_vision.manifest import BundleError, Manifest, parse_bundle
from okulo_vision.verdict import judge_disease

FILES = ("manifest.json", "model.onnx", "card.md")
LARGEST_FILE = 100_000_000
SIZES = range(64, 1025)


def validate_model(files: Mapping[str, bytes]) -> tuple[Manifest, bytes, str]:
    """Checks a bundle's three files, or one ZIP of them, and returns its manifest, weights and card."""
    if len(files) == 1:
        archive = io.BytesIO(*files.values())
        if zipfile.is_zipfile(archive):
            files = _unzipped(archive)
    if missing := [name for name in FILES if name not in files]:
        raise BundleError(f"It has no {' and no '.join(missing)}.")
    manifest, weights = parse_bundle(files["manifest.json"], files["model.onnx"], "grader")
    try:
        _try_out(manifest, weights)
    except Exception as error:  # A wrong manifest or graph can raise anything.
        raise BundleError(f"It doesn't run as a model: {str(error)[:300]}") from error
    return manifest, weights, files["card.md"].decode(errors="replace").replace("\0", "")


def _unzipped(content: io.BytesIO) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(content) as archive:
            wanted = [each for each in archive.infolist() if PurePosixPath(each.filename).name in FILES]
            if len(wanted) > len(FILES) or any(each.file_size > LARGEST_FILE for each in wanted):
                raise BundleError("The ZIP file holds several bundles, or one over 100 MB.")
            return {PurePosixPath(each.filename).name: archive.read(each) for each in wanted}
    except BundleError:
        raise
    except Exception as error:  # A damaged or encrypted archive can raise anything.
        raise BundleError("The ZIP file is damaged, or has a password.") from error


def _try_out(manifest: Manifest, weights: bytes) -> None:
    if not re.fullmatch(r"[\w.-]{1,60}", manifest.name) or manifest.size not in SIZES:
        raise ValueError("its name must be one plain word, and its size from 64 to 1024")
    if not 0 < manifest.thresholds["refer"] <= 0.5 or "\\u0000" in json.dumps(vars(manifest), allow_nan=False):
        raise ValueError("its referral threshold must be above 0, and at most 0.5")
    noise = np.random.default_rng(0).integers(0, 255, (manifest.size, manifest.size, 3), np.uint8)
    prediction = Bundle(manifest, weights).predict(noise, WHOLE_FRAME)
    judge_disease(prediction.probabilities, manifest.thresholds)
    if prediction.evidence.ndim != 2 or not all(0 <= each <= 1 for each in prediction.probabilities.values()):
        raise ValueError("it must give probabilities and one evidence map")
