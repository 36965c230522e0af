"""Measures the time and peak memory of each export, and of the operator's commands.

Usage: python -m benchmarks.commands VISITS
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.large_programme import fill
from benchmarks.timing import peak_megabytes, signed_in
from tests.deployment import OKULO, Deployment
from tests.services import free_port, run_postgres


def time_command(command: list[str], environment: dict[str, str]) -> None:
    """Runs an `okulo` command, and prints its time and peak memory."""
    start = time.monotonic()
    peak = 0
    with subprocess.Popen([OKULO, *command], env=environment, stdout=subprocess.DEVNULL) as process:
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.05)
    name = " ".join(word for word in command if "/" not in word)
    print(f"{name}: {time.monotonic() - start:.1f} s, {peak} MB, exit {process.returncode}", flush=True)


def main(visits: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        run_postgres(free_port()) as url,
        Deployment(Path(folder), url) as system,
    ):
        fill(system.start(), visits, all_images=True)
        system.kill("beat", "worker")
        administrator = signed_in(system, "administrator")
        [[campaign]] = system.query("SELECT id FROM campaigns_campaign")
        form = {"kind": "research", "csrfmiddlewaretoken": administrator.cookies["csrftoken"]}
        start = time.monotonic()
        with administrator.stream("POST", f"/campaigns/{campaign}/export/", data=form) as response:
            size = sum(map(len, response.raise_for_status().iter_bytes()))
        peak = max(peak_megabytes(each.pid) for each in psutil.Process(system.processes["web"].pid).children())
        print(
            f"research, from the dashboard: {time.monotonic() - start:.0f} s, {peak} MB, for {size // 10**6} MB",
            flush=True,
        )

        target = f"{folder}/out.zip"
        environment = system.env | {"OKULO_BACKUP_PASSPHRASE": "for the benchmark"}
        laptop = {name: value for name, value in environment.items() if name not in {"DATABASE_URL", "REDIS_URL"}}
        for command in (
            ["migrate"],
            ["password-link", "administrator"],
            ["rotate-key"],
            ["verify"],
            ["backup", target],
        ):
            time_command(command, environment)
        time_command(["restore", target, f"--data={folder}/restored"], laptop)
        for kind in ("csv", "xlsx", "fhir", "dicom"):
            Path(target).unlink()
            time_command(["export", kind, target], environment)
        rows = np.random.default_rng(0).integers(0, (5, 5, 100), (visits, 3))
        np.savetxt(table := f"{folder}/predictions.csv", rows, "%d", ",", header="truth,predicted,score", comments="")
        time_command(["evaluate", table], environment)


if __name__ == "__main__":
    main(int(sys.argv[1]))
