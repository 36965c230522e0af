"""What a grading scheme is made of."""

from collections.abc import Mapping
from dataclasses import dataclass

from okulo.clinical import reasons
from okulo.clinical.findings import EyeFinding, Oedema, Scan, Stage
from okulo.clinical.reasons import Reason
from okulo.clinical.steps import Rule
from okulo.common.wording import translate

BY_SCAN: Mapping[str, Reason] = {
    Scan.NON_CENTRE: reasons.OEDEMA,
    Scan.CENTRE: reasons.CENTRE_OEDEMA,
    Scan.NEW_VESSELS: reasons.NEW_VESSELS,
    Scan.OTHER: reasons.OTHER_CONDITION,
    Scan.UNREADABLE: reasons.UNREADABLE_SCAN,
}


@dataclass(frozen=True)
class Level:
    """One answer that a reader can give about retinopathy, or about the macula."""

    # The nearest international stage or oedema. It is what is stored, so that the model and reports serve every scheme.
    stored_as: Stage | Oedema
    wording: str
    reason: Reason | None

    @property
    def label(self) -> str:
        return translate(self.wording)


@dataclass(frozen=True)
class Preset:
    """A published protocol for a scheme, from which a campaign starts."""

    name: str
    wording: str
    rules: Mapping[Reason, Rule]

    @property
    def label(self) -> str:
        return translate(self.wording)


@dataclass(frozen=True)
class Scheme:
    """A way of grading an eye. Its levels run from the mildest, and a level's place is its key in the viewer."""

    name: str
    wording: str
    retinopathy: tuple[Level, ...]
    macula: tuple[Level, ...]
    presets: tuple[Preset, ...]

    @property
    def label(self) -> str:
        return translate(self.wording)

    @property
    def reasons(self) -> list[Reason]:
        """The reasons that its levels give, gravest first."""
        levels = (*reversed(self.retinopathy), *reversed(self.macula))
        return [level.reason for level in levels if level.reason]

    def retinopathy_level(self, stage: int) -> Level:
        """Finds the level of a stage. One that falls between two of this scheme's takes the graver."""
        return next(level for level in self.retinopathy if int(level.stored_as) >= stage)

    def macula_level(self, oedema: str) -> Level:
        """Finds the level of an oedema. Any that this scheme doesn't tell apart takes its gravest."""
        wanted = oedema or Oedema.NONE
        return next((level for level in self.macula if level.stored_as == wanted), self.macula[-1])

    def reasons_in(self, eye: EyeFinding) -> set[Reason]:
        """Lists all that a reader found in an eye's pictures, apart from the quality of its photographs."""
        found = [
            None if eye.stage is None else self.retinopathy_level(eye.stage).reason,
            self.macula_level(eye.oedema).reason,
            BY_SCAN.get(eye.scan),
            reasons.OTHER_CONDITION if eye.others else None,
            reasons.TREATED_BEFORE if eye.laser else None,
        ]
        return {reason for reason in found if reason}

    def is_referable(self, eye: EyeFinding) -> bool:
        return any(reason.is_referable_disease for reason in self.reasons_in(eye))
