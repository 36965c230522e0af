"""Copies the store into a backup while files arrive, are sealed again and are deleted."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

from django.db.models import CharField, Value
from django.db.models.functions import Cast, Coalesce

from okulo.analysis.models import InstalledModel
from okulo.backups.records import Record
from okulo.pictures import damage
from okulo.screening.models import Capture
from okulo.vault import keys, store
from okulo.vault.envelope import UnopenableError
from okulo.vault.stored_names import stored_name_columns

# By name, each file's version. Only a capture's image has any: analysing it again writes a new one under the old name.
type Versions = dict[str, str]
# Finds a sealed file of some name and version in an earlier backup.
type Spare = Callable[[str, str], bytes | None]


def named_files() -> Versions:
    """Lists the files that the database names."""
    named = {grading_model.weights_name: "" for grading_model in InstalledModel.objects.all()}
    analysed_at = Coalesce(Cast("result__created_at", CharField()), Value(""))
    for model, column in stored_name_columns():
        version = analysed_at if (model, column) == (Capture, "image") else Value("")
        named.update(model._base_manager.exclude(**{column: ""}).order_by().values_list(column, version))
    return named


class StoreCopy:
    """Keeps track of which files a backup holds. Each is opened as it is copied."""

    def __init__(self, spare: Spare = lambda _name, _version: None) -> None:
        self.named = named_files()
        self.held: Versions = {}
        self.left_out: Versions = {}
        # Those that were copied in one version, and then in another.
        self.replaced: set[str] = set()
        self._spare = spare
        self._problems: dict[str, list[str]] = {}

    def copy_and_note_damage(self) -> Iterator[Record]:
        """Copies the files not yet held, and notes those that won't open. Call outside a snapshot."""
        failed = {}
        for name, version in self._wanted():
            if not (yield from self._copy(name, version)):
                failed[name] = version
        if failed:
            self._leave_out(failed)
        for capture in list(damage.damaged_captures()):
            if failed.keys().isdisjoint(capture.stored_names):
                damage.check_files(capture)

    def catch_up(self) -> Generator[Record, None, bool]:
        """Makes the copy hold just the files that the present snapshot names. Returns whether it could."""
        self.named = named_files()
        for name, version in self._wanted():
            if not (yield from self._copy(name, version)):
                return False
        for name in self.held.keys() - self.named.keys():
            del self.held[name]
            yield f"deleted/{name}", b""
        self.left_out = {name: version for name, version in self.left_out.items() if name in self.named}
        return True

    def problems(self) -> list[str]:
        """Returns a sentence for each file that is missing or damaged."""
        return list(dict.fromkeys(sentence for name in self.left_out for sentence in self._problems[name]))

    def _wanted(self) -> list[tuple[str, str]]:
        return [
            (name, version)
            for name, version in self.named.items()
            if self.held.get(name) != version and self.left_out.get(name) != version
        ]

    def _leave_out(self, failed: Versions) -> None:
        """Notes which of these files are really lost. The rest were deleted on purpose, or have come back."""
        still_named = named_files()
        for name in failed.keys() & still_named.keys():
            if problem := store.problem_with(name):
                self.left_out[name] = failed[name]
                self._problems[name] = [f"The stored file {name} is {problem}."]
        files = Capture.objects.order_by().values_list("id", *damage.STORED_FILES)
        lost = [(each, names) for each, *names in files if not self.left_out.keys().isdisjoint(names)]
        for capture_id, names in lost:
            for capture in Capture.objects.filter(id=capture_id):
                if sentences := damage.check_files(capture):
                    self._problems |= dict.fromkeys(names, sentences)

    def _copy(self, name: str, version: str) -> Generator[Record, None, bool]:
        """Copies a file if it opens, and returns whether it did."""
        sealed = _whole_file(name) or self._spare(name, version)
        if sealed is None:
            return False
        if name in self.held:
            self.replaced.add(name)
        self.held[name] = version
        self.left_out.pop(name, None)
        yield f"store/{name}", sealed
        return True


def _whole_file(name: str) -> bytes | None:
    with suppress(FileNotFoundError, UnopenableError):
        sealed = store.get_sealed(name)
        keys.unseal(sealed, name)
        return sealed
    return None
