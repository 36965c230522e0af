"""The networks' weights: those that Okulo ships, and those of a campaign's own model, which the server gives."""

import hashlib
from pathlib import Path

from okulo.api.client import ServerError
from okulo.station.answers import Models
from okulo.station.server import Server
from okulo.vault.durable import write_durably
from okulo_vision.manifest import DEFAULT_MODEL, SHIPPED, Manifest, shipped_manifest


class Weights:
    """Finds a model's file by its digest."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "models"

    def usable(self, wanted: Models | None) -> Models:
        """Gives the campaign's models, or the shipped ones until the station has them."""
        if wanted and all(self.file_of(each).exists() for each in (wanted.gate, wanted.grader)):
            return wanted
        return Models(shipped_manifest("gate"), shipped_manifest(DEFAULT_MODEL))

    def fetch(self, wanted: Models, server: Server) -> None:
        for manifest in (wanted.gate, wanted.grader):
            if not self.file_of(manifest).exists():
                weights = server.weights(manifest.sha256)
                if hashlib.sha256(weights).hexdigest() != manifest.sha256:
                    raise ServerError("The campaign's model arrived damaged.")
                write_durably(self.file_of(manifest), weights)

    def file_of(self, manifest: Manifest) -> Path:
        shipped = (each for each in SHIPPED.iterdir() if shipped_manifest(each.name).sha256 == manifest.sha256)
        return next((each / "model.onnx" for each in shipped), self._folder / f"{manifest.sha256}.onnx")
