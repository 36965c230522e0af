"""The fonts that are installed with Okulo. No others are used, so that a letter is the same on every server."""

import unicodedata
from functools import cache
from importlib.resources import files

import typst
from fontTools.ttLib import TTFont

PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")
# A Han character is drawn differently in each of these languages.
HAN_STYLES = {"ja": "JP", "ko": "KR", "zh-hant": "TC", "zh-tw": "TC", "zh-hk": "HK"}


@cache
def installed() -> typst.Fonts:
    folders = [str(files(package)) for package in PACKAGES]
    return typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=folders)


def families() -> list[str]:
    """Lists the families in the order in which they are tried, without those for Han characters."""
    return sorted(name for name in installed().families() if name.startswith("Noto Sans") and "CJK" not in name)


def han_family(language: str) -> str:
    return f"Noto Sans CJK {HAN_STYLES.get(language, 'SC')}"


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
        with TTFont(path, fontNumber=0, lazy=True) as font:
            # With names made up for its glyphs, it needn't read their outlines to find the real ones.
            font.setGlyphOrder([str(number) for number in range(font["maxp"].numGlyphs)])
            found.update(font.getBestCmap())
    return found
