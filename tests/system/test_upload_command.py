import json
import re
import shutil

import pytest

from okulo.api.client import Client, UnreachableError
from okulo.cli.commands import upload
from okulo.cli.main import build_parser
from tests import images
from tests.deployment import Deployment, okulo


def eyes_of(system, rows):
    sql = "SELECT eye, visit_id FROM screening_capture WHERE id = '{}'"
    return [system.query(sql.format(row["capture_id"].replace("-", "")))[0] for row in rows]


def test_a_mixed_batch_keeps_each_side_and_a_bad_file_stops_nothing(embedded, tmp_path):
    for number, side in enumerate("LRRL"):
        (tmp_path / f"{number}.dcm").write_bytes(images.dicom(images.retina(400 + number), side, jpeg=number > 1))
    (tmp_path / "4.jpg").write_bytes(b"")
    (tmp_path / "5.png").write_bytes(images.encode(images.retina(405), "PNG"))

    rows = embedded.upload(tmp_path, "--wait")

    assert rows.pop(4)["error"] == "The file is empty."
    eyes, visits = zip(*eyes_of(embedded, rows), strict=True)
    assert eyes == ("left", "right", "right", "left", "unknown")
    assert len(set(visits)) == 5
    assert {row["modality"] for row in rows} == {"fundus"}


def test_a_renamed_copy_is_the_same_capture(embedded, tmp_path):
    (tmp_path / "a.jpg").write_bytes(images.encode(images.retina(410)))
    shutil.copy(tmp_path / "a.jpg", tmp_path / "b.jpg")
    first, second = sorted(embedded.upload(tmp_path), key=lambda row: row["duplicate"])
    assert (first["duplicate"], second["duplicate"], second["capture_id"]) == (False, True, first["capture_id"])


def test_a_people_eyes_share_a_visit_and_a_contradiction_is_refused(embedded, tmp_path):
    rows = []
    for size, eye in ((420, "right"), (421, "left")):
        (tmp_path / eye).write_bytes(images.encode(images.retina(size)))
        rows += embedded.upload(tmp_path / eye, "--participant", "MRN 1", "--eye", eye)
    (right, visit), (left, same_visit) = eyes_of(embedded, rows)
    assert (right, left, visit) == ("right", "left", same_visit)
    assert "another eye" in embedded.upload(tmp_path / "left", "--participant", "MRN 1", "--eye", "right")[0]["error"]
    (tmp_path / "dicom").write_bytes(images.dicom(images.retina(), "L"))
    assert "left eye" in embedded.upload(tmp_path / "dicom", "--eye", "right")[0]["error"]


def test_a_clinics_folder_becomes_its_people_and_their_visits(embedded, tmp_path):
    names = ("1001_OD_20251215.jpg", "1001_OS_20251215.jpg", "1002_OD_20251215.jpg", "IMG_0041.jpg")
    for number, name in enumerate(names):
        (tmp_path / name).write_bytes(images.encode(images.retina(460 + number)))
    rows = embedded.upload(tmp_path)
    eyes, visits = zip(*eyes_of(embedded, rows), strict=True)
    assert eyes == ("right", "left", "right", "unknown")
    assert [visits.index(each) for each in visits] == [0, 0, 2, 3]
    [[taken]] = embedded.query(f"SELECT captured_at FROM screening_visit WHERE id = '{visits[0]}'")
    assert str(taken).startswith("2025-12-15")

    (tmp_path / names[3]).rename(tmp_path / "1003_OD.jpg")
    assert [(row["capture_id"], row["duplicate"]) for row in embedded.upload(tmp_path)] == [
        (row["capture_id"], True) for row in rows
    ]


def test_a_pattern_and_an_acuity_are_taken_and_a_side_is_mended(embedded, tmp_path):
    (tmp_path / "0412-88001.jpg").write_bytes(images.encode(images.retina(470)) + bytes(3_000_000))
    [waiting] = embedded.upload(tmp_path)
    [placed] = embedded.upload(tmp_path, "--pattern", "*-{number}", "--eye", "left", "--acuity-left", "6/36")
    assert (waiting["tray"], placed["tray"], placed["capture_id"]) == ("nobody", None, waiting["capture_id"])
    [(eye, visit)] = eyes_of(embedded, [placed])
    [[context]] = embedded.query(f"SELECT context FROM screening_visit WHERE id = '{visit}'")
    assert (eye, "6/36" in str(context)) == ("left", True)


def test_many_results_come_back_in_order_with_refusals_among_them(embedded, tmp_path):
    photograph = images.encode(images.retina(430))
    for number in range(30):
        (tmp_path / f"{number:02}.jpg").write_bytes(photograph + bytes([number]) if number % 7 else b"")
    rows = embedded.upload(tmp_path, "--wait")
    assert [row["file"] for row in rows] == sorted(map(str, tmp_path.glob("*.jpg")))
    assert [row["triage"] for row in rows] == ["routine" if number % 7 else None for number in range(30)]


def options_for(system, path):
    server = ("--server", system.url, f"--token={system.demo['device_token']}")
    return build_parser().parse_args(["upload", str(path), "--wait", "--jsonl", *server])


def upload_here(system, folder, capsys):
    upload.run(options_for(system, folder))
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("failure", [MemoryError(), UnreachableError("status 500")])
def test_no_failure_on_one_file_ends_the_run(failure, embedded, tmp_path, monkeypatch, capsys):
    send_file = Client.send_file

    def failing_on_png(client, parcel, claim, content):
        if content.startswith(b"\x89PNG"):
            raise failure
        return send_file(client, parcel, claim, content)

    monkeypatch.setattr(Client, "send_file", failing_on_png)
    (tmp_path / "1.png").write_bytes(images.encode(images.retina(450), "PNG"))
    (tmp_path / "2.jpg").write_bytes(images.encode(images.retina(451)))
    failed, sent = upload_here(embedded, tmp_path, capsys)
    assert (bool(failed["error"]), failed["capture_id"]) == (True, None)
    assert (sent["error"], sent["modality"]) == (None, "fundus")


def test_waiting_ends_when_a_capture_is_deleted_meanwhile(embedded, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Client, "capture_states", lambda client, captures: {})
    (tmp_path / "eye.jpg").write_bytes(images.encode(images.retina(452)))
    [row] = upload_here(embedded, tmp_path, capsys)
    assert (row["error"], bool(row["capture_id"])) == (upload.NOT_KEPT, True)


def test_waiting_ends_with_a_message_when_no_worker_runs(tmp_path, postgres, monkeypatch, capsys):
    monkeypatch.setattr(upload, "PATIENCE_SECONDS", 0.3)
    with Deployment(tmp_path, postgres) as system:
        system.start().kill("worker")
        (tmp_path / "eye.jpg").write_bytes(images.encode(images.retina(440)))
        status = upload.run(options_for(system, tmp_path / "eye.jpg"))
    row = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert (status, row["triage"], row["error"]) == (1, None, upload.NOT_ANALYSED)
    assert row["capture_id"]


@pytest.mark.parametrize(("scheme", "message"), [("http://", "not signed in"), ("", "https://")])
def test_a_wrong_token_or_address_gets_one_plain_line(embedded, scheme, message):
    finished = okulo("upload", images.RETINA, "--server", f"{scheme}127.0.0.1:{embedded.port}", "--token", "wrong")
    assert finished.returncode == 2
    assert re.fullmatch(f"okulo: .*{message}.*\n", finished.stderr)
