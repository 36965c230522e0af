"""`okulo station` as a real process, and the faults to inflict on it."""

import random
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from PIL import ImageDraw

from tests import images
from tests.deployment import OKULO
from tests.services import eventually, free_port
from tests.station import cameras


class RunningStation(ExitStack):
    def __init__(self, folder, url, token):
        super().__init__()
        self.data, self.watched, self.log, self.port = (
            folder / "station",
            folder / "camera",
            folder / "out",
            free_port(),
        )
        self.watched.mkdir()
        self.command = [OKULO, "station", "--server", url, "--token", token, "--data", self.data]
        self.command += ["--watch", self.watched, "--dicom-port", str(self.port)]

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        self.callback(self.kill)
        self.page = eventually(self._address)
        return self

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        return next(iter(re.findall(r"Clinic page +(\S+)\n", self.log.read_text())), None)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def waiting(self):
        return len(list(self.data.glob("outbox/*.sealed")))


class Wire(ExitStack):
    """Carries connections to a port of ours. It can be cut, and can lose answers after the server has acted."""

    def __init__(self, port):
        super().__init__()
        self.is_cut = self.loses_answers = False
        self._port, self._open = port, set()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.callback(self._listener.shutdown, socket.SHUT_RDWR)
        self.callback(self.cut)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        self._hang_up(*self._open.copy())

    def mend(self):
        self.is_cut = self.loses_answers = False

    def _hang_up(self, *ends):
        for end in ends:
            self._open.discard(end)
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._open |= {near, far}
                for source, target in ((near, far), (far, near)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=(source, target, source is far), daemon=True).start()

    def _carry(self, source, target, is_answer):
        with source, suppress(OSError):
            try:
                while (data := source.recv(2**16)) and not (is_answer and self.loses_answers):
                    target.sendall(data)
            finally:
                self._hang_up(source, target)


def _picture(number):
    picture = cameras.RETINA.copy()
    ImageDraw.Draw(picture).text((180, 180), str(number), "red")
    return picture


def _photograph(station, number, scratch):
    """Takes both eyes of one person in turn. Every other person's go by C-STORE, again until they are acknowledged."""
    person, is_left = divmod(number, 2)
    reference = f"S{7000 + person}"
    if person % 2:
        content = images.encode(_picture(number))
        with (station.watched / f"{reference}_{'OS' if is_left else 'OD'}.jpg").open("wb", buffering=0) as file:
            file.write(content[: len(content) // 2])
            time.sleep(0.05)
            file.write(content[len(content) // 2 :])
    else:
        scratch.write_bytes(cameras.dicom(reference, "RL"[is_left], "", _picture(number)))
        eventually(lambda: "(Success)" in cameras.call("storescu", station.port, "-v", "-R", scratch).stderr)


def storm(station, wire, files, seed, calm=(1, 4)):
    """Kills the station and cuts it off at random while a camera works. Returns how often it did each."""
    rng, faults = random.Random(seed), {"kill": 0, "cut": 0, "lose answers": 0}
    with ThreadPoolExecutor(1) as pool:
        camera = pool.submit(lambda: [_photograph(station, each, station.log.with_name("x")) for each in range(files)])
        while not camera.done() or not all(faults.values()):
            for fault in rng.sample(list(faults), len(faults)):
                time.sleep(rng.uniform(*calm))
                faults[fault] += 1
                if fault == "kill":
                    station.kill()
                    station.start()
                    continue
                if fault == "cut":
                    wire.cut()
                wire.loses_answers = True
                time.sleep(rng.uniform(*calm) / 2)
                wire.mend()
    camera.result()
    return faults


def check_each_arrived_once(system, station, files):
    sql = (
        "SELECT v.person_id, v.id, c.eye FROM screening_capture c JOIN screening_visit v ON v.id = c.visit_id"
        " JOIN filing_receivedfile f ON f.capture_id = c.id"
    )
    eventually(lambda: len(system.query(sql)) >= files and not station.waiting(), 600)
    rows = system.query(sql)
    assert len(rows) == len(set(rows)) == files
    assert len({person for person, _, _ in rows}) == len({visit for _, visit, _ in rows}) == files // 2
    assert "unknown" not in {eye for _, _, eye in rows}
    assert system.count("filing_trayentry") == 0
