"""Enumerations whose members have a stored value, and a label in the user's language."""

from enum import IntEnum, StrEnum
from typing import Self

from okulo.common.wording import translate


class Labelled(StrEnum):
    """Each member is written as `NAME = "value", translatable("Label")`."""

    wording: str

    def __new__(cls, value: str, wording: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.wording = wording
        return member

    @property
    def label(self) -> str:
        return translate(self.wording)

    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        """Gives the pairs that a Django field takes. Pass the method itself, so that each request translates them."""
        return [(member.value, member.label) for member in cls]


class LabelledNumber(IntEnum):
    """The same, for values that are numbers."""

    wording: str

    def __new__(cls, value: int, wording: str = "") -> Self:
        member = int.__new__(cls, value)
        member._value_ = value
        member.wording = wording
        return member

    @property
    def label(self) -> str:
        return translate(self.wording)

    @classmethod
    def choices(cls) -> list[tuple[int, str]]:
        return [(member.value, member.label) for member in cls]
