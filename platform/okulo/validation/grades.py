"""Reads a grade as people write it in a cell or in a folder's name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from okulo.clinical.schemes.english import ENGLISH
from okulo.clinical.stages import REFERABLE, SIGHT_THREATENING, STAGE_NAMES, parse_stage
from okulo.people.names import plain_words


def _spellings(*texts: str) -> frozenset[str]:
    return frozenset("".join(plain_words(text)) for text in texts)


UNGRADABLE = _spellings(
    *("u", "ug", "ungradable", "ungradeable", "not gradable", "unreadable", "unassessable", "inadequate", "ru", "rumu"),
    *("non interprétable", "ininterprétable", "illisible", "غير قابل للتقييم"),
)
YES = _spellings("1", "yes", "y", "true", "x", "present", "positive", "oui", "vrai", "نعم")
NO = _spellings("0", "no", "n", "false", "none", "absent", "negative", "non", "faux", "لا")
REFER = _spellings("refer", "referable", "rdr", "à référer")
DO_NOT_REFER = _spellings("not referable", "non referable", "no refer", "nrdr", "routine")
OEDEMA = YES | _spellings("2", "m1", "csme", "dme", "centre", "center", "non centre", "non center")
NO_OEDEMA = NO | _spellings("m0", "no dme")
# Anything from mild to severe.
NON_PROLIFERATIVE = _spellings("npdr", "non proliferative", "non proliferative DR", "RDNP", "non proliférante")
FRENCH_STAGES = (
    _spellings("aucune", "absente", "pas de RD", "pas de rétinopathie"),
    _spellings("minime", "légère", "RDNP minime", "RDNP légère"),
    _spellings("modérée", "RDNP modérée"),
    _spellings("sévère", "RDNP sévère"),
    _spellings("proliférante", "proliférative", "RDP"),
)
# As in "R2", "R1 M1" and "R3A M0 P1".
ENGLISH_GRADE = re.compile(r"r([0-3])[as]?(?:m([01]))?(?:p[01]?)?")


@dataclass(frozen=True)
class Grade:
    """What readers said of a photograph, an eye or a person. With `referable` None, they could not grade it."""

    referable: bool | None
    stage: int | None = None
    oedema: bool = False

    @classmethod
    def of_stage(cls, stage: int) -> Self:
        return cls(stage >= REFERABLE, stage)

    @classmethod
    def of_eye(cls, photographs: Iterable[Grade]) -> Self:
        """Combines the grades of one eye's photographs. Any that could be graded makes up for the rest."""
        graded = [each for each in photographs if each.referable is not None]
        return cls(
            referable=max((bool(each.referable) for each in graded), default=None),
            stage=max((each.stage for each in graded if each.stage is not None), default=None),
            oedema=any(each.oedema for each in graded),
        )

    @classmethod
    def of_person(cls, eyes: Iterable[Grade]) -> Self:
        """Combines the grades of a person's eyes. One healthy eye says nothing of an ungradable fellow."""
        eyes = list(eyes)
        worst = cls.of_eye(eyes)
        return worst if worst.referable or all(each.referable is not None for each in eyes) else cls(None)

    @property
    def is_sight_threatening(self) -> bool:
        return self.oedema or (self.stage or 0) >= SIGHT_THREATENING

    def with_oedema(self) -> Grade:
        return Grade(referable=True, stage=self.stage, oedema=True)

    def __str__(self) -> str:
        if self.stage is None:
            return {None: "ungradable", True: "referable", False: "not referable"}[self.referable]
        return STAGE_NAMES[self.stage] + (" with oedema" if self.oedema else "")


def _plain(text: str) -> str:
    # A spreadsheet writes 1 as 1.0, and the sign of -1 is part of its meaning.
    return re.sub(r"^-", "minus", re.sub(r"(?<=\d)[.,]0+$", "", text.strip()))


@lru_cache(maxsize=256)
def _key(text: str) -> str:
    return "".join(plain_words(_plain(text)))


def parse_grade(text: str) -> Grade:
    """Reads a stage by number or name, an English R and M grade, or a word for ungradable. It may raise ValueError."""
    key = _key(text)
    if key in UNGRADABLE:
        return Grade(None)
    if key in REFER | DO_NOT_REFER:
        return Grade(key in REFER)
    if english := ENGLISH_GRADE.fullmatch(key):
        grade = Grade.of_stage(int(ENGLISH.retinopathy[int(english[1])].stored_as))
        return grade.with_oedema() if english[2] == "1" else grade
    # A digit of any script.
    text = key if len(key) == 1 and len(text.strip()) == 1 else text
    in_french = (stage for stage, spellings in enumerate(FRENCH_STAGES) if key in spellings)
    stage = next(in_french, None)
    return Grade.of_stage(parse_stage(text) if stage is None else stage)


def is_non_proliferative(text: str) -> bool:
    return _key(text) in NON_PROLIFERATIVE


def parse_referable(text: str) -> Grade:
    """Reads a cell that says only whether to refer. It may raise ValueError."""
    key = _key(text)
    return Grade(None) if key in UNGRADABLE else Grade(_choose(key, YES | REFER, NO | DO_NOT_REFER))


def parse_oedema(text: str) -> bool:
    """Reads a cell that says whether there is maculopathy. It may raise ValueError."""
    return _choose(_key(text), OEDEMA, NO_OEDEMA | UNGRADABLE | {"", "na", "mu"})


def parse_gradable(text: str) -> bool:
    """Reads a cell that says whether the photographs could be graded. It may raise ValueError."""
    return _choose(_key(text), YES | {"", "gradable"}, NO | UNGRADABLE)


def _choose(key: str, yes: frozenset[str], no: frozenset[str]) -> bool:
    if key not in yes | no:
        raise ValueError("is neither yes nor no")
    return key in yes
