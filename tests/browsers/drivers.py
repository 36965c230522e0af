"""Starts Debian's own browsers, each trusting one certificate authority, and speaks WebDriver to them."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import httpx

from tests.services import eventually, free_port, listening

PATIENCE = 600
# Each command's name in Firefox's own protocol, and its address in WebDriver's.
COMMANDS = {
    "Navigate": "POST url",
    "ExecuteScript": "POST execute/sync",
    "ElementClick": "POST element/{id}/click",
    "ElementSendKeys": "POST element/{id}/value",
    "SetWindowRect": "POST window/rect",
    "TakeScreenshot": "GET screenshot",
}


class DriverError(Exception):
    pass


@contextmanager
def _started(command, port, home):
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with (home / "browser.log").open("w") as log:
        process = subprocess.Popen(command, env=env | {"HOME": home}, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually(lambda: listening(port), PATIENCE)
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _trust_in_nss(folder, authority):
    folder.mkdir(parents=True, exist_ok=True)
    for arguments in (["-N", "--empty-password"], ["-A", "-n", "Okulo", "-t", "C,,", "-i", authority]):
        subprocess.run(["certutil", "-d", f"sql:{folder}", *arguments], check=True)


@contextmanager
def _session(port, capabilities):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as client:

        def call(method, path, body):
            response = client.request(method, path, json=body if method == "POST" else None)
            if response.is_error:
                raise DriverError(response.text)
            return response.json()["value"]

        session = call("POST", "session", {"capabilities": {"alwaysMatch": capabilities}})["sessionId"]

        def send(name, **body):
            method, path = COMMANDS[name].format(**body).split()
            return call(method, f"session/{session}/{path}", body)

        yield send


@contextmanager
def chromium(home, authority):
    _trust_in_nss(home / ".pki/nssdb", authority)
    port = free_port()
    options = {"binary": shutil.which("chromium"), "args": ["--headless", "--no-sandbox", f"--user-data-dir={home}/c"]}
    with _started(["chromedriver", f"--port={port}"], port, home), _session(port, {"goog:chromeOptions": options}) as s:
        yield s


@contextmanager
def webkit(home, authority):
    """WebKit trusts the system's list of authorities, so it is shown another, in a mount namespace of its own."""
    port = free_port()
    script = f'mount --bind "$0" /etc/ssl/certs/ca-certificates.crt && exec xvfb-run -a WebKitWebDriver --port={port}'
    with _started(["unshare", "--mount", "sh", "-c", script, authority], port, home), _session(port, {}) as send:
        yield send


@contextmanager
def firefox(home, authority):
    """Debian has no geckodriver, so this speaks Marionette, in which each message is its length, a colon and JSON."""
    port = free_port()
    _trust_in_nss(home / "profile", authority)
    (home / "profile/user.js").write_text(f'user_pref("marionette.port", {port});')
    command = ["firefox-esr", "--headless", "--marionette", "--profile", home / "profile"]
    with _started(command, port, home), socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        stream = connection.makefile("rb")

        def receive():
            length = b""
            while not length.endswith(b":"):
                byte = stream.read(1)
                assert byte, "Firefox has ended"
                length += byte
            return json.loads(stream.read(int(length[:-1])))

        def send(name, **body):
            message = json.dumps([0, 1, f"WebDriver:{name}", body]).encode()
            connection.sendall(b"%d:%b" % (len(message), message))
            _kind, _number, error, answer = receive()
            if error:
                raise DriverError(error["message"])
            return answer.get("value")

        receive()
        send("NewSession")
        yield send
