"""Which cases are picked for a check."""

from uuid import UUID

from okulo.vault.keys import keyed_digest

ONE_IN = 10


def is_sampled(purpose: str, visit_id: UUID) -> bool:
    """Picks one visit in ten. It is keyed, so that neither a reader nor the phone that chose the id can tell which."""
    return int(keyed_digest(purpose, visit_id.bytes), 16) % ONE_IN == 0
