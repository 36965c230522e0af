"""What a reader can say about one eye."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _


class Stage(models.IntegerChoices):
    NONE = 0, _("None")
    MILD = 1, _("Mild")
    MODERATE = 2, _("Moderate")
    SEVERE = 3, _("Severe")
    PROLIFERATIVE = 4, _("Proliferative")


class Oedema(models.TextChoices):
    NONE = "none", _("None")
    NON_CENTRE = "non_centre", _("Away from centre")
    CENTRE = "centre", _("At the centre")


class Scan(models.TextChoices):
    NORMAL = "normal", _("Nothing to refer")
    NON_CENTRE = "non_centre", _("Oedema away from centre")
    CENTRE = "centre", _("Oedema at the centre")
    NEW_VESSELS = "new_vessels", _("Neovascularisation")
    OTHER = "other", _("Another condition to refer")
    UNREADABLE = "unreadable", _("Unreadable")


class OtherFinding(models.TextChoices):
    """Each of these refers."""

    GLAUCOMA = "glaucoma", _("Glaucoma")
    AMD = "amd", _("Macular degeneration")
    CATARACT = "cataract", _("Cataract")
    MYOPIA = "myopia", _("Pathological myopia")
    VESSEL_OCCLUSION = "occlusion", _("Vessel occlusion")
    OTHER = "other", _("Other")


class Lesion(models.TextChoices):
    MICROANEURYSM = "microaneurysm", _("Microaneurysms")
    HAEMORRHAGE = "haemorrhage", _("Haemorrhages")
    HARD_EXUDATE = "hard_exudate", _("Hard exudates")
    SOFT_EXUDATE = "soft_exudate", _("Soft exudates")
    FOUR_QUADRANTS = "four_quadrants", _("Over 20 haemorrhages in each quadrant")
    BEADING = "beading", _("Venous beading in two quadrants")
    IRMA = "irma", _("Prominent IRMA")
    NEW_VESSELS = "new_vessels", _("New vessels")
    VITREOUS = "vitreous", _("Vitreous or pre-retinal haemorrhage")


STAGE_IMPLIED = {
    Lesion.MICROANEURYSM: Stage.MILD,
    **dict.fromkeys((Lesion.HAEMORRHAGE, Lesion.HARD_EXUDATE, Lesion.SOFT_EXUDATE), Stage.MODERATE),
    **dict.fromkeys((Lesion.FOUR_QUADRANTS, Lesion.BEADING, Lesion.IRMA), Stage.SEVERE),
    **dict.fromkeys((Lesion.NEW_VESSELS, Lesion.VITREOUS), Stage.PROLIFERATIVE),
}


@dataclass(frozen=True)
class EyeFinding:
    """An ungradable eye may still have a stage: disease seen on a poor image counts."""

    gradable: bool
    stage: int | None
    oedema: str = ""
    scan: str = ""
    others: Sequence[str] = ()
    lesions: Sequence[str] = ()
    laser: bool = False
    # False for an eye that has only a scan.
    photographed: bool = True
