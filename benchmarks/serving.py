"""Times an embedded server through the interfaces that people use, and reads its memory.

Usage: python -m benchmarks.serving FOLDER_OF_FUNDUS_PHOTOGRAPHS [UPLOADS]
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import httpx
import psutil

from okulo.image_files import find_files

OKULO = [sys.executable, "-m", "okulo"]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def okulo(*arguments: object) -> None:
    subprocess.run([*OKULO, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def server(data: Path) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*OKULO, "serve", "--demo", f"--data={data}", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(300):
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/healthz")
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
        finally:
            process.terminate()


def signed_in(url: str, account: dict[str, str]) -> httpx.Client:
    client = httpx.Client(base_url=url)
    client.get("/sign-in/")
    client.post("/sign-in/", data=account | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
    return client


def time_pages(url: str, accounts: dict[str, dict[str, str]]) -> None:
    reader, administrator = signed_in(url, accounts["ophthalmologist"]), signed_in(url, accounts["administrator"])
    case = re.findall(r"/cases/[\w-]+/", reader.get("/queue/").text)[0]
    image = re.findall(r'data-image="(.+?)"', reader.get(case).text)[0]
    pages = [(reader, "/queue/"), (reader, case), (reader, image), (reader, "/referrals/")]
    for client, path in [*pages, (administrator, "/campaigns/"), (administrator, "/audit/")]:
        client.get(path).raise_for_status()
        print(f"/{path.split('/')[1]}/: {median(seconds(partial(client.get, path)) for _ in range(20)) * 1000:.0f} ms")


def main(folder: Path, source: Path, count: int) -> None:
    (folder / "files").mkdir()
    for number, path in enumerate(islice(cycle(find_files([source])), count)):
        # Bytes after a JPEG's end make it a new capture without changing the picture.
        (folder / "files" / f"{number}.jpg").write_bytes(path.read_bytes() + str(number).encode())
    print(f"okulo analyse: {count / seconds(partial(okulo, 'analyse', folder / 'files')):.1f} photographs a second")
    with server(folder / "data") as (url, process):
        demo = json.loads((folder / "data" / "demo.json").read_text())
        upload = partial(okulo, "upload", folder / "files", "--wait", "--server", url, "--token", demo["device_token"])
        print(f"okulo upload --wait: {count / seconds(upload):.1f} photographs a second")
        time_pages(url, demo["accounts"])
        peaks = [Path(f"/proc/{each.pid}/status").read_text() for each in [process, *process.children()]]
        megabytes = [int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024 for status in peaks]
        print(f"Peak memory: {max(megabytes)} MB in the worker, {sum(megabytes)} MB in all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 200)
