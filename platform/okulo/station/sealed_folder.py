"""A folder of sealed files. Deleting one needs no free space, so a full disk can always be emptied."""

from pathlib import Path

from okulo.station.key import Key
from okulo.vault.durable import write_durably

SUFFIX = ".sealed"


class SealedFolder:
    """Keeps contents by name. Each is whole and on disk by the time that `put` returns."""

    def __init__(self, path: Path, key: Key) -> None:
        self._path = path
        self._key = key
        for unfinished in path.glob("*.partial"):
            unfinished.unlink()

    def names(self) -> list[str]:
        return sorted(each.stem for each in self._path.glob(f"*{SUFFIX}"))

    def put(self, name: str, content: bytes) -> None:
        write_durably(self._file(name), self._key.seal(content, f"{self._path.name}/{name}"))

    def get(self, name: str) -> bytes:
        return self._key.unseal(self._file(name).read_bytes(), f"{self._path.name}/{name}")

    def delete(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        return self._path / f"{name}{SUFFIX}"
