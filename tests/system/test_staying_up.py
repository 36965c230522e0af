"""Starting at boot, and outliving web processes. The service managers are stand-ins that note what they are told."""

import os
import plistlib
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from defusedxml import ElementTree

from okulo.ops.boot import services
from tests.deployment import Deployment
from tests.services import eventually

AWKWARD = ["/opt/my python/python", "-m", "okulo.cli.unattended", '/data/50% "R&D" $HOME\\é']


@pytest.fixture
def system(tmp_path):
    (tools := tmp_path / "tools").mkdir()
    for name in ("systemctl", "loginctl"):
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (tools / name).chmod(0o700)
    with Deployment(tmp_path) as system:
        system.env |= {"PATH": str(tools), "XDG_CONFIG_HOME": str(tmp_path / "config")}
        yield system


def units(system):
    return list(system.folder.glob("config/systemd/user/*.service"))


def web_processes(server, port):
    def is_listening(process):
        return any(each.laddr.port == port and each.status == "LISTEN" for each in process.net_connections())

    return [each for each in psutil.Process(server.pid).children() if each.status() != "zombie" and is_listening(each)]


def test_the_installed_service_serves_as_it_was_asked_to_and_outlives_web_processes(system):
    system.make_tables()
    system.env |= {"OKULO_METRICS_TOKEN": "kept", "OKULO_BACKUP_PASSPHRASE": "never kept"}
    system.spawn("installing", "serve", "--at-boot", "on", f"--port={system.port}")
    calls = system.folder / "calls"
    eventually(lambda: calls.exists() and "--now" in calls.read_text())
    [unit] = units(system)
    assert calls.read_text().splitlines()[::2] == [
        "loginctl enable-linger",
        f"systemctl --user enable --now {unit.name}",
    ]
    saved = (system.data / "at-boot.json").read_text()
    assert '"OKULO_METRICS_TOKEN": "kept"' in saved
    assert "never kept" not in saved

    # This is what systemd does, with none of the shell's settings.
    [command] = [shlex.split(line[10:]) for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    shell = system.env
    system.env = {"HOME": str(system.folder)}
    system.program = command[0]
    system.spawn("web", *command[1:])
    system.await_health()
    assert system.processes["installing"].wait(60) == 0
    assert f"{system.url}/capture/" in system.log()

    server = system.processes["web"]
    log = system.data / "okulo.log"
    # On a slow machine, a death may come too long after the last for the server to take it for a run of them.
    while "keeps dying" not in log.read_text():
        [web] = eventually(lambda: web_processes(server, system.port))
        web.kill()
        eventually(lambda web=web: not web.is_running())
    system.await_health()
    os.killpg(server.pid, signal.SIGINT)
    assert server.wait(30) == 0

    system.env = shell
    system.program = Path(sys.executable).with_name("okulo")
    assert "no longer start by itself" in system.run("serve", "--at-boot=off").stdout
    assert calls.read_text().endswith(f"disable --now {unit.name}\n")
    assert not units(system)


def test_a_refusal_by_the_system_is_passed_on_and_leaves_nothing_installed(system):
    (system.folder / "tools/loginctl").write_text("#!/bin/sh\necho Access denied >&2; exit 1\n")
    finished = system.run("serve", "--at-boot=on")
    assert finished.returncode == 2
    assert "`loginctl enable-linger` failed: Access denied" in finished.stderr
    assert not units(system)
    assert not list(system.data.iterdir())


def test_systemd_is_given_an_awkward_folder_as_one_word():
    expected = r'ExecStart="/opt/my python/python" "-m" "okulo.cli.unattended" "/data/50%% \"R&D\" $$HOME\\é"'
    assert expected in services.systemd_unit("okulo", AWKWARD).definition.decode().splitlines()


def test_launchd_keeps_the_command_alive():
    agent = plistlib.loads(services.launch_agent("okulo", AWKWARD).definition)
    assert agent["ProgramArguments"] == AWKWARD
    assert agent["KeepAlive"] is True


def test_windows_runs_the_command_without_a_window_or_a_time_limit_and_on_battery():
    task = ElementTree.fromstring(services.scheduled_task("okulo", AWKWARD).definition)
    said = {element.tag.partition("}")[2]: element.text for element in task.iter()}
    assert said["Command"] == '"/opt/my python/pythonw.exe"'
    assert said["Arguments"] == subprocess.list2cmdline(AWKWARD[1:])
    assert said["ExecutionTimeLimit"] == "PT0S"
    assert said["StopIfGoingOnBatteries"] == said["DisallowStartIfOnBatteries"] == "false"
