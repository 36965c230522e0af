import json
import shutil

import pytest

from okulo.cli.commands import analyse
from okulo.cli.main import build_parser
from okulo_vision.analyser import Analyser
from tests.deployment import json_lines, okulo
from tests.images import RETINA, encode, retina, stack

FIXED_KEYS = {"file", "error", "modality", "gradable", "p_gradable", "triage", "oct_label"}
FIXED_KEYS |= {"grade", "p_any", "p_referable", "referable", "page", "pages"}


def test_a_camera_folder_is_read_by_content_and_a_bad_file_stops_nothing(tmp_path):
    (tmp_path / "DCIM").mkdir()
    good = ["DCIM/IMG 1.JPG", "no extension", "œil é.png", "عين.jpeg"]
    for name in good:
        shutil.copy(RETINA, tmp_path / name)
    for name in ("Thumbs.db", "._IMG 1.JPG", ".DS_Store", "notes.txt", "broken.jpg"):
        (tmp_path / name).write_bytes(b"clutter")

    finished = okulo("analyse", tmp_path, tmp_path / "missing.jpg", "--jsonl", "--workers", 2)

    rows = {row["file"].removeprefix(f"{tmp_path}/"): row for row in json_lines(finished)}
    assert finished.returncode == 1
    assert all(set(row) >= FIXED_KEYS for row in rows.values())
    assert {name: row["triage"] for name, row in rows.items() if not row["error"]} == dict.fromkeys(good, "routine")
    assert {name for name, row in rows.items() if row["error"]} == {"broken.jpg", "missing.jpg"}


@pytest.mark.parametrize("failure", [MemoryError(), ZeroDivisionError()])
def test_no_failure_on_one_file_ends_the_run(failure, tmp_path, monkeypatch, capsys):
    analyse_pages = Analyser.analyse_pages

    def failing_on_png(analyser, data):
        if data.startswith(b"\x89PNG"):
            raise failure
        return analyse_pages(analyser, data)

    monkeypatch.setattr(Analyser, "analyse_pages", failing_on_png)
    (tmp_path / "1.png").write_bytes(encode(retina(100), "PNG"))
    (tmp_path / "2.tif").write_bytes(stack([retina(), retina(100)]))
    status = analyse.run(build_parser().parse_args(["analyse", str(tmp_path), "--workers", "1", "--jsonl"]))
    failed, paged = map(json.loads, capsys.readouterr().out.splitlines())
    assert (status, bool(failed["error"]), failed["triage"]) == (1, True, None)
    assert (paged["triage"], paged["page"], paged["pages"]) == ("retake", 1, 2)


def test_heic_named_jpg_is_read(tmp_path, shared_data):
    shutil.copy(shared_data / "not-fundus" / "IMG_5195.HEIC", tmp_path / "photo.jpg")
    [row] = json_lines(okulo("analyse", tmp_path, "--jsonl"))
    assert (row["error"], row["modality"], row["grade"]) == (None, "other", None)


def test_the_table_prints_file_names_as_text(tmp_path):
    shutil.copy(RETINA, tmp_path / "[red]eye.jpg")
    finished = okulo("analyse", tmp_path)
    assert finished.returncode == 0
    assert "[red]eye.jpg" in finished.stdout
    assert "1 routine" in finished.stdout


def test_an_empty_folder_is_an_error(tmp_path):
    finished = okulo("analyse", tmp_path)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "no images" in finished.stderr


def test_by_visit_gives_one_result_for_each_person_and_day(tmp_path, capsys):
    for name in ("1001_OD_20261103.jpg", "1001_OS_20261103.jpg", "1002_OD_20261103.jpg", "IMG_0041.jpg"):
        shutil.copy(RETINA, tmp_path / name)
    (tmp_path / "1002_OS_20261103.jpg").write_bytes(b"cut short")

    assert analyse.run(build_parser().parse_args(["analyse", str(tmp_path), "--by-visit", "--jsonl"])) == 1

    well, half, nobody = map(json.loads, capsys.readouterr().out.splitlines())
    assert (well["reference"], well["date"], well["triage"]) == ("1001", "2026-11-03", "routine")
    assert [(each["file"][-15:], each["eye"]) for each in well["files"]] == [
        ("OD_20261103.jpg", "right"),
        ("OS_20261103.jpg", "left"),
    ]
    assert well["p_referable"] < well["threshold"]
    assert (half["triage"], list(half["needs"])) == ("retake", ["left"])
    assert (nobody["reference"], nobody["files"][0]["eye"]) == (None, "unknown")

    analyse.run(build_parser().parse_args(["analyse", str(tmp_path), "--by-visit"]))
    assert "Left eye: photograph the macula and disc again." in capsys.readouterr().out
