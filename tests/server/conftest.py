import pytest
from django.conf import settings

from okulo.project import installation
from tests.server.world import World


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if "postgresql" in settings.DATABASES["default"]["ENGINE"]:
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        installation.upgrade()


@pytest.fixture
def world(db, settings, tmp_path):
    store = settings.STORAGES["default"]
    settings.STORAGES = settings.STORAGES | {"default": store | {"OPTIONS": store["OPTIONS"] | {"location": tmp_path}}}
    return World("north")


@pytest.fixture
def elsewhere(world):
    return World("south")
