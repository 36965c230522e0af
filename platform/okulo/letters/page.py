"""Describes letters, and has Typst set them. All text reaches Typst as data, so none is ever read as markup."""

import base64
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import segno
import typst
from PIL import Image
from pypdf import PdfWriter

from okulo.letters import fonts

# A letter as `letter.typ` reads it. Printed ones are stored so, and must go on opening.
type Document = dict[str, Any]

TEMPLATE = Path(__file__).with_name("letter.typ")
GROUPED_DIGITS = re.compile(r"\+?\d+(?:[ -]\d+)+")
FROM_LEFT = "\u202a{}\u202c"
FROM_RIGHT = "\u202b{}\u202c"
# The least along an image's longer side: 270 dots an inch, two images to a row.
PRINTED_PIXELS = 880
# Typst needs about 1 MB for each letter that it sets together, and remembers its last ten runs.
SET_TOGETHER = 5


class Letter:
    """Collects one letter's parts, from the top down. The heading and the footnote stand on each of its pages."""

    def __init__(
        self, *, sender: str, heading: Sequence[str], footnote: str, language: str, from_right: bool, of_boxes: str
    ) -> None:
        self.from_right = from_right
        self.of_boxes = of_boxes
        self.parts: list[dict[str, Any]] = []
        self.document: Document = {"language": language, "from_right": from_right, "parts": self.parts, "warning": ""}
        self.document["sender"] = self._plain(sender)
        self.document["heading"] = [self._plain(each) for each in heading]
        self.document["footnote"] = self._plain(footnote)

    def use_large_print(self) -> None:
        """Sets the letter for someone whose sight may be poor."""
        self.document["large_print"] = True

    def use_small_paper(self) -> None:
        """Sets it on A6, which is a quarter of a sheet."""
        self.document["small_paper"] = True

    def title(self, text: object) -> None:
        self.parts.append({"type": "title", "text": self._plain(text)})

    def subtitle(self, text: object) -> None:
        self.parts.append({"type": "subtitle", "text": self._plain(text)})

    def paragraph(self, text: object, *, prominent: bool = False, bold: bool = False) -> None:
        if text:
            self.parts.append({"type": "paragraph", "text": self._plain(text), "prominent": prominent, "bold": bold})

    def facts(self, rows: Iterable[tuple[object, object]]) -> None:
        """Sets labels beside their values, and leaves out any whose value is empty."""
        if filled := [(self._plain(label), self._plain(value)) for label, value in rows if value]:
            self.parts.append({"type": "facts", "rows": filled})

    def pictures(self, captioned: Sequence[tuple[str, bytes]]) -> None:
        """Sets captioned JPEGs two to a row."""
        pictures = [{"caption": self._plain(caption), "svg": _as_svg(jpeg)} for caption, jpeg in captioned]
        self.parts.append({"type": "pictures", "pictures": pictures})

    def qr_code(self, address: str, caption: str) -> None:
        svg = io.BytesIO()
        segno.make(address, micro=False).save(svg, "svg", light="#fff")
        self.parts.append({"type": "qr_code", "svg": svg.getvalue().decode(), "caption": self._plain(caption)})

    def _plain(self, text: object) -> str:
        lines = [
            re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in unicodedata.normalize("NFC", str(text)).splitlines()
        ]
        if fonts.unprintable("".join(lines)):
            self.document["warning"] = self.of_boxes
        return "\n".join(map(self._in_its_direction, lines))

    def _in_its_direction(self, line: str) -> str:
        """Keeps the order of words that read the other way from the letter, and of a phone number's digits."""
        directions = [each for each in map(unicodedata.bidirectional, line) if each in {"L", "R", "AL"}]
        if set(directions) <= {"L"}:
            return FROM_LEFT.format(line) if self.from_right else line
        line = GROUPED_DIGITS.sub(FROM_LEFT.format(r"\g<0>"), line)
        return line if self.from_right or directions[0] == "L" else FROM_RIGHT.format(line)


def as_pdf(title: str, letters: Sequence[Document], stamp: str = "") -> bytes:
    """Sets letters in one PDF, each from a new page. A character that no font has is drawn as a box."""
    if len(letters) <= SET_TOGETHER:
        return _set(title, letters, stamp)
    whole = PdfWriter()
    for some in batched(letters, SET_TOGETHER, strict=False):
        whole.append(io.BytesIO(_set(title, some, stamp, tagged=False)), import_outline=False)
    whole.add_metadata({"/Title": title})
    pdf = io.BytesIO()
    whole.write(pdf)
    return pdf.getvalue()


def without_pictures(letter: Document) -> Document:
    return letter | {"parts": [part for part in letter["parts"] if part["type"] != "pictures"]}


def _set(title: str, letters: Sequence[Document], stamp: str, *, tagged: bool = True) -> bytes:
    with_fonts = [letter | {"fonts": fonts.families(letter["language"])} for letter in letters]
    given = json.dumps({"title": title, "stamp": stamp, "letters": with_fonts})
    return typst.compile(TEMPLATE, font_paths=fonts.installed(), sys_inputs={"given": given}, pdf_tags=tagged)


def _as_svg(jpeg: bytes) -> str:
    """Wraps a JPEG so that it can reach Typst as text. A file would put the photograph on the disk unsealed."""
    image = Image.open(io.BytesIO(jpeg))
    size = f'width="{image.width}" height="{image.height}"'
    content = base64.b64encode(_smaller(image) or jpeg).decode()
    picture = f'<image {size} href="data:image/jpeg;base64,{content}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{picture}</svg>'


def _smaller(image: Image.Image) -> bytes | None:
    """Shrinks a JPEG for print, and only by halves, which the decoder does at no cost."""
    spare = max(image.size) // PRINTED_PIXELS
    if spare < 2:
        return None
    buffer = io.BytesIO()
    image.draft(None, (max(1, image.width // spare), max(1, image.height // spare)))
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
