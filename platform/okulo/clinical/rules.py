"""What one reading of one visit calls for. The most pressing reason in either eye decides."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from okulo.clinical import reasons
from okulo.clinical.context import Context, Symptoms
from okulo.clinical.findings import SIDES, Findings
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.reasons import Concern, Reason

# The English programme photographs again at 28 weeks, and at 16 to 20 weeks if there is any retinopathy.
LATE_PREGNANCY_WEEK = 28
MID_PREGNANCY_WEEKS = range(16, 21)
# What a second attempt may settle. If it doesn't, the person is referred.
NEED_A_RETAKE = frozenset({reasons.UNGRADABLE, reasons.UNREADABLE_SCAN})


@dataclass(frozen=True)
class Circumstances:
    """All that bears on a visit's decision, other than what the reader saw."""

    taken_on: date
    context: Context = field(default_factory=Context)
    # Eyes that the person doesn't have, and eyes whose retina the field worker could not see.
    absent_eyes: Collection[str] = ()
    unseen_eyes: Collection[str] = ()
    # These three come from the rest of the person's record.
    is_retake: bool = False
    treated_before: bool = False
    explained_sight: Mapping[str, str] = field(default_factory=dict)


def decide(eyes: Findings, circumstances: Circumstances, protocol: Protocol) -> Decision:
    """Gives the step that a reader's grades of a visit call for."""
    found = {reason for eye in eyes.values() for reason in protocol.scheme.reasons_in(eye)}
    has_disease = any(each.concern == Concern.EARLY_DISEASE or each.is_referable_disease for each in found)
    found |= _gaps(eyes, circumstances)
    found |= reasons_in_context(circumstances)
    # Beside a diseased eye, one that was not photographed counts as ungradable.
    is_unclear = not NEED_A_RETAKE.isdisjoint(found) or (has_disease and reasons.INCOMPLETE in found)
    if is_unclear and circumstances.is_retake:
        found.add(reasons.STILL_UNCLEAR)

    day = circumstances.taken_on
    decision = most_pressing(protocol.apply(reason, day) for reason in found)
    if is_unclear and decision.kind.is_referral:
        # The retake is skipped, and an eye that can't be seen may be severe.
        decision = _no_later_than(decision, protocol.apply(reasons.STILL_UNCLEAR, day))
    if circumstances.context.is_pregnant_with_earlier_diabetes:
        decision = _in_pregnancy(decision, circumstances, protocol, has_disease=has_disease)
    return decision


def reasons_in_context(circumstances: Circumstances) -> set[Reason]:
    """Lists the reasons to see a doctor that no photograph shows."""
    context = circumstances.context
    applies = {
        reasons.SUDDEN_LOSS: context.symptoms == Symptoms.SUDDEN_LOSS,
        reasons.SYMPTOMS: context.symptoms == Symptoms.NEW,
        reasons.POOR_SIGHT: context.has_poor_sight(circumstances.explained_sight),
        reasons.TREATED_BEFORE: context.treated_before or circumstances.treated_before,
    }
    return {reason for reason, holds in applies.items() if holds}


def model_may_clear(eyes: Findings, circumstances: Circumstances) -> bool:
    """Says whether nothing but the photographs bears on a visit, so that the model alone could call it routine."""
    is_pregnant = circumstances.context.pregnant or circumstances.context.pregnancy_weeks
    return not (is_pregnant or _gaps(eyes, circumstances) or reasons_in_context(circumstances))


def most_pressing(decisions: Iterable[Decision]) -> Decision:
    """Picks the gravest kind of step. A referral is due by the soonest date of any, and names the gravest reason."""
    ordered = sorted(decisions, key=lambda each: each.rank)
    if not ordered[0].kind.is_referral:
        return ordered[0]
    referrals = [each for each in ordered if each.kind.is_referral]
    gravest = min(referrals, key=lambda each: (each.kind.rank, -each.reason.concern))
    return replace(gravest, due_on=min(each.due_on for each in referrals))


def _gaps(eyes: Findings, circumstances: Circumstances) -> set[Reason]:
    """Lists what the photographs leave unknown. A scan is no substitute for a photograph."""
    photographed = {side for side, eye in eyes.items() if eye.photographed}
    missing = set(SIDES) - photographed - set(circumstances.absent_eyes)
    gaps = set()
    if missing.intersection(circumstances.unseen_eyes) or any(eye.is_unclear for eye in eyes.values()):
        gaps.add(reasons.UNGRADABLE)
    if missing.difference(circumstances.unseen_eyes):
        gaps.add(reasons.INCOMPLETE)
    return gaps


def _in_pregnancy(
    decision: Decision, circumstances: Circumstances, protocol: Protocol, *, has_disease: bool
) -> Decision:
    day = circumstances.taken_on
    if decision.kind.is_referral:
        return _no_later_than(decision, protocol.apply(reasons.PREGNANT_AND_REFERRED, day))
    again = protocol.apply(reasons.PREGNANCY, day)
    weeks = circumstances.context.pregnancy_weeks
    if weeks is not None:
        if weeks >= LATE_PREGNANCY_WEEK:
            return decision
        needs_mid_check = has_disease and weeks < MID_PREGNANCY_WEEKS.start
        target = MID_PREGNANCY_WEEKS[len(MID_PREGNANCY_WEEKS) // 2] if needs_mid_check else LATE_PREGNANCY_WEEK
        again = replace(again, due_on=day + timedelta(weeks=target - weeks))
    return most_pressing([decision, again])


def _no_later_than(decision: Decision, limit: Decision) -> Decision:
    return replace(decision, due_on=min(decision.due_on, limit.due_on))
