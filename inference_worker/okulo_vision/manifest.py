"""Finds and reads bundles on disk. A bundle is a folder with `model.onnx`, `manifest.json` and `card.md`."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

FORMAT = 1
SHIPPED = Path(__file__).parent / "bundles"
DEFAULT_MODEL = "mobilenet"


class BundleError(Exception):
    """Raised when a bundle can't be used. The message is for whoever chose it."""


@dataclass(frozen=True)
class Manifest:
    """Describes how to run a bundle's network and how to read its outputs."""

    format: int
    name: str
    role: str
    backbone: str
    size: int
    enhancement: list[str]
    outputs: list[str]
    thresholds: dict[str, float]
    sha256: str
    terms: str

    @property
    def id(self) -> str:
        """Names the bundle by a digest of all that decides a result, including its weights and thresholds."""
        return f"{self.name}-{hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:12]}"


def find_bundle(name: str) -> Path:
    """Finds a shipped bundle by its name, or any bundle by its folder."""
    for folder in (SHIPPED / name, Path(name)):
        if (folder / "manifest.json").is_file():
            return folder
    shipped = ", ".join(sorted(path.name for path in SHIPPED.iterdir()))
    raise BundleError(f"{name} is neither a bundle's folder nor one of the shipped bundles: {shipped}.")


def read_bundle(folder: Path, role: str | None = None) -> tuple[Manifest, bytes]:
    try:
        return parse_bundle((folder / "manifest.json").read_bytes(), (folder / "model.onnx").read_bytes(), role)
    except (OSError, BundleError) as error:
        raise BundleError(f"The bundle in {folder} can't be used. {error}") from error


def parse_bundle(described: bytes, weights: bytes, role: str | None) -> tuple[Manifest, bytes]:
    """Reads a manifest, and checks its format, its role and the weights' digest."""
    try:
        manifest = Manifest(**json.loads(described))
    except (ValueError, TypeError, RecursionError) as error:
        raise BundleError(f"Its manifest can't be read: {error}") from error
    if manifest.format != FORMAT or role not in {None, manifest.role}:
        raise BundleError(f"It is not a {role or 'bundle'} of format {FORMAT}.")
    if hashlib.sha256(weights).hexdigest() != manifest.sha256:
        raise BundleError("Its weights don't match their manifest. Copy the bundle again.")
    return manifest, weights


@cache
def shipped_manifest(name: str) -> Manifest:
    return Manifest(**json.loads((SHIPPED / name / "manifest.json").read_bytes()))


def pipeline_id(gate: Manifest, grading_model: Manifest) -> str:
    """Names the pair of bundles behind a photograph's result."""
    return f"{grading_model.id}+{gate.id}"
