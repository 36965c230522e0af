"""Shows a long command's progress."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

LINE_EVERY = 50_000


def counted[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yields the items, while showing a bar in a terminal, or a line now and then in a log."""
    console = Console(stderr=True, log_path=False)
    columns = (TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        for number, item in enumerate(progress.track(items, total), 1):
            if not console.is_terminal and number % LINE_EVERY == 0:
                console.log(f"{description}: {number:,}")
            yield item
