"""Finds the image files that a list of paths stands for."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath

from okulo.common.errors import OperatorError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CLUTTER = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "__macosx",
    "$recycle.bin",
    "system volume information",
    "dicomdir",
}
# Notes that lie beside a camera's images. Anything else is judged by its content.
SIDECARS = {".csv", ".tsv", ".txt", ".md", ".json", ".xml", ".xmp", ".xlsx", ".aae", ".log"}


def find_files(paths: Sequence[Path]) -> list[Path]:
    found = list(dict.fromkeys(file for path in paths for file in (walk(path) if path.is_dir() else [path])))
    if not found:
        raise OperatorError(f"There are no images in {', '.join(map(str, paths))}.")
    return found


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields a folder's files in order, without clutter. `above` holds its parents, so that a loop of links ends."""
    if folder.resolve() in above:
        return
    try:
        # Only trying tells on Windows, where os.access looks at no permissions.
        contents = sorted(folder.iterdir())
    except OSError:
        # Reported like any file that can't be opened, so its images aren't silently missed.
        yield folder
        return
    for path in contents:
        if _is_the_systems(path.name):
            continue
        if path.is_dir():
            if not path.name.startswith("."):
                yield from walk(path, above | {folder.resolve()})
        elif not is_clutter(path.name) and (path.is_file() or not path.exists()):
            yield path


def modified_time(path: Path) -> datetime:
    """Gives the time when a file was last changed."""
    # On Windows, fromtimestamp refuses a date before 1970, which a camera with no clock may give.
    return EPOCH + timedelta(seconds=path.stat().st_mtime)


def is_clutter(name: str) -> bool:
    """Tells whether a file is the operating system's, or a note beside the images."""
    return _is_the_systems(name) or Path(name).suffix.lower() in SIDECARS


def is_clutter_path(path: PurePath) -> bool:
    """Tells whether `walk` would leave out a file, given its path from the chosen folder."""
    return is_clutter(path.name) or any(_is_the_systems(each) or each.startswith(".") for each in path.parts[1:-1])


def _is_the_systems(name: str) -> bool:
    return name.startswith(("._", ".DS_Store")) or name.lower() in CLUTTER
