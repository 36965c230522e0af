"""What all the reads of one visit add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from okulo.clinical import reasons
from okulo.clinical.findings import SIDES, Scan
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.record import Read, Screening
from okulo.clinical.rules import Circumstances, decide, most_pressing, reasons_in_context
from okulo.clinical.steps import Kind


@dataclass(frozen=True)
class Conclusion:
    """What a visit calls for as things stand, and what it leaves for the next visit to know."""

    # None while it awaits its grade, unless something in it can't wait.
    decision: Decision | None
    # When each read was made and the kind of step that it gave, including reads that no longer stand.
    history: Sequence[tuple[datetime, Kind]]
    asked_for_retake: bool
    shows_treatment: bool


def conclude(screening: Screening, circumstances: Circumstances, protocol: Protocol) -> Conclusion:
    """Combines a visit's reads. `circumstances` has what the rest of the record knows, and `protocol` is today's."""
    decided: list[tuple[Read, Decision]] = []
    is_retake = circumstances.is_retake
    asked_for_retake = is_retake
    for revision in sorted({read.revision for read in screening.reads}):
        as_read = replace(circumstances, is_retake=is_retake)
        reads = [read for read in screening.reads if read.revision == revision]
        of_revision = [(read, decide(read.eyes, as_read, read.protocol)) for read in reads]
        decided += of_revision
        for read, decision in of_revision:
            if read.is_final:
                asked_for_retake = _asks_for_retake(decision)
                # Reading the same pictures again, as after a side is corrected, is no retake.
                if _was_taken_again(screening, read):
                    is_retake = asked_for_retake

    history = [(read.at, decision.kind) for read, decision in decided]
    standing = [(read, decision) for read, decision in decided if not read.is_amended]
    finals = [(read, decision) for read, decision in standing if read.is_final]
    counted = [decision for read, decision in standing if _still_refers(read, decision, finals)]
    if finals and not screening.awaits_reader:
        counted.append(finals[-1][1])
    if reasons.SUDDEN_LOSS in reasons_in_context(circumstances):
        counted.append(protocol.apply(reasons.SUDDEN_LOSS, circumstances.taken_on))
        history.append((screening.at, counted[-1].kind))
    shows_treatment = bool(finals) and any(eye.laser for eye in finals[-1][0].eyes.values())
    return Conclusion(most_pressing(counted) if counted else None, history, asked_for_retake, shows_treatment)


def _was_taken_again(screening: Screening, read: Read) -> bool:
    """Says whether a picture came after a read. Where an eye was unclear, one of the other eye doesn't count."""
    unclear = {side for side, eye in read.eyes.items() if eye.is_unclear or eye.scan == Scan.UNREADABLE}
    unclear.update(screening.circumstances.unseen_eyes)
    beside_the_point = set(SIDES) - unclear if unclear and unclear <= set(SIDES) else set()
    return any(at > read.at for side, at in screening.last_pictures_at.items() if side not in beside_the_point)


def _asks_for_retake(decision: Decision) -> bool:
    """A visit that merely lacked an eye doesn't use up the one retake that an ungradable eye gets."""
    return decision.reason in {reasons.UNGRADABLE, reasons.UNREADABLE_SCAN, reasons.STILL_UNCLEAR}


def _still_refers(read: Read, decision: Decision, finals: Sequence[tuple[Read, Decision]]) -> bool:
    """Says whether a read's referral stands, though the case is unfinished or has had other reads.

    Only an ophthalmologist's final grade of the same images lowers a referral for disease. Once the visit has gained
    a picture, that must be a ruling, since a plain read doesn't know what the earlier one found.
    """
    if not decision.kind.is_referral:
        return False
    later = [final for final, _decision in finals if final.revision >= read.revision and final is not read]
    if not decision.is_for_disease:
        return not later and (read.is_final or decision.reason == reasons.TREATED_BEFORE)
    return not any(final.by_doctor and (final.revision == read.revision or final.is_ruling) for final in later)
