"""What a hospital found in each eye, and what it did about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from okulo.clinical.findings import EyeFinding
from okulo.clinical.labelled import Labelled
from okulo.common.wording import translatable


class Treatment(Labelled):
    """What was done to an eye."""

    PANRETINAL_LASER = "panretinal_laser", translatable("Panretinal laser")
    MACULAR_LASER = "macular_laser", translatable("Macular laser")
    ANTI_VEGF = "anti_vegf", translatable("Anti-VEGF injection")
    STEROID = "steroid", translatable("Steroid injection or implant")
    VITRECTOMY = "vitrectomy", translatable("Vitrectomy")
    CATARACT_SURGERY = "cataract_surgery", translatable("Cataract surgery")
    OTHER = "other", translatable("Other")


@dataclass(frozen=True)
class ExaminedEye:
    """A hospital's account of one eye. Its finding has no stage where the retina was not graded."""

    finding: EyeFinding
    # One of `context.ACUITIES`, or empty.
    acuity: str = ""
    treatments: Sequence[str] = ()


# One hospital report, by side. An eye of which it says nothing is left out.
Examination = Mapping[str, ExaminedEye]
