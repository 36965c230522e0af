"""The product's settings, on a throwaway data folder and database."""

import os
import sys
import tempfile

from tests.services import free_port

# Container images often set this, and each process that a test starts would then compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

POSTGRES_PORT = free_port()
_folder = tempfile.TemporaryDirectory()
for _name in (
    "DATABASE_URL",
    "REDIS_URL",
    "OKULO_URL",
    "OKULO_S3_BUCKET",
    "OKULO_SMS_URL",
    "OKULO_EMAIL_URL",
    "OKULO_GATEWAY_NETWORKS",
    "OKULO_TIME_ZONE",
    "OKULO_KEY_SECRET",
):
    os.environ.pop(_name, None)
# No test may reach the key store of whoever runs it.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
os.environ["OKULO_DATA"] = _folder.name
if os.environ.get("OKULO_TEST_DATABASE") != "sqlite":
    os.environ["DATABASE_URL"] = f"postgres://okulo@127.0.0.1:{POSTGRES_PORT}/postgres"

from okulo.config.settings import *  # noqa: E402, F403

os.environ.pop("DATABASE_URL", None)
SECRET_KEY = "for tests only"
SECOND_FACTOR_REQUIRED = False
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
