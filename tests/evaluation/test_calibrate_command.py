"""Fitting a threshold to a data set, and using it."""

import csv
import json
import shutil
import subprocess
import sys

import pytest

from okulo.cli.main import main
from okulo_vision.analyser import shared_analyser
from tests.images import RETINA


@pytest.fixture
def okulo(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["okulo", *map(str, arguments)])
        return main(), *capsys.readouterr()

    return run


def data_set(folder, rows, header="file,grade,patient,split"):
    (folder / "labels.csv").write_text("\n".join([header, *rows]))
    return folder


def test_analyse_catches_and_clears_just_whom_calibrate_said(okulo, shared_data, tmp_path):
    rows = [row for row in csv.DictReader((shared_data / "aptos/labels.csv").open()) if row["split"] == "val"]
    chosen = [row for grade in "02" for row in [each for each in rows if each["grade"] == grade][:22]]
    images = tmp_path / "images"
    images.mkdir()
    for number, row in enumerate(chosen):
        shutil.copy(shared_data / "aptos" / row["file"], images / f"{1000 + number}_left.webp")
    labels = data_set(tmp_path, [f"{1000 + at}_left,{row['grade']}" for at, row in enumerate(chosen)], "image,level")
    out = tmp_path / "camera.json"
    status, printed, _ = okulo("calibrate", labels, "--out", out)
    found = json.loads(out.read_text())
    assert (status, f"lower bound {found['lower_bound']:.1%}" in printed) == (0, True)
    assert found["sensitivity"] >= 0.95

    printed = okulo("analyse", images, "--by-visit", "--calibration", out, "--jsonl")[1]
    visits = sorted(map(json.loads, printed.splitlines()), key=lambda visit: visit["files"][0]["file"])
    cleared = [visit["triage"] == "routine" for visit in visits]
    assert {visit["threshold"] for visit in visits} == {found["threshold"]}
    assert (sum(cleared[:22]) / 22, sum(cleared[22:])) == (found["specificity"], found["missed"])


def test_too_few_is_said_plainly_with_no_training_library_and_only_val_is_opened(tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"no image")
    rows = [f"{RETINA},0,a,val", f"{RETINA},0,a,val", f"{RETINA},,ungraded,val", f"{RETINA},0,both,val"]
    data_set(tmp_path, [*rows, "broken.jpg,3,both,test", "broken.jpg,3,c,train"])
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'scipy', 'sklearn', 'django']));"
        "from okulo.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "calibrate", tmp_path, "--out", tmp_path / "out.json"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (finished.returncode, (tmp_path / "out.json").exists()) == (2, False)
    assert all(words in finished.stderr for words in ("1 graded", "too few", "15 more", "19 more"))


@pytest.mark.parametrize(
    ("row", "out", "message"),
    [
        ("2,a,test", "out.json", "never used"),
        (",a,val", "out.json", "grade column"),
        ("2,a,val", "labels.csv", "won't be replaced"),
        ("2,a,val", "missing/out.json", "no folder"),
    ],
)
def test_what_cannot_be_calibrated_on_or_written_is_refused(okulo, tmp_path, row, out, message):
    status, _, error = okulo("calibrate", data_set(tmp_path, [f"{RETINA},{row}"]), "--out", tmp_path / out)
    assert (status, message in error) == (2, True)


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"bundle": "mobilenet-earlier"}, ["--by-visit"], "calibrate again"),
        ({}, ["--by-visit", "--grader", "densenet"], "calibrate again"),
        ({"threshold": float("nan")}, ["--by-visit"], "must be from"),
        ({"threshold": 1.0}, ["--by-visit"], "must be from"),
        ({"format": 1}, ["--by-visit"], "not a calibration"),
        ({}, [], "needs --by-visit"),
    ],
)
def test_a_calibration_for_other_weights_or_a_damaged_one_is_refused(okulo, tmp_path, changes, flags, message):
    content = {"format": "okulo calibration 1", "bundle": shared_analyser("mobilenet", "oct").id, "threshold": 0.3}
    (tmp_path / "camera.json").write_text(json.dumps(content | changes))
    status, printed, error = okulo("analyse", RETINA, "--calibration", tmp_path / "camera.json", *flags)
    assert (status, printed, message in error) == (2, "", True)
