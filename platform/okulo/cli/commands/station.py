"""Runs `okulo station`, on a camera's computer."""

import logging
import sys
from argparse import Namespace

import platformdirs

from okulo.common.errors import OperatorError
from okulo.common.file_patterns import Pattern
from okulo.station.cameras import Camera, Cameras
from okulo.station.dicom_server import TITLE
from okulo.station.options import Options
from okulo.station.station import Station
from okulo_station import serving

# The port that is registered for DICOM and needs no privilege.
USUAL_DICOM_PORT = 11112


def run(given: Namespace) -> int:
    options = _options(given)
    _start_log()
    serving.configure()
    with Station(options) as station, serving.clinic_page(station, given.page_port) as address:
        station.start()
        print("Okulo is decision support, not an approved medical device.\n")
        print(f"Outbox       {options.data}")
        if options.watch:
            print(f"Watching     {options.watch}")
        if options.dicom_port:
            print(f"DICOM        {TITLE} at {options.host}, port {options.dicom_port}")
        print(f"Clinic page  {address}\n")
        print("That address opens the clinic's names, so keep it to this computer.", flush=True)
        while True:
            seen = station.changes.count
            station.check_first_start()
            # Windows notices Ctrl+C only between waits.
            station.changes.wait(seen, 1)


def _options(given: Namespace) -> Options:
    data = (given.data or platformdirs.user_data_path("okulo-station")).expanduser().resolve()
    # A link is not followed, since its own name may be what tells the person.
    watch = given.watch and given.watch.expanduser().absolute()
    if watch and watch.resolve().is_relative_to(data):
        raise OperatorError("The camera's folder can't be the outbox, or inside it. Choose another --data.")
    if watch and watch.exists() and not watch.is_dir():
        raise OperatorError(f"{watch} is not a folder.")
    if (data / "keys").is_dir():
        raise OperatorError(f"{data} is a server's data folder. Give the station one of its own with --data.")
    wants_dicom = given.host or given.allow or not watch
    return Options(
        server=given.server,
        token=given.token,
        data=data,
        watch=watch,
        dicom_port=given.dicom_port or (USUAL_DICOM_PORT if wants_dicom else None),
        host=given.host or "127.0.0.1",
        cameras=Cameras([Camera.parse(each) for each in given.allow]),
        camera=given.camera or "",
        site=given.site or "",
        pattern=Pattern(given.pattern) if given.pattern else None,
        certificate=given.certificate,
        previous_token=given.previous_token or "",
    )


def _start_log() -> None:
    """Logs only the station's own lines. Its libraries' may quote a patient, or the page's secret address."""
    # A console on Windows may have no letters for a folder's name.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    own = logging.getLogger("okulo")
    own.addHandler(handler)
    own.setLevel(logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())
