"""Marks and translates sentences in code that can't import Django."""

from collections.abc import Callable

LANGUAGES = (("en", "English"), ("fr", "Français"), ("ar", "العربية"))


_translator: list[Callable[[str], str]] = [str]


def translatable(text: str) -> str:
    """Marks a sentence for the catalogues, and leaves it in English."""
    return text


def translate(text: str) -> str:
    """Puts a marked sentence into the user's language. Without Django, that is English."""
    return _translator[0](text)


def translate_with(translator: Callable[[str], str]) -> None:
    _translator[0] = translator
