"""Copies the store into a backup while files arrive, are sealed again and are deleted."""

from collections.abc import Generator, Iterator
from datetime import datetime

from django.db.models import F

from okulo.analysis.models import InstalledModel
from okulo.ops.backup.records import Record
from okulo.ops.stored import describe_damaged_model, in_batches
from okulo.pictures import damage
from okulo.screening.models import Capture
from okulo.vault import keys, store
from okulo.vault.envelope import UnopenableError

# When a capture was last analysed. Analysing it again writes a new image under the old name.
Version = datetime | None


class StoreCopy:
    """Keeps track of which files a backup holds. Each is opened as it is copied."""

    def __init__(self) -> None:
        self._versions: dict[str, Version] = {}
        self._problems: dict[str, list[str]] = {}

    def copy_and_note_damage(self) -> Iterator[Record]:
        """Copies the files not yet held, and notes those that won't open. Call outside a snapshot."""
        for capture in in_batches(Capture.objects.annotate(analysed_at=F("result__created_at"))):
            for which in damage.STORED_FILES:
                name = getattr(capture, which)
                version = capture.analysed_at if which == "image" else None  # type: ignore[attr-defined]
                if name and not self._holds(name, version):
                    yield from self._copy_capture_file(capture, which, version)
        for grading_model in InstalledModel.objects.all():
            if not self._holds(grading_model.weights_name, None):
                yield from self._copy_weights(grading_model)

    def catch_up(self) -> Generator[Record, None, bool]:
        """Makes the copy hold just the files that the present snapshot names. Returns whether it could."""
        named = dict(_named_files())
        for name, version in named.items():
            if not self._holds(name, version) and not (yield from self._copy(name, version)):
                return False
        for name in self._versions.keys() - named.keys():
            self._problems.pop(name, None)
            yield f"deleted/{name}", b""
        return True

    def problems(self) -> list[str]:
        """Returns a sentence for each file that is missing or damaged."""
        return list(dict.fromkeys(sentence for sentences in self._problems.values() for sentence in sentences))

    def _holds(self, name: str, version: Version) -> bool:
        return name in self._versions and self._versions[name] == version

    def _copy_capture_file(self, capture: Capture, which: damage.StoredFile, version: Version) -> Iterator[Record]:
        name = getattr(capture, which)
        if (yield from self._copy(name, version)):
            damage.note_damage(capture, which, "")
            return
        sentences = damage.check_files(capture)
        # Otherwise it was deleted on purpose, or has come back.
        if getattr(capture, f"{which}_damage"):
            self._leave_out(name, version, sentences)

    def _copy_weights(self, grading_model: InstalledModel) -> Iterator[Record]:
        name = grading_model.weights_name
        copied = yield from self._copy(name, None)
        if not copied and (problem := store.problem_with(name)):
            self._leave_out(name, None, [describe_damaged_model(grading_model.bundle, problem)])

    def _leave_out(self, name: str, version: Version, sentences: list[str]) -> None:
        self._versions[name] = version
        self._problems[name] = sentences

    def _copy(self, name: str, version: Version) -> Generator[Record, None, bool]:
        """Copies a file if it opens, and returns whether it did."""
        try:
            sealed = store.get_sealed(name)
            keys.unseal(sealed, name)
        except FileNotFoundError, UnopenableError:
            return False
        yield f"store/{name}", sealed
        self._versions[name] = version
        self._problems.pop(name, None)
        return True


def _named_files() -> Iterator[tuple[str, Version]]:
    captures = Capture.objects.order_by().values_list("upload", "image", "result__created_at")
    for upload, image, analysed_at in captures.iterator():
        if upload:
            yield upload, None
        if image:
            yield image, analysed_at
    for grading_model in InstalledModel.objects.all():
        yield grading_model.weights_name, None
