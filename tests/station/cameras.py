"""Files as a camera makes them, and DCMTK's programs as its DICOM side."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

import numpy as np

from okulo.station.clock import today
from tests import images

RETINA = images.retina(400)
_serial = count()


def dcmtk(program, *arguments):
    # pynetdicom installs programs of the same names.
    command = [Path(shutil.which("dcmdump")).with_name(program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def call(program, port, *arguments):
    return dcmtk(program, "-aec", "OKULO", "127.0.0.1", port, *arguments)


def dicom(reference="1001", eye="R", name=images.NAME, picture=RETINA, **tags):
    tags = {
        "PatientID": reference,
        "ImageLaterality": eye,
        "StudyDate": f"{today():%Y%m%d}",
        "PatientName": name,
    } | tags
    return images.dicom_file([np.asarray(picture)], StudyInstanceUID="1.2.3", SeriesInstanceUID="1.2.3.4", **tags)


def jpeg(picture=RETINA):
    """The same picture as a different file each time."""
    return images.encode(picture, comment=str(next(_serial)))


def readable_in(folder, *secrets):
    """Lists the secrets that show in the names or contents of a folder's files."""
    stored = b"".join(bytes(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [each for each in secrets if (each if isinstance(each, bytes) else each.encode()) in stored]
