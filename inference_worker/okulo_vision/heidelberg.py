"""Reads a Heidelberg Spectralis raw export (VOL) through eyepy, which the `heidelberg` extra installs."""

from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from okulo_vision.photo import Pixels, Side, UnreadableImageError, check_page_count, check_page_sizes
from okulo_vision.picture import Picture
from okulo_vision.wording import translatable

SIDES: dict[str, Side] = {"OD": "right", "OS": "left"}
HEADER_BYTES = 2048
CIRCLE_SCAN = 2
NOT_INSTALLED = translatable("Heidelberg VOL files need Okulo's heidelberg extra. Install it, or export DICOM.")
OF_THE_DISC = translatable("This is a circular scan of the optic disc. Okulo reads scans of the macula.")


def _eyepy() -> ModuleType:
    try:
        import eyepy.io.he.vol_reader  # noqa: PLC0415 - it is optional, and slow to import
    except ModuleNotFoundError as error:
        raise UnreadableImageError(NOT_INSTALLED) from error
    module: ModuleType = eyepy
    return module


def read_vol_header(opening: bytes) -> Any:  # noqa: ANN401 - eyepy's own record
    """Parses the fields before the pictures, which say whose scan it is and how large."""
    layout = _eyepy().io.he.vol_reader.vol_format
    fields = [each for each in layout.subcons if each.name not in {"localizer", "bscans"}]
    return type(layout)(*fields).parse(opening[:HEADER_BYTES])


class VolPages:
    """Offers a VOL file's B-scans as its one page."""

    count = 1

    def __init__(self, data: bytes) -> None:
        header = read_vol_header(data)
        if header.scan_pattern == CIRCLE_SCAN:
            raise UnreadableImageError(OF_THE_DISC)
        check_page_count(header.n_bscans)
        check_page_sizes([(header.size_x, header.size_y)] * header.n_bscans)
        self._data = data
        self.eye = SIDES.get(header.scan_position)
        # The file, the parser's copy of it, and a byte for each of its four-byte samples.
        self.memory = 2 * len(data) + len(data) // 4

    def picture(self, page: int, at_least: int | None) -> Picture:  # noqa: ARG002 - named by `Pages`
        scans = self.scans()
        return Picture(Image.fromarray(scans[len(scans) // 2]).convert("RGB"))

    def scans(self) -> list[Pixels]:
        """Gives each B-scan in the contrast that the scanner's own viewer shows."""
        eyepy = _eyepy()
        parsed = eyepy.io.he.vol_reader.vol_format.parse(self._data)
        if not parsed.bscans:
            raise ValueError("There is no scan.")
        return [eyepy.core.utils.from_vol_intensity(np.nan_to_num(each.data).clip(0)) for each in parsed.bscans]
