"""The server's private keys. They live in files, so a copy of the database or the store opens nothing."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings

from okulo.errors import OperatorError
from okulo.vault import envelope
from okulo.vault.durable import write_durably
from okulo.vault.models import SealingKey

DIGEST_KEY = "digest.secret"

_held_key: ContextVar[ec.EllipticCurvePublicKey | None] = ContextVar("held_key", default=None)


def create_first_keys() -> None:
    if not SealingKey.objects.exists():
        if not _path(DIGEST_KEY).exists():
            write_durably(_path(DIGEST_KEY), secrets.token_bytes(32))
        add_sealing_key()


def prepare_sealing_key() -> Path:
    """Writes a key that nothing seals to yet, so that it can be copied to other hosts first."""
    in_use = set(SealingKey.objects.values_list("id", flat=True))
    if prepared := sorted(path for path in _path("").glob("*.pem") if path.stem not in in_use):
        return prepared[0]
    key = ec.generate_private_key(ec.SECP256R1())
    identifier = envelope.key_id(key.public_key())
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_durably(_path(f"{identifier}.pem"), pem)
    return _path(f"{identifier}.pem")


def add_sealing_key() -> str:
    """From now on everything is sealed to the new key. The old ones still open what was sealed to them."""
    return SealingKey.objects.create(id=prepare_sealing_key().stem).id


def check_keys_present() -> None:
    names = [DIGEST_KEY, *(f"{key.id}.pem" for key in SealingKey.objects.all())]
    if missing := [name for name in names if not _path(name).is_file()]:
        raise OperatorError(
            f"This database's keys are not in {settings.KEY_FOLDER}: {', '.join(missing)}. "
            "Copy the keys folder from the host that made it, or point --data at the right folder."
        )


@contextmanager
def one_key() -> Iterator[None]:
    """Looks the current key up once, for sealing many things."""
    token = _held_key.set(current_public_key())
    try:
        yield
    finally:
        _held_key.reset(token)


def current_public_key() -> ec.EllipticCurvePublicKey:
    return _held_key.get() or _private_key(SealingKey.objects.latest("created_at").id).public_key()


def seal(content: bytes, context: str) -> bytes:
    return envelope.seal(content, current_public_key(), context)


def unseal(sealed: bytes, context: str) -> bytes:
    return envelope.unseal(bytes(sealed), _private_key, context)


def keyed_digest(purpose: str, content: bytes) -> str:
    """Can't be recomputed, or tested against a guess, by someone who has only the database."""
    return hmac.digest(_digest_key(), purpose.encode() + b"\0" + content, "sha256").hex()


@cache
def _digest_key() -> bytes:
    return _path(DIGEST_KEY).read_bytes()


@cache
def _private_key(identifier: str) -> ec.EllipticCurvePrivateKey:
    if not SealingKey.objects.filter(id=identifier).exists():
        raise envelope.UnopenableError("sealed with an unknown key")
    key = serialization.load_pem_private_key(_path(f"{identifier}.pem").read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise OperatorError(f"The key {identifier} is not an elliptic-curve key.")
    return key


def _path(name: str) -> Path:
    return Path(settings.KEY_FOLDER, name)
