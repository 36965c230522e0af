import hashlib
import os
import shutil
import uuid
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from django.conf import settings
from django.utils import timezone, translation
from PIL import Image

from okulo.ops import installation
from okulo.vault import digests
from okulo_vision.bundle import Bundle
from tests import images
from tests.server.gateways import emails, loopback_allowed, texts, tls  # noqa: F401 - fixtures
from tests.server.world import World

_predictions = {}


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if "postgresql" in settings.DATABASES["default"]["ENGINE"]:
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        installation.upgrade()


@pytest.fixture(autouse=True)
def remembered_predictions(monkeypatch):
    """Runs each real network once on each picture, since these tests send the same few pictures many times."""
    predict = Bundle.predict_prepared

    def predict_once(bundle, pixels):
        key = (repr(bundle.manifest), bundle.is_exact, hashlib.sha256(pixels.tobytes()).digest())
        if key not in _predictions:
            _predictions[key] = predict(bundle, pixels)
        return deepcopy(_predictions[key])

    monkeypatch.setattr(Bundle, "predict_prepared", predict_once)


@pytest.fixture(autouse=True)
def in_english():
    """A request in another language would otherwise leave it active for later tests."""
    translation.deactivate()


@pytest.fixture
def world(db, settings, tmp_path):
    store = settings.STORAGES["default"]
    settings.STORAGES = settings.STORAGES | {"default": store | {"OPTIONS": store["OPTIONS"] | {"location": tmp_path}}}
    return World("north")


@pytest.fixture
def own_folder(db, settings, tmp_path_factory):
    """Gives a test a data folder and an environment of its own, in which to lock keys and change the time zone."""
    settings.DATA_FOLDER = tmp_path_factory.mktemp("data")
    settings.KEY_FOLDER = shutil.copytree(settings.KEY_FOLDER, settings.DATA_FOLDER / "keys")
    settings.TIME_ZONE = "UTC"
    with patch.dict(os.environ):
        yield settings.DATA_FOLDER
    # The next test must not use a search key that this one made.
    digests.await_other_processes()


@pytest.fixture
def elsewhere(world):
    return World("south")


@pytest.fixture(scope="session")
def sick(shared_data):
    """A new file each time, of an eye that the model calls sight-threatening."""
    image = images.encode(Image.open(shared_data / "captures" / "test_IDRiD_001.jpg").reduce(5))
    return lambda: image + uuid.uuid4().bytes


@pytest.fixture
def later(monkeypatch):
    def move_on(**time):
        ahead = timezone.now() - datetime.now(UTC) + timedelta(**time)
        monkeypatch.setattr(timezone, "now", lambda: datetime.now(UTC) + ahead)

    return move_on


@pytest.fixture
def sampled(monkeypatch):
    """Picks no case for a check, until it is called with True."""

    def choose(answer):
        monkeypatch.setattr("okulo.grading.sampling.is_sampled", lambda *_: answer)

    choose(False)
    return choose
