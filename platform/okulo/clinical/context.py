"""What is recorded about a person at a visit, apart from the pictures."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from okulo.clinical.findings import SIDES
from okulo.clinical.labelled import Labelled
from okulo.common.wording import translatable

# From the best: Snellen fractions in metres, then counting fingers, hand movements, light perception and none.
ACUITIES = ("6/6", "6/9", "6/12", "6/18", "6/24", "6/36", "6/60", "3/60", "CF", "HM", "PL", "NPL")
WORST_ACCEPTABLE_ACUITY = "6/12"


class Diabetes(Labelled):
    TYPE_1 = "type_1", translatable("Type 1")
    TYPE_2 = "type_2", translatable("Type 2")
    GESTATIONAL = "gestational", translatable("Gestational")
    OTHER = "other", translatable("Other")


class Symptoms(Labelled):
    NONE = "none", translatable("None")
    NEW = "new", translatable("New trouble with sight")
    SUDDEN_LOSS = "sudden_loss", translatable("Sudden loss of sight")


@dataclass(frozen=True)
class Context:
    """A visit's clinical context. Anything may be unknown."""

    diabetes: str | None = None
    pregnant: bool | None = None
    pregnancy_weeks: int | None = None
    symptoms: str | None = None
    treated_before: bool | None = None
    # By eye: the better of plain and pinhole acuity.
    acuities: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], absent_eyes: Collection[str] = ()) -> Self:
        """Reads a visit's context as the API took it. An eye that the person doesn't have has no acuity."""
        acuities = {}
        for eye in SIDES:
            measured = [stored[name] for name in (f"acuity_{eye}", f"pinhole_{eye}") if stored.get(name)]
            if measured and eye not in absent_eyes:
                acuities[eye] = min(measured, key=ACUITIES.index)
        plain = {each.name: stored.get(each.name) for each in fields(cls) if each.name != "acuities"}
        return cls(acuities=acuities, **plain)

    @property
    def is_pregnant_with_earlier_diabetes(self) -> bool:
        """Diabetes of an unknown type is taken to be from before, which is the safer guess."""
        return bool(self.pregnant or self.pregnancy_weeks) and self.diabetes != Diabetes.GESTATIONAL

    def has_poor_sight(self, explained: Mapping[str, str] | None = None) -> bool:
        """Says whether an eye sees worse than 6/12, and worse than a doctor has explained for that eye."""
        for eye, acuity in self.acuities.items():
            allowed = (WORST_ACCEPTABLE_ACUITY, (explained or {}).get(eye, WORST_ACCEPTABLE_ACUITY))
            if ACUITIES.index(acuity) > max(map(ACUITIES.index, allowed)):
                return True
        return False
