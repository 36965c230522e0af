"""A station in this process, whose calls go to the real API. The test turns its wheels, so nothing depends on time."""

from contextlib import contextmanager

import httpx
from django.test import Client, override_settings

from okulo.campaigns import devices
from okulo.station import courier, watched_folder
from okulo.station.cameras import Camera
from okulo.station.options import Options
from okulo.station.station import Station
from okulo_station.guard import STATION
from okulo_station.settings import SETTINGS


class Clinic:
    def __init__(self, world, folder, monkeypatch):
        self.world, self.data, self.watched = world, folder / "station", folder / "camera"
        self.watched.mkdir()
        self.is_offline = self.loses_answers = False
        self.station = None
        self.token = self.new_token()
        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda _transport, request: self._answer(request))
        monkeypatch.setattr(courier, "FIRST_PAUSE_SECONDS", 0)
        monkeypatch.setattr(watched_folder, "QUIET_SECONDS", 0)
        monkeypatch.setattr(watched_folder, "LISTING_SHARE", float("inf"))

    def new_token(self, world=None):
        world = world or self.world
        self.device, token = devices.enrol(world.worker, world.worker, world.campaign, "Station")
        return token

    def _answer(self, request):
        if self.is_offline:
            raise httpx.ConnectError("no route")
        headers = {name: request.headers[name] for name in ("Authorization", "X-Device-Time")}
        path = request.url.raw_path.decode()
        answer = Client().generic(
            request.method, path, request.read(), request.headers["Content-Type"], headers=headers
        )
        if self.loses_answers and request.method == "PUT":
            raise httpx.ReadError("cut off")
        return httpx.Response(answer.status_code, content=answer.content)

    def start(self, **options):
        self.stop()
        self.station = Station(Options("http://127.0.0.1:8000", self.token, self.data, self.watched, **options))
        self.station.link.refresh()
        return self

    def stop(self):
        if self.station:
            self.station.close()
        self.station = None

    def store(self, content, camera=""):
        self.station.intake.take_dicom(content, Camera(None, "RETINA1", camera))

    def write(self, name, content):
        (self.watched / name).write_bytes(content)
        self.station.intake.take_files(self.station.folder)

    def check(self):
        while self.station.checker.check_next():
            pass

    def sync(self, rounds=8):
        for _ in range(rounds):
            self.station.link.refresh()
            if not self.station.courier.send_some():
                break

    def page(self, path="/", form=None, **headers):
        own = {name: SETTINGS[name] for name in ("ROOT_URLCONF", "MIDDLEWARE", "TEMPLATES", "ALLOWED_HOSTS")}
        browser = Client(headers={"Host": "127.0.0.1:8104"} | headers, **{STATION: self.station})
        with override_settings(**own):
            return browser.get(path, follow=True) if form is None else browser.post(path, form, follow=True)

    def check_in(self, person=None, **form):
        """Returns the address of the visit's page."""
        return self.page(f"/check-in/{person.id}/" if person else "/", form).request["PATH_INFO"]

    @contextmanager
    def disk_full(self, monkeypatch):
        def refuse(*_):
            raise OSError(28, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr("okulo.station.sealed_folder.write_durably", refuse)
            yield
