"""How a grade of photographs stands up to what the hospital then found in the same eyes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Self
from uuid import UUID

from okulo.clinical.findings import EyeFinding, Findings, Oedema, Scan, Stage
from okulo.clinical.labelled import Labelled
from okulo.common.wording import translatable

# After longer than this, a difference says more about the disease than about the grade.
LONGEST_GAP = timedelta(days=365)
# The side of a call that names none, as the model's on a whole visit doesn't.
EITHER_EYE = "unknown"


class Gravity(IntEnum):
    """What an eye's retinopathy or macular oedema calls for."""

    NOT_REFERABLE = 0
    REFERABLE = 1
    URGENT = 2


class Verdict(Labelled):
    """What the hospital's findings say of a grade."""

    MISSED = "missed", translatable("Disease missed")
    UNDERGRADED = "undergraded", translatable("Referred, but worse than graded")
    FALSE_REFERRAL = "false_referral", translatable("False referral")
    OTHER_CONDITION = "other_condition", translatable("Another condition found")
    CONFIRMED = "confirmed", translatable("Disease confirmed")
    CLEAR = "clear", translatable("Agreed: no referable retinopathy")


DISAGREEMENTS = (Verdict.MISSED, Verdict.UNDERGRADED, Verdict.FALSE_REFERRAL)
REFERRED = (Verdict.FALSE_REFERRAL, Verdict.OTHER_CONDITION, Verdict.UNDERGRADED, Verdict.CONFIRMED)
DISEASED = (Verdict.MISSED, Verdict.UNDERGRADED, Verdict.CONFIRMED)


@dataclass(frozen=True)
class Call:
    """What a reader, the model or a hospital said of a person. An eye that they couldn't judge is left out."""

    eyes: Mapping[str, Gravity]
    other_condition: bool = False

    @classmethod
    def of(cls, findings: Findings) -> Self:
        eyes = {side: gravity for side, eye in findings.items() if (gravity := gravity_of(eye)) is not None}
        return cls(eyes, any(eye.others or eye.scan in {Scan.NEW_VESSELS, Scan.OTHER} for eye in findings.values()))

    @property
    def diseased_eyes(self) -> set[str]:
        return {side for side, gravity in self.eyes.items() if gravity > Gravity.NOT_REFERABLE}


def gravity_of(eye: EyeFinding) -> Gravity | None:
    """Gives None for an eye that was not seen well enough to be called free of referable disease."""
    if eye.stage == Stage.PROLIFERATIVE or eye.oedema == Oedema.CENTRE or eye.scan == Scan.CENTRE:
        return Gravity.URGENT
    if (eye.stage or 0) >= Stage.MODERATE or eye.oedema == Oedema.NON_CENTRE or eye.scan == Scan.NON_CENTRE:
        return Gravity.REFERABLE
    return Gravity.NOT_REFERABLE if eye.gradable and eye.stage is not None else None


def judge(graded: Call, found: Call, own_eyes: Collection[str]) -> Verdict | None:
    """Sets a grade beside the hospital's findings. Gives None where they don't speak of the same eyes."""
    shared = graded.eyes.keys() & found.eyes.keys()
    is_worse = any(found.eyes[side] > graded.eyes[side] for side in shared)
    if found.diseased_eyes and graded.diseased_eyes:
        is_worse |= graded.eyes.get(EITHER_EYE) == Gravity.REFERABLE and Gravity.URGENT in found.eyes.values()
        return Verdict.UNDERGRADED if is_worse else Verdict.CONFIRMED
    if found.diseased_eyes:
        return Verdict.MISSED if is_worse else None
    if not (graded.diseased_eyes or graded.other_condition):
        return Verdict.CLEAR if shared else None
    if found.other_condition:
        return Verdict.OTHER_CONDITION
    names_its_eyes = EITHER_EYE not in graded.diseased_eyes and not graded.other_condition
    in_question = graded.diseased_eyes if names_its_eyes else set(own_eyes)
    return Verdict.FALSE_REFERRAL if in_question <= found.eyes.keys() else None


@dataclass(frozen=True)
class Photographed:
    """A visit that has been read."""

    id: UUID
    at: datetime
    referred: bool


@dataclass(frozen=True)
class Report:
    """A hospital's report."""

    id: UUID
    at: datetime
    has_grades: bool
    treated: bool


def pair_up(visits: Sequence[Photographed], reports: Sequence[Report]) -> dict[UUID, UUID]:
    """Gives, by visit, the report that its grades are held against.

    That is the first with grades in the year after it, unless the eyes were treated in between. Of several visits
    before one report, those from the referral onwards count, or else the last: disease may be newer than the others.
    """
    pairs: dict[UUID, UUID] = {}
    waiting = sorted(visits, key=lambda each: each.at)
    for report in sorted(reports, key=lambda each: each.at):
        if not (report.has_grades or report.treated):
            continue
        recent = [each for each in waiting if timedelta() <= report.at - each.at <= LONGEST_GAP]
        waiting = [each for each in waiting if each.at > report.at]
        first = next((place for place, each in enumerate(recent) if each.referred), -1)
        if report.has_grades:
            pairs |= {each.id: report.id for each in recent[first:]}
    return pairs
