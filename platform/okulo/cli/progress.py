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


def advancing(shares: Iterable[float], description: str) -> None:
    """Runs work that yields the share of it that is done, while showing a bar in a terminal."""
    console = Console(stderr=True)
    columns = (TextColumn(description), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=1)
        for share in shares:
            progress.update(task, completed=share)
