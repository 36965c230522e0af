"""Lets a station's threads, and its page, sleep until something has changed."""

from threading import Condition, Event


class Changes:
    """Counts changes. A thread notes the count, does its work, and then waits for the count to move on."""

    def __init__(self) -> None:
        self.count = 0
        self._closed = Event()
        self._condition = Condition()

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def announce(self) -> None:
        with self._condition:
            self.count += 1
            self._condition.notify_all()

    def wait(self, seen: int, seconds: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self.count != seen or self.is_closed, seconds)

    def rest(self, seconds: float) -> None:
        """Sleeps through any changes, but not past the station's closing."""
        self._closed.wait(seconds)

    def close(self) -> None:
        self._closed.set()
        self.announce()
