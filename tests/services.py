"""Real PostgreSQL and Redis, on loopback, for the length of a test run."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from http.server import ThreadingHTTPServer
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (outcome := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return outcome


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            eventually(lambda: listening(port) or process.poll() is not None)
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(handler, tls=None):
    """Answers HTTP requests on loopback from a thread, and gives the port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def run_redis(port):
    return running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port)


@contextmanager
def run_postgres(port, options="", kept_in=None):
    """Runs a new cluster, or the one that an earlier run left in the folder `kept_in`."""
    with nullcontext(kept_in) if kept_in else tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(*command):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=user, cwd=folder)

        data = Path(folder, "data")
        if not data.exists():
            call("initdb", data, "--username=okulo", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        call("pg_ctl", "start", "-D", data, "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} {options}")
        try:
            yield f"postgres://okulo@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "-D", data, "-m", "fast" if kept_in else "immediate")


def chromium(*arguments):
    """Options for launching the system's Chromium."""
    return {"executable_path": shutil.which("chromium"), "args": ["--disable-quic", "--no-proxy-server", *arguments]}
