"""Describes a service in the way that each operating system asks. None needs an administrator's rights."""

import getpass
import os
import plistlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import platformdirs

type Command = list[str]

SYSTEMD_UNIT = """\
[Unit]
Description=Okulo
StartLimitIntervalSec=0

[Service]
ExecStart={command}
Restart=always
RestartSec=10

[Install]
WantedBy=default.target
"""

# Task Scheduler doesn't restart a program that ends, so the second trigger starts it each minute unless it is running.
# By default it would also stop Okulo after three days or on battery, and run it at low priority.
WINDOWS_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2000-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


@dataclass(frozen=True)
class Service:
    """Holds the file that defines a service, and the system's commands that start it and take it away."""

    path: Path
    definition: bytes
    start: list[Command]
    stop: list[Command]
    starts_when: str


def service_here(name: str, command: Command) -> Service:
    """Describes a service that runs a Python command, for this computer's system."""
    return {"win32": scheduled_task, "darwin": launch_agent}.get(sys.platform, systemd_unit)(name, command)


def systemd_unit(name: str, command: Command) -> Service:
    unit = f"{name}.service"
    systemctl = ["systemctl", "--user"]
    return Service(
        platformdirs.user_config_path("systemd") / "user" / unit,
        SYSTEMD_UNIT.format(command=" ".join(map(_systemd_word, command))).encode(),
        start=[
            # Without this, a user's services run only while that user is signed in.
            ["loginctl", "enable-linger"],
            [*systemctl, "daemon-reload"],
            [*systemctl, "enable", "--now", unit],
        ],
        stop=[[*systemctl, "disable", "--now", unit]],
        starts_when="this computer starts",
    )


def _systemd_word(word: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"})
    return f'"{word.translate(escapes)}"'


def launch_agent(name: str, command: Command) -> Service:
    """Starts at sign-in, since the keychain and an encrypted disk are closed until then."""
    path = Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    session = f"gui/{os.getuid()}"
    # macOS slows the disk and processor for an agent of any other type.
    agent = {"Label": name, "ProgramArguments": command, "KeepAlive": True, "ProcessType": "Interactive"}
    return Service(
        path,
        plistlib.dumps(agent),
        start=[["launchctl", "bootstrap", session, str(path)]],
        stop=[["launchctl", "bootout", f"{session}/{name}"]],
        starts_when="you sign in to this computer",
    )


def scheduled_task(name: str, command: Command) -> Service:
    """Starts at sign-in, since the user's key store is closed until then."""
    path = platformdirs.user_config_path("okulo-tasks", appauthor=False) / f"{name}.xml"
    python, *arguments = command
    user = "\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()]))
    # This twin of Python's opens no window, which someone would close.
    program = Path(python).with_name("pythonw.exe")
    task = WINDOWS_TASK.format(
        user=escape(user), program=escape(f'"{program}"'), arguments=escape(subprocess.list2cmdline(arguments))
    )
    return Service(
        path,
        task.encode("utf-16"),
        start=[["schtasks", "/Create", "/F", "/TN", name, "/XML", str(path)], ["schtasks", "/Run", "/TN", name]],
        stop=[["schtasks", "/End", "/TN", name], ["schtasks", "/Delete", "/F", "/TN", name]],
        starts_when="you sign in to this computer",
    )
