"""How many people must read a case, and when they agree. Pure."""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from okulo.campaigns.models import Protocol
from okulo.care.findings import EyeFinding
from okulo.care.rules import Reason, is_referable, reasons_in
from okulo.screening.models import AwaitedRead
from okulo.vault.keys import keyed_digest

Opinion = Mapping[str, EyeFinding]
ONE_IN = 10


def is_sampled(purpose: str, visit_id: UUID) -> bool:
    """Keyed, so that neither a reader nor the phone that chose the id can tell which cases are checked."""
    return int(keyed_digest(purpose, visit_id.bytes), 16) % ONE_IN == 0


def agree(opinions: Sequence[Opinion]) -> bool:
    """On all that could change what happens to the person."""
    views = [{eye: (each.gradable, reasons_in(each)) for eye, each in opinion.items()} for opinion in opinions]
    return all(view == views[0] for view in views)


def is_normal(opinion: Opinion) -> bool:
    return all(each.gradable == each.photographed and reasons_in(each) <= {Reason.NONE} for each in opinion.values())


def next_turn(
    protocol: str, opinions: Sequence[Opinion], *, sampled: bool, alarming_eyes: Collection[str], found_before: bool
) -> AwaitedRead | None:
    """None once the reads are enough and agree.

    The model finds `alarming_eyes` sight-threatening. With `found_before`, a reader found referable disease on an
    earlier view of this visit, and nobody has settled that.
    """
    first = opinions[0]
    cleared = {eye for eye, finding in first.items() if not is_referable(finding)}
    suspect = not cleared.isdisjoint(alarming_eyes) or (found_before and cleared == set(first))
    twice = suspect or (protocol == Protocol.DOUBLE and (sampled or not is_normal(first)))
    if len(opinions) < (3 if protocol == Protocol.TRIPLE else 2 if twice else 1):
        return AwaitedRead.FURTHER
    return None if agree(opinions) else AwaitedRead.ADJUDICATION
