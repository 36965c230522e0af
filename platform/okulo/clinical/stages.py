"""The five stages of the International Clinical Diabetic Retinopathy scale, always in order of severity."""

import re
from functools import lru_cache

STAGE_NAMES = ("none", "mild", "moderate", "severe", "proliferative")
REFERABLE = 2
SIGHT_THREATENING = 3

_SPELLINGS = {name: stage for stage, name in enumerate(STAGE_NAMES)} | {
    **dict.fromkeys(("no", "nodr", "normal", "healthy"), 0),
    **dict.fromkeys(("pdr", "proliferate"), 4),
    **{str(stage): stage for stage in range(len(STAGE_NAMES))},
}
_FILLER = re.compile(r"\b(non ?proliferative|npdr|dr|diabetic|retinopathy|apparent|stage|grade|level|icdr)\b")


@lru_cache(maxsize=256)
def parse_stage(text: str) -> int:
    """By number, by name, or by both if they agree: `2`, `2.0`, `Moderate NPDR`, `No_DR`, `4 - PDR`."""
    plain = re.sub(r"(?<=\d)[.,]0+$", "", text.strip().lower())
    words = _FILLER.sub(" ", re.sub(r"(?<=.)[-_:()]", " ", plain)).split()
    stages = {_SPELLINGS.get(word) for word in words}
    if len(stages) != 1 or (stage := stages.pop()) is None:
        raise ValueError(f"is not a stage; use 0 to 4, or {', '.join(STAGE_NAMES)}")
    return stage
