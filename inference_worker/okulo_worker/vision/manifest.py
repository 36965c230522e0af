"""A model bundle on disk: a folder with `model.onnx`, `manifest.json` and `card.md`."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from okulo.errors import OperatorError

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "bundles"
DEFAULT_GRADER = "mobilenet"


class BundleError(OperatorError):
    pass


@dataclass(frozen=True)
class Manifest:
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
        """Covers the weights' digest and the thresholds: all that decides a result."""
        return f"{self.name}-{hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:12]}"


def find_bundle(name: str) -> Path:
    """A shipped bundle by its name, or any bundle by its folder."""
    for folder in (SHIPPED / name, Path(name)):
        if (folder / "manifest.json").is_file():
            return folder
    shipped = ", ".join(sorted(path.name for path in SHIPPED.iterdir()))
    raise BundleError(f"{name} is neither a bundle's folder nor one of the shipped bundles: {shipped}.")


def read_bundle(folder: Path, role: str | None = None) -> tuple[Manifest, bytes]:
    try:
        manifest = Manifest(**json.loads((folder / "manifest.json").read_bytes()))
        weights = (folder / "model.onnx").read_bytes()
    except (OSError, ValueError, TypeError) as error:
        raise BundleError(f"The bundle in {folder} can't be read: {error}") from error
    if manifest.format != FORMAT or role not in {None, manifest.role}:
        raise BundleError(f"The bundle in {folder} is not a {role or 'bundle'} of format {FORMAT}.")
    if hashlib.sha256(weights).hexdigest() != manifest.sha256:
        raise BundleError(f"The weights in {folder} don't match their manifest. Install the bundle again.")
    return manifest, weights
