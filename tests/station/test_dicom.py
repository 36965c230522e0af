"""The DICOM server, called by DCMTK and Orthanc. No Okulo server is needed: the station has no connection."""

import io
import json
import subprocess
from datetime import date

import httpx
import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE

from okulo.common.errors import OperatorError
from okulo.station.cameras import Camera, Cameras
from okulo.station.clock import today
from okulo.station.dicom_server import DicomServer
from okulo.station.options import Options
from okulo.station.patients import Patient
from okulo.station.station import Station
from okulo_vision.decode import decode
from tests import images
from tests.services import free_port, running
from tests.station.cameras import RETINA, call, dcmtk, dicom, readable_in

STEP = "ScheduledProcedureStepSequence[0]"
# DCMTK's program that makes each, and the option with which storescu proposes it.
SYNTAXES = {
    uid.ImplicitVRLittleEndian: ("dcmconv +ti", "-xi"),
    uid.ExplicitVRLittleEndian: ("dcmconv +te", "-xe"),
    uid.ExplicitVRBigEndian: ("dcmconv +tb", "-xb"),
    uid.DeflatedExplicitVRLittleEndian: ("dcmconv +td", "-xd"),
    uid.RLELossless: ("dcmcrle", "-xr"),
    uid.JPEGBaseline8Bit: ("dcmcjpeg +eb", "-xy"),
    uid.JPEGExtended12Bit: ("dcmcjpeg +ee", "-xx"),
    uid.JPEGLosslessSV1: ("dcmcjpeg +e1", "-xs"),
    uid.JPEGLSLossless: ("dcmcjpls +el", "-xt"),
    uid.JPEGLSNearLossless: ("dcmcjpls +en", "-xu"),
    uid.JPEG2000Lossless: (None, "-xv"),
    uid.JPEG2000: (None, "-xw"),
}


@pytest.fixture
def station(tmp_path):
    with Station(Options(f"http://127.0.0.1:{free_port()}", "a token", tmp_path / "station")) as station:
        station.link.refresh()
        cameras = Cameras([Camera.parse("RETINA1@127.0.0.2=Room 1")])
        station.dicom = DicomServer(("127.0.0.1", 0), cameras, station.intake.take_dicom, station.worklist)
        station.callback(station.dicom.close)
        yield station


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("syntaxes")
    for number, (syntax, (program, _)) in enumerate(SYNTAXES.items()):
        path = folder / syntax
        if program:
            (folder / "plain").write_bytes(dicom(f"P{number}0"))
            assert dcmtk(*program.split(), folder / "plain", path).returncode == 0
        else:
            stream = imagecodecs.jpeg2k_encode(np.asarray(RETINA), codecformat="j2k", mct=False)
            path.write_bytes(dicom(f"P{number}0", streams=[stream], syntax=syntax))
    return folder


def check_all_are_kept_as_they_came(station):
    contents = [station.outbox.content(photo.id) for photo in station.outbox.photos.all()]
    kept = [pydicom.dcmread(io.BytesIO(each)).file_meta.TransferSyntaxUID for each in contents]
    assert sorted(kept) == sorted(SYNTAXES)
    assert max(images.difference(decode(each).rgb, RETINA) for each in contents) < 3
    assert len(station.visits.standing()) == len(SYNTAXES)
    assert readable_in(station.options.data, "Mensah", "DICM", "P110") == []


def test_dcmtk_stores_in_each_syntax(station, files):
    assert call("echoscu", station.dicom.port).returncode == 0
    for syntax, (_, option) in SYNTAXES.items():
        sent = call("storescu", station.dicom.port, "-v", "-R", "+C", option, files / syntax)
        assert "(Success)" in sent.stderr, sent.stderr
    call("storescu", station.dicom.port, "-R", "-xr", files / uid.RLELossless)
    check_all_are_kept_as_they_came(station)


def test_orthanc_stores_in_each_syntax_and_reads_the_worklist(station, files, tmp_path):
    port = free_port()
    settings = {
        "HttpPort": port,
        "DicomServerEnabled": False,
        "StorageDirectory": str(tmp_path / "orthanc"),
        "DicomModalities": {"okulo": ["OKULO", "127.0.0.1", station.dicom.port]},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    station.visits.check_in(Patient("Zoé Example", "H-17"))
    with (
        running(["Orthanc", tmp_path / "orthanc.json"], port, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as orthanc,
    ):
        orthanc.post("/modalities/okulo/echo", json={}).raise_for_status()
        [item] = orthanc.post("/modalities/okulo/find-worklist", json={"PatientID": "", "PatientName": ""}).json()
        assert (item["PatientID"], item["PatientName"]) == ("H-17", "Example^Zoé")
        station.visits.cancel(station.visits.standing()[0].id)
        ids = [orthanc.post("/instances", content=(files / each).read_bytes()).json()["ID"] for each in SYNTAXES]
        orthanc.post("/modalities/okulo/store", json=ids).raise_for_status()
        process.kill()
    check_all_are_kept_as_they_came(station)


def found(station, folder, *keys):
    folder.mkdir(exist_ok=True)
    options = [word for key in ("PatientID", *keys) for word in ("-k", key)]
    asked = call("findscu", station.dicom.port, "-W", "-X", "-od", folder, *options)
    assert asked.returncode == 0, asked.stderr
    answers = [pydicom.dcmread(path) for path in sorted(folder.iterdir())]
    for path in folder.iterdir():
        path.unlink()
    return answers


def test_the_worklist_follows_dicoms_matching(station, tmp_path):
    station.visits.check_in(Patient("Zoé Example", "H-17", born_on=date(1961, 3, 2), sex="female"))
    unnumbered = station.visits.check_in(Patient("مثال تجريبي")).patient.code
    both = [unnumbered, "H-17"]
    queries = {
        f"{STEP}.ScheduledProcedureStepStartDate={today():%Y%m%d}": both,
        f"{STEP}.ScheduledProcedureStepStartDate=20200101-": both,
        f"{STEP}.ScheduledProcedureStepStartDate=-20200101": [],
        f"{STEP}.ScheduledStationAETitle=RETINA1": both,
        f"{STEP}.Modality=XC": both,
        f"{STEP}.Modality=CT": [],
        "PatientName=zoe*": ["H-17"],
        "PatientName=Example^Z*": ["H-17"],
        "PatientName=Other*": [],
        "PatientID=H-1?": ["H-17"],
        "PatientID=H-1": [],
    }
    assert {key: [each.PatientID for each in found(station, tmp_path / "found", key)] for key in queries} == queries

    keys = ("PatientName", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "PatientWeight", f"{STEP}.Modality")
    arabic, latin = found(station, tmp_path / "found", *keys)
    assert (arabic.PatientName, arabic.SpecificCharacterSet) == ("تجريبي^مثال", "ISO_IR 192")
    assert (latin.PatientName, latin.PatientBirthDate, latin.PatientSex) == ("Example^Zoé", "19610302", "F")
    assert (latin.StudyInstanceUID.is_valid, latin.PatientWeight, "AccessionNumber" in latin) == (True, None, False)
    assert latin.ScheduledProcedureStepSequence[0].Modality == "OP"


def test_only_listed_cameras_may_call_from_another_address(station):
    def stores(address, title, called="OKULO"):
        camera = AE(title)
        camera.add_requested_context(uid.OphthalmicPhotography8BitImageStorage, uid.ExplicitVRLittleEndian)
        association = camera.associate("127.0.0.1", station.dicom.port, ae_title=called, bind_address=(address, 0))
        if not association.is_established:
            return False
        answer = association.send_c_store(pydicom.dcmread(io.BytesIO(dicom())))
        association.release()
        return answer.Status == 0

    assert not any((stores("127.0.0.3", "RETINA1"), stores("127.0.0.2", "OTHER"), stores("127.0.0.2", "RETINA1", "X")))
    assert station.dicom.refused == ("127.0.0.3", "OTHER@127.0.0.2")
    assert stores("127.0.0.2", "RETINA1")
    assert [photo.camera for photo in station.outbox.photos.all()] == ["Room 1"]


@pytest.mark.parametrize("text", ["RETINA1", "RETINA1@camera.local", "A@B@10.0.0.1", "MUCH-TOO-LONG-A-TITLE@10.0.0.1"])
def test_a_mistyped_camera_is_refused(text):
    with pytest.raises(OperatorError, match="--allow RETINA1@"):
        Camera.parse(text)


def test_what_is_not_kept_is_not_acknowledged(station, tmp_path):
    def answer_to(content):
        (tmp_path / "file").write_bytes(content)
        return call("storescu", station.dicom.port, "-v", "-R", tmp_path / "file").stderr

    empty = pydicom.dcmread(io.BytesIO(dicom()))
    del empty.PixelData
    assert "CannotUnderstand" in answer_to(images.saved(empty))
    # Nothing can be written under a file, whoever runs the tests.
    (station.options.data / "outbox").touch()
    assert "OutOfResources" in answer_to(content := dicom())
    assert (station.is_disk_full, station.outbox.photos.all()) == (True, [])
    (station.options.data / "outbox").unlink()
    assert "(Success)" in answer_to(content)
    assert (station.is_disk_full, len(station.outbox.photos.all())) == (False, 1)
