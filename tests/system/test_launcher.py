"""The command that installs and starts Okulo on each kind of computer."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

import start
from scripts import computers, environment, pythons
from scripts.computers import Computer, SetupError, python_build_for
from tests.deployment import ROOT, okulo
from tests.images import RETINA

OLDEST_SUPPORTED = {
    "x86_64-pc-windows-msvc": Computer("Windows", "x86_64", "10.0.19045"),
    "aarch64-apple-darwin": Computer("Darwin", "aarch64", f"{computers.OLDEST_DARWIN}.0.0"),
    f"x86_64-manylinux_{computers.OLDEST_GLIBC.replace('.', '_')}": Computer("Linux", "x86_64", "2.28"),
    f"aarch64-manylinux_{computers.OLDEST_GLIBC.replace('.', '_')}": Computer("Linux", "aarch64", "2.28"),
}


@pytest.mark.parametrize("target", OLDEST_SUPPORTED)
def test_every_pin_has_a_wheel_for_the_oldest_computer_of_each_kind(target, tmp_path):
    assert python_build_for(OLDEST_SUPPORTED[target]).split("-")[1] == target.split("-")[0]
    install = [sys.executable, "-m", "uv", "pip", "install", "--dry-run", "--only-binary=:all:", "--target", tmp_path]
    command = [*install, f"--python-platform={target}", "-r", ROOT / "requirements.txt"]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{computers.OLDEST_MACOS}.0"}
    finished = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    ("computer", "reason"),
    [
        (Computer("Darwin", "x86_64", "24.1.0"), "Macs with an Intel processor"),
        (Computer("Darwin", "aarch64", "22.6.0"), "macOS 14 or newer"),
        (Computer("Windows", "x86", "10.0.19045"), "64-bit"),
        (Computer("Windows", "x86_64", "6.3.9600"), "Windows 10 or newer"),
        (Computer("Linux", "armv7l", "2.36"), "this is armv7l"),
        (Computer("Linux", "x86_64", "2.17"), "this system has 2.17"),
        (Computer("Linux", "x86_64", ""), "Alpine"),
        (Computer("FreeBSD", "x86_64", ""), "this is FreeBSD"),
    ],
)
def test_a_computer_without_wheels_is_told_why(computer, reason):
    with pytest.raises(SetupError, match=reason):
        python_build_for(computer)


@pytest.mark.parametrize(
    ("system", "machine", "version", "build"),
    [
        ("Darwin", "x86_64", "Darwin Kernel Version 23.6.0: root:xnu/RELEASE_ARM64_T8103", "macos-aarch64-none"),
        ("Windows", "ARM64", "10.0.26100", "windows-x86_64-none"),
    ],
)
def test_the_python_that_is_chosen_suits_the_computer_and_not_the_python_that_asks(
    monkeypatch, system, machine, version, build
):
    for name, value in {"system": system, "machine": machine, "version": version, "release": "23.6.0"}.items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert python_build_for(computers.this_computer()) == build


def test_options_go_to_serve_unless_a_command_is_named():
    assert start.okulo_arguments([]) == ["serve"]
    assert start.okulo_arguments(["--demo", "photos"]) == ["serve", "--demo", "photos"]
    assert start.okulo_arguments(["analyse", "photos"]) == ["analyse", "photos"]


def test_another_python_makes_the_environment_with_the_one_that_has_wheels(tmp_path):
    newer = shutil.which("python3.15", path=f"/usr/local/bin{os.pathsep}{os.environ['PATH']}")
    if newer is None:
        pytest.skip("needs python3.15")
    build = python_build_for(computers.this_computer())
    assert not pythons.is_suitable([newer], build)
    make = f"from scripts.pythons import *; make_environment(Path({str(tmp_path)!r}), {build!r})"
    subprocess.run([newer, "-c", make], cwd=ROOT, check=True)
    assert pythons.is_suitable([str(pythons.python_in(tmp_path))], build)


def test_a_step_is_done_again_only_after_a_change_or_a_failure(monkeypatch, tmp_path):
    def fail():
        raise SetupError

    done = []
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setattr(environment, "VENV", tmp_path)
    for content in ("old", "old", "new"):
        (tmp_path / "pins.txt").write_text(content)
        environment.unless_done("pins", ("*.txt",), lambda content=content: done.append(content))
    (tmp_path / "pins.txt").write_text("broken")
    with pytest.raises(SetupError):
        environment.unless_done("pins", ("*.txt",), fail)
    (tmp_path / "pins.txt").write_text("new")
    environment.unless_done("pins", ("*.txt",), lambda: done.append("mended"))
    assert done == ["old", "new", "mended"]


def test_a_computer_without_node_is_told_before_anything_is_installed(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("start.py", ".python-version", ".node-version"):
        shutil.copy(ROOT / name, tmp_path)
    finished = okulo(tmp_path / "start.py", env={"PATH": str(tmp_path)}, program=sys.executable)
    assert finished.returncode == 2
    assert "needs Node.js 26 or newer, with npm, and this computer has none" in finished.stderr
    assert not (tmp_path / ".venv").exists()


def test_wildcards_and_names_in_any_script_work_as_they_reach_a_program_on_windows(tmp_path):
    (folder := tmp_path / "camp [2]").mkdir()
    shutil.copy(RETINA, folder / "عين.jpg")
    finished = okulo("analyse", folder / "*.jpg", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert finished.returncode == 0, finished.stderr
    assert "عين.jpg" in finished.stdout
