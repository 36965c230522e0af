"""How a station is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from okulo.common.file_patterns import Pattern
from okulo.station.cameras import Cameras


@dataclass(frozen=True)
class Options:
    """Holds what `okulo station` was given. The camera and the site are names in the campaign."""

    server: str
    token: str = field(repr=False)
    data: Path
    watch: Path | None = None
    # None for no DICOM server, and 0 for any free port.
    dicom_port: int | None = None
    host: str = "127.0.0.1"
    cameras: Cameras = field(default_factory=Cameras)
    camera: str = ""
    site: str = ""
    pattern: Pattern | None = None
    certificate: Path | None = None
    previous_token: str = field(default="", repr=False)
