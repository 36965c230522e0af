"""A laptop and a phone as two network namespaces, joined by a link of their own and to nothing else."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.services import eventually

LAPTOP = "192.168.77.1"
PHONE = "192.168.77.2"


class Camp(ExitStack):
    """While it is entered, this thread and whatever it starts are on the phone's side."""

    def __enter__(self):
        super().__enter__()
        laptop = self._namespace()
        phone = self._namespace()
        self.on_laptop = ["nsenter", f"--net={laptop}"]
        self.on_phone = ["nsenter", f"--net={phone}"]
        self._ip(self.on_laptop, f"link add wlan0 type veth peer name wlan0 netns {phone}")
        for side, address in ((self.on_laptop, LAPTOP), (self.on_phone, PHONE)):
            for command in (f"address add {address}/24 dev wlan0", "link set wlan0 up", "link set lo up"):
                self._ip(side, command)
        home = self.enter_context(Path("/proc/thread-self/ns/net").open())
        self.callback(os.setns, home, os.CLONE_NEWNET)
        os.setns(self.enter_context(phone.open()), os.CLONE_NEWNET)
        return self

    def set_signal(self, *, on):
        self._ip(self.on_phone, f"link set wlan0 {'up' if on else 'down'}")

    def _namespace(self):
        holder = self.enter_context(subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE))
        self.callback(holder.terminate)
        path = Path(f"/proc/{holder.pid}/ns/net")
        eventually(lambda: path.readlink() != Path("/proc/thread-self/ns/net").readlink())
        return path

    def _ip(self, side, command):
        subprocess.run([*side, "ip", *command.split()], check=True)
