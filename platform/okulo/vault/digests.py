"""Makes the keyed digests whose keys are replaced: those of the audit chain and of search.

Each such key is derived from a sealing key, and named by that key's id. The first, named "", is `digest.secret`.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.vault import keys
from okulo.vault.models import SealingKey, SearchUse

# Looking the key up for each of an import's digests would take longer than the import.
REMEMBERED_SECONDS = 0.05
BEING_REPLACED = translatable("The search key is being replaced. Keep this, and try again in a minute.")


@dataclass
class _Remembered:
    uses: dict[str, str]
    until: float


_remembered = _Remembered({}, 0)


def _search_uses() -> dict[str, str]:
    if time.monotonic() >= _remembered.until:
        asked_at = time.monotonic()
        in_use = SealingKey.objects.exclude(search_use="").order_by("number")
        _remembered.uses = dict(in_use.values_list("id", "search_use"))
        _remembered.until = asked_at + REMEMBERED_SECONDS
    return _remembered.uses


def search_keys() -> list[str]:
    """Names every search key that there has been, oldest first.

    While people are moved to a new one it refuses, since a search that missed someone would register them twice.
    """
    uses = _search_uses()
    if SearchUse.MOVING in uses.values():
        raise RefusedError(Refusal.unavailable, BEING_REPLACED)
    return ["", *uses]


def search_key() -> str:
    return search_keys()[-1]


def await_other_processes() -> None:
    """Returns once every process has heard of a change of search key that was committed before the call."""
    time.sleep(4 * REMEMBERED_SECONDS)


def under_each_key(purpose: str, content: bytes) -> Iterator[str]:
    """Yields a digest under the present search key, which is the one to store, then under each earlier one."""
    for key_id in reversed(["", *_search_uses()]):
        yield keys.keyed_digest(purpose, content, key_id)


def under_newest_key(purpose: str, content: bytes) -> str:
    return next(under_each_key(purpose, content))
