"""What a reader can say about one eye."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from okulo.clinical.labelled import Labelled, LabelledNumber
from okulo.common.wording import translatable

SIDES = ("right", "left")


class Stage(LabelledNumber):
    """The five stages of the International Clinical Diabetic Retinopathy scale."""

    NONE = 0, translatable("None")
    MILD = 1, translatable("Mild")
    MODERATE = 2, translatable("Moderate")
    SEVERE = 3, translatable("Severe")
    PROLIFERATIVE = 4, translatable("Proliferative")


class Oedema(Labelled):
    """Macular oedema, as suspected from a photograph."""

    NONE = "none", translatable("None")
    NON_CENTRE = "non_centre", translatable("Away from centre")
    CENTRE = "centre", translatable("At the centre")


class Scan(Labelled):
    """What an OCT scan shows."""

    NORMAL = "normal", translatable("Nothing to refer")
    NON_CENTRE = "non_centre", translatable("Oedema away from centre")
    CENTRE = "centre", translatable("Oedema at the centre")
    NEW_VESSELS = "new_vessels", translatable("Neovascularisation")
    OTHER = "other", translatable("Another condition to refer")
    UNREADABLE = "unreadable", translatable("Unreadable")


class OtherFinding(Labelled):
    """Conditions other than retinopathy. Each of them refers."""

    GLAUCOMA = "glaucoma", translatable("Glaucoma")
    AMD = "amd", translatable("Macular degeneration")
    CATARACT = "cataract", translatable("Cataract")
    MYOPIA = "myopia", translatable("Pathological myopia")
    VESSEL_OCCLUSION = "occlusion", translatable("Vessel occlusion")
    OTHER = "other", translatable("Other")


class Lesion(Labelled):
    """The signs that a reader can tick."""

    MICROANEURYSM = "microaneurysm", translatable("Microaneurysms")
    HAEMORRHAGE = "haemorrhage", translatable("Haemorrhages")
    HARD_EXUDATE = "hard_exudate", translatable("Hard exudates")
    SOFT_EXUDATE = "soft_exudate", translatable("Soft exudates")
    FOUR_QUADRANTS = "four_quadrants", translatable("Over 20 haemorrhages in each quadrant")
    BEADING = "beading", translatable("Venous beading in two quadrants")
    IRMA = "irma", translatable("Prominent IRMA")
    NEW_VESSELS = "new_vessels", translatable("New vessels")
    VITREOUS = "vitreous", translatable("Vitreous or pre-retinal haemorrhage")


STAGE_IMPLIED = {
    Lesion.MICROANEURYSM: Stage.MILD,
    **dict.fromkeys((Lesion.HAEMORRHAGE, Lesion.HARD_EXUDATE, Lesion.SOFT_EXUDATE), Stage.MODERATE),
    **dict.fromkeys((Lesion.FOUR_QUADRANTS, Lesion.BEADING, Lesion.IRMA), Stage.SEVERE),
    **dict.fromkeys((Lesion.NEW_VESSELS, Lesion.VITREOUS), Stage.PROLIFERATIVE),
}


@dataclass(frozen=True)
class EyeFinding:
    """One reader's grade of one eye. An ungradable eye may still have a stage: disease seen on a poor image counts."""

    gradable: bool
    stage: int | None
    oedema: str = ""
    scan: str = ""
    others: Sequence[str] = ()
    lesions: Sequence[str] = ()
    laser: bool = False
    # False for an eye that has only a scan.
    photographed: bool = True

    @property
    def is_unclear(self) -> bool:
        """Whether the eye was photographed, and its photographs can't show that it is well."""
        return self.photographed and (not self.gradable or self.stage is None)


# One reading of a visit, by side. A photograph whose side nobody knows is under "unknown".
Findings = Mapping[str, EyeFinding]
