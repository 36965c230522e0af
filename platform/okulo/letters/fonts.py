"""The fonts that are installed with Okulo. No others are used, so that a letter is the same on every server."""

import unicodedata
from functools import cache
from pathlib import Path

import typst
from fontTools.ttLib import TTFont

from okulo.common.errors import OperatorError

# The build fills it: see scripts/copy-fonts.js.
FOLDER = Path(__file__).with_name("noto")
CHINESE = "Noto Sans SC"
KOREAN = "Noto Sans KR"


@cache
def installed() -> typst.Fonts:
    found = typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=[str(FOLDER)])
    if not found.families():
        raise OperatorError(f"The letters' fonts are missing from {FOLDER}. Install Okulo again.")
    return found


def families(language: str) -> list[str]:
    """Lists the families in the order in which they are tried. The last two draw Han characters differently."""
    han = [KOREAN, CHINESE] if language == "ko" else [CHINESE, KOREAN]
    return [*sorted(set(installed().families()) - set(han)), *han]


def unprintable(text: str) -> set[str]:
    """Gives the visible characters of a text that no font has."""
    unusual = {each for each in text if not each.isascii() and unicodedata.category(each) not in {"Cf", "Zs"}}
    return {
        each for each in unusual if ord(each) not in _characters() and "VARIATION" not in unicodedata.name(each, "")
    }


@cache
def _characters() -> set[int]:
    found: set[int] = set()
    for path in {font.path for font in installed().fonts()}:
        with TTFont(path, lazy=True) as font:
            # With names made up for its glyphs, it needn't read their outlines to find the real ones.
            font.setGlyphOrder([str(number) for number in range(font["maxp"].numGlyphs)])
            found.update(font.getBestCmap())
    return found
