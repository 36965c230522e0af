"""Lays out an A4 letter that reads from the left or from the right. All text is set as plain text."""

import io
import logging
import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from django.utils import translation
from fpdf import FPDF, Align, XPos, YPos
from PIL import Image

# DejaVu Sans covers Latin, Greek, Cyrillic and Arabic, and comes with matplotlib.
FONTS = Path(find_spec("matplotlib").origin).parent / "mpl-data" / "fonts" / "ttf"  # type: ignore[union-attr, arg-type]
INK = (20, 38, 44)
MUTED = (86, 107, 115)
ACCENT = (11, 110, 117)
ARABIC = re.compile("[\u0621-\u06ff]")
GROUPED_DIGITS = re.compile(r"\+?\d+(?:[ -]\d+)+")
LABEL_WIDTH = 52
# The least along an image's longer side: 270 dots an inch, two images to a row.
PRINTED_PIXELS = 880

# It warns of each letter that a font lacks, and those letters would spell a name in the log.
logging.getLogger("fpdf").setLevel(logging.ERROR)


class Page(FPDF):
    """Builds a letter as a PDF, from the top down, in the direction of the active language."""

    def __init__(self, title: str, sender: str, footnote: str) -> None:
        super().__init__(format="A4")
        self.footnote = footnote
        self.right_to_left = translation.get_language_bidi()
        self.edge = Align.R if self.right_to_left else Align.L
        self.add_font("sans", "", FONTS / "DejaVuSans.ttf")
        self.add_font("sans", "B", FONTS / "DejaVuSans-Bold.ttf")
        self.set_lang(translation.get_language() or "en")
        self.set_title(title)
        self.set_margins(22, 20)
        self.set_auto_page_break(auto=True, margin=24)
        self.add_page()
        self.paragraph(sender, size=10, colour=MUTED)
        self.paragraph(title, size=18, style="B", colour=ACCENT)

    def footer(self) -> None:
        self.set_y(-18)
        self.paragraph(self.footnote, size=8, colour=MUTED)

    def paragraph(self, text: object, *, size: float = 11, style: str = "", colour: Sequence[int] = INK) -> None:
        self._write(text, self.epw, size, style, colour)
        self.ln(3)

    def facts(self, rows: Iterable[tuple[object, object]]) -> None:
        """Sets labels beside their values, and leaves out any whose value is empty."""
        rest = self.epw - LABEL_WIDTH
        label_left = self.l_margin + rest if self.right_to_left else self.l_margin
        value_left = self.l_margin if self.right_to_left else self.l_margin + LABEL_WIDTH
        for label, value in rows:
            if value:
                if self.will_page_break(12):
                    self.add_page()
                top = self.get_y()
                self.set_x(label_left)
                self._write(label, LABEL_WIDTH, 10, "", MUTED)
                bottom = self.get_y()
                page = self.page
                self.set_xy(value_left, top)
                self._write(value, rest, 10, "", INK)
                self.set_y(max(bottom, self.get_y()) if page == self.page else self.get_y())
        self.ln(4)

    def pictures(self, captioned: Sequence[tuple[str, bytes]]) -> None:
        """Sets captioned JPEGs two to a row."""
        width = (self.epw - 4) / 2
        for start in range(0, len(captioned), 2):
            if self.will_page_break(width + 8):
                self.add_page()
            top = self.get_y()
            for column, (caption, jpeg) in enumerate(captioned[start : start + 2]):
                left = self.l_margin + column * (width + 4)
                self.set_xy(left, top)
                self._write(caption, width, 10, "B", INK)
                self.image(_smaller(jpeg), left, top + 6, width, width, keep_aspect_ratio=True, alt_text=caption)
            self.set_y(top + width + 9)

    def _write(self, text: object, width: float, size: float, style: str, colour: Sequence[int]) -> None:
        self.set_font("sans", style, size)
        from_right = self.right_to_left and bool(ARABIC.search(str(text)))
        # Read from the right, a phone number's groups of digits would come out in reverse order.
        text = GROUPED_DIGITS.sub("\u202a\\g<0>\u202c", str(text)) if from_right else text
        self.set_text_shaping(use_shaping_engine=True, direction="rtl" if from_right else "ltr")
        self.set_text_color(*colour)
        self.multi_cell(width, size * 0.56, str(text), align=self.edge, new_x=XPos.LMARGIN, new_y=YPos.NEXT)


def _smaller(jpeg: bytes) -> io.BytesIO:
    """Shrinks a JPEG for print, and only by halves, which the decoder does at no cost."""
    image = Image.open(io.BytesIO(jpeg))
    buffer = io.BytesIO()
    spare = max(image.size) // PRINTED_PIXELS
    if spare < 2:
        return io.BytesIO(jpeg)
    image.draft(None, (max(1, image.width // spare), max(1, image.height // spare)))
    image.save(buffer, "JPEG", quality=90)
    return buffer
