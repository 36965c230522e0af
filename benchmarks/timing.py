"""Holds the timing and signing in that the benchmarks share."""

import io
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
import pyotp
from PIL import Image, ImageOps

ROUNDS = int(os.environ.get("ROUNDS", "30"))
# The server and its database. Their processor time says what a call costs even while other work shares the machine.
watched: list[psutil.Process] = []


def as_handheld_jpeg(path: Path) -> bytes:
    buffer = io.BytesIO()
    ImageOps.fit(Image.open(path).convert("RGB"), (2880, 2160)).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def processor_seconds() -> float:
    """Adds up the time of the watched processes and of all that they have started."""
    total = 0.0
    for each in [each for root in watched for each in (root, *root.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def spread(taken: Sequence[float]) -> str:
    median, p95 = np.percentile(taken, (50, 95)) * 1000
    return f"median {median:.0f} ms, p95 {p95:.0f} ms"


def report(name: str, call: Callable[[], httpx.Response], rounds: int = ROUNDS) -> None:
    """Times a call, after one that warms it up and shows that it works."""
    first = call()
    if first.is_error:
        sys.exit(f"{name} gave {first.status_code}:\n{first.text}")
    before = processor_seconds()
    taken = spread([seconds(call) for _ in range(rounds)])
    cost = f", processor {(processor_seconds() - before) / rounds * 1000:.0f} ms" if watched else ""
    print(re.sub(r"[0-9a-f-]{36}", "ID", name), taken + cost, flush=True)


def report_pages(client: httpx.Client, *paths: str) -> None:
    for path in paths:
        report(path, partial(client.get, path))


def peak_megabytes(pid: int) -> int:
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))) // 1024


def post(client: httpx.Client, path: str, **form: object) -> httpx.Response:
    return client.post(path, data=form | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})


def with_token(system: Any, name: str) -> httpx.Client:  # noqa: ANN401 - a test's deployment
    """Gives a client that sends the demo's `device_token` or `staff_token`."""
    return httpx.Client(base_url=system.url, timeout=600, headers={"Authorization": f"Bearer {system.demo[name]}"})


def signed_in(system: Any, role: str) -> httpx.Client:  # noqa: ANN401 - a test's deployment
    # A deployment that is used again has forgotten the secret of the last run's second factor.
    system.query(f"UPDATE accounts_user SET sealed_totp = NULL, last_totp_step = 0 WHERE username = '{role}'")  # noqa: S608
    client = httpx.Client(base_url=system.url, timeout=600)
    client.get("/sign-in/")
    post(client, "/sign-in/", **system.demo["accounts"][role])
    post(
        client,
        "/account/",
        code=pyotp.TOTP(re.findall(r'class="secret">(\w+)<', client.get("/account/").text)[0]).now(),
    )
    return client
