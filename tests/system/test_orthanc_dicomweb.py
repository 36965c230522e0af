"""Orthanc's DICOMweb plugin forwards a study to a running server."""

import json
import subprocess

import httpx
import numpy as np

from tests import images
from tests.services import free_port, running

PLUGIN = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"


def test_orthanc_stores_a_study_streamed_and_whole(embedded, tmp_path):
    port = free_port()
    peer = {"Url": f"{embedded.url}/api/v1/dicomweb/", "Username": "pacs", "Password": embedded.demo["device_token"]}
    peers = {"streamed": peer, "whole": peer | {"ChunkedTransfers": False}}
    settings = {"HttpPort": port, "DicomServerEnabled": False, "Plugins": [PLUGIN], "DicomWeb": {"Servers": peers}}
    (tmp_path / "orthanc.json").write_text(json.dumps(settings | {"HttpProxy": "", "RemoteAccessAllowed": False}))
    with (
        running(["Orthanc", "orthanc.json"], port, cwd=tmp_path, stderr=subprocess.DEVNULL, env={"PATH": "/usr/sbin"}),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as orthanc,
    ):
        for number, name in enumerate(peers):
            study = {
                "PatientID": f"W-{name}",
                "StudyInstanceUID": f"1.2.{number}",
                "SeriesInstanceUID": f"1.3.{number}",
            }
            for side in "RL":
                file = images.dicom_file([np.asarray(images.retina(900))], ImageLaterality=side, **study)
                stored = orthanc.post("/instances", content=file).json()
            sent = orthanc.post(f"/dicom-web/servers/{name}/stow", json={"Resources": [stored["ParentStudy"]]})
            assert sent.is_success, sent.text
    received = (
        "SELECT visit_id, eye FROM screening_capture JOIN filing_receivedfile f ON capture_id = screening_capture.id"
    )
    rows = embedded.query(f"{received} WHERE f.size = '900x900'")
    assert (len(set(rows)), len({visit for visit, _eye in rows})) == (4, 2)
