"""Does Okulo's main job with a Windows Python under Wine, or with an ARM Python under QEMU.

Usage: python -m benchmarks.other_computers wine|arm FOLDER

FOLDER keeps the Python and its libraries between runs. Both need micromamba. Wine needs Debian's wine, wine64 and
binutils-mingw-w64-x86-64. ARM needs its qemu-user-static and libstdc++6-arm64-cross.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import pydicom

from benchmarks.timing import post, with_token
from scripts.pythons import VERSION
from tests import images
from tests.deployment import ROOT, Deployment, json_lines, okulo
from tests.services import eventually, listening

SOURCES = ("platform", "inference_worker", "frontend", "mobile_client")
# Rust's libraries, such as the web server, take their random numbers from a DLL that Wine 8 lacks.
RANDOM_NUMBERS = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# Wine hands Python a pipe properly, but not a file.
THROUGH_PIPES = "< <(:) > >(cat) 2> >(cat >&2)"
CORTEX_A72 = """\
Features\t: fp asimd aes pmull sha1 sha2 crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3
"""
PATIENCE_SECONDS = 1800


def call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, cwd=ROOT)


def install(folder: Path, conda_platform: str, wheel_platform: str, libraries: Path) -> None:
    """Installs conda-forge's Python for another platform, with the pinned wheels and this checkout."""
    if not folder.exists():
        channel = ["--override-channels", "--channel=conda-forge", f"--platform={conda_platform}"]
        call("micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, f"python={VERSION}")
    wheels = ["--only-binary=:all:", f"--python-platform={wheel_platform}", "--requirement=requirements.txt"]
    call(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", libraries, *wheels)
    (libraries / "okulo.pth").write_text("\n".join(str(ROOT / name) for name in SOURCES), "utf-8")


def write_script(path: Path, *command: object, streams: str = "") -> Path:
    path.write_text(f'#!/bin/bash\nexec {shlex.join(map(str, command))} "$@" {streams}\n', "utf-8")
    path.chmod(0o755)
    return path


@contextmanager
def windows_python(folder: Path) -> Iterator[Path]:
    home = folder / "win"
    install(home, "win-64", "x86_64-pc-windows-msvc", home / "Lib/site-packages")
    (exports := folder / "random.def").write_text(RANDOM_NUMBERS, "ascii")
    call("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", home / "bcryptprimitives.dll", exports)
    os.environ.update(
        WINEPREFIX=str(folder / "wine"),
        WINEPATH=f"Z:{home}/Library/bin",
        WINEDEBUG="-all",
        # NumPy needs Microsoft's own C library, which conda-forge ships. Wine 8's WMI crashes Python, which can do
        # without it. Wine would download the last two.
        WINEDLLOVERRIDES="ucrtbase,msvcp140,vcruntime140=n,b;wbemprox,winedbg.exe,mscoree,mshtml=",
    )
    call("wine", "winecfg", "-v", "win10")
    try:
        yield write_script(folder / "windows-python", "wine", home / "python.exe", streams=THROUGH_PIPES)
    finally:
        call("wineserver", "--kill")


@contextmanager
def arm_python(folder: Path) -> Iterator[Path]:
    home = folder / "arm"
    install(home, "linux-aarch64", "aarch64-manylinux_2_28", home / f"lib/python{VERSION}/site-packages")
    # QEMU looks here first for any file. ONNX Runtime crashes on the description of another kind of processor.
    system_root = folder / "arm-root"
    if not system_root.exists():
        (system_root / "proc").mkdir(parents=True)
        (system_root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
        cores = [f"processor\t: {number}\n{CORTEX_A72}\n" for number in range(os.cpu_count() or 1)]
        (system_root / "proc/cpuinfo").write_text("".join(cores), "ascii")
    # Python is told that it is this script, so that its child processes are emulated too.
    script = home / "bin/emulated"
    emulator = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", system_root, "-0", script]
    yield write_script(script, *emulator, home / f"bin/python{VERSION}")


@contextmanager
def step(name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"{name}: passed in {time.monotonic() - start:.0f} s", flush=True)


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"Expected {wanted!r}, and found {found!r}.")


def succeed(system: Any, *arguments: object) -> None:  # noqa: ANN401 - a test's deployment
    finished = system.run(*arguments)
    if finished.returncode:
        raise SystemExit(finished.stdout + finished.stderr)


def screen_one_person(system: Any) -> None:  # noqa: ANN401
    """Takes a photograph from upload to referral, and compares the model's answer with this computer's own."""
    # The demo has this very picture, and bytes after its end make it another file.
    (photograph := system.folder / "عين.jpg").write_bytes(images.RETINA.read_bytes() + b"another file")
    [native] = json_lines(okulo("analyse", photograph, "--jsonl"))
    with step("Starting the server"):
        system.spawn("web", "serve", "--demo", "--no-history", f"--port={system.port}")
        eventually(lambda: listening(system.port) or system.processes["web"].poll() is not None, PATIENCE_SECONDS)
        httpx.get(f"{system.url}/healthz", timeout=PATIENCE_SECONDS).raise_for_status()
    with step("A sealed upload, to its result"):
        [sent] = system.upload(system.folder / "*.jpg", "--wait", "--participant=A100", "--eye=right")
        expect(sent["error"], None)
        expect((sent["triage"], sent["grade"]), (native["triage"], native["grade"]))
        print(f"  The chance of referable disease is {sent['p_referable']} there, and {native['p_referable']} here.")
    with step("A doctor's grade, and the referral"), with_token(system, "staff_token") as doctor:
        [person] = doctor.post("/api/v1/people/search/", json={"text": "A100"}).json()["results"]
        grades = {"right": {"stage": 2}, "confirm": True}
        doctor.post(f"/api/v1/visits/{person['visits'][0]['id']}/readings/", json=grades).raise_for_status()
        [person] = doctor.post("/api/v1/people/search/", json={"text": "A100"}).json()["results"]
        expect(person["next_step"]["kind"], "refer")
    with step("Signing in, the pages and a letter"), httpx.Client(base_url=system.url, timeout=600) as browser:
        browser.get("/sign-in/")
        post(browser, "/sign-in/", **system.demo["accounts"]["ophthalmologist"])
        for path in ("/queue/", "/capture/", "/capture/service-worker.js", f"/images/{sent['capture_id']}/"):
            expect(browser.get(path).status_code, httpx.codes.OK)
        expect(post(browser, f"/referrals/{person['id']}/letter/", to="patient").content[:4], b"%PDF")


def look_after_the_data(system: Any) -> None:  # noqa: ANN401
    system.env["OKULO_BACKUP_PASSPHRASE"] = "for this trial only"  # noqa: S105
    with step("A DICOM export"):
        succeed(system, "export", "dicom", system.folder / "dicom")
        sides = sorted(pydicom.dcmread(path).ImageLaterality for path in system.folder.glob("dicom/*/*.dcm"))
        # The left eye is the demo's own.
        expect(sides, ["L", "R"])
    with step("A backup while serving, restored and verified"):
        succeed(system, "backup", system.folder / "backup")
        succeed(system, "restore", system.folder / "backup", "--data", system.folder / "restored")
        succeed(system, "verify", "--data", system.folder / "restored")


def main(kind: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Or every process would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with (
        {"wine": windows_python, "arm": arm_python}[kind](folder) as python,
        tempfile.TemporaryDirectory(dir=folder, prefix="a clinic ") as scratch,
        Deployment(Path(scratch), program=str(write_script(folder / "okulo", python, "-m", "okulo"))) as system,
    ):
        describe = "from scripts.computers import *; print(this_computer(), python_build_for(this_computer()))"
        print(okulo("-c", describe, program=str(python)).stdout.strip(), flush=True)
        system.env["OKULO_JOB_SECONDS"] = str(PATIENCE_SECONDS)
        if kind == "arm":
            # Emulation is ten times slower, so ARM is spared the migrations and the backup.
            system.make_tables()
        try:
            screen_one_person(system)
            if kind == "wine":
                look_after_the_data(system)
        except BaseException:
            print(system.log())
            raise


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
