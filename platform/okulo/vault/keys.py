"""Keeps the server's private keys. They live in files, so a copy of the database or the store opens nothing."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.db.models import Max

from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.common.wording import translatable
from okulo.vault import envelope
from okulo.vault.key_folder import KeyFolder
from okulo.vault.models import SealingKey

DIGEST_KEY = "digest.secret"
KEYS_MISSING = translatable(
    "The server's keys are missing, or are another installation's. Keep this, and tell the administrator."
)

_held_key: ContextVar[ec.EllipticCurvePublicKey | None] = ContextVar("held_key", default=None)


class KeysMissingError(RefusedError, OperatorError):
    """Raised when a key file is gone, unreadable or not this installation's. No image is at fault."""

    def __init__(self, message: str = KEYS_MISSING) -> None:
        super().__init__(Refusal.unavailable, message)


def folder() -> KeyFolder:
    return KeyFolder(Path(settings.KEY_FOLDER))


def create_first_keys() -> None:
    if not SealingKey.objects.exists():
        if not _path(DIGEST_KEY).exists():
            folder().write(DIGEST_KEY, secrets.token_bytes(32))
        add_sealing_key()


def prepared_keys() -> list[Path]:
    """Lists the key files that nothing seals to yet."""
    in_use = set(SealingKey.objects.values_list("id", flat=True))
    return sorted(path for path in _path("").glob("*.pem") if path.stem not in in_use)


def prepare_sealing_key() -> Path:
    """Writes a key that nothing seals to yet, so that it can be copied to other hosts first."""
    if prepared := prepared_keys():
        return prepared[0]
    key = ec.generate_private_key(ec.SECP256R1())
    identifier = envelope.key_id(key.public_key())
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    folder().write(f"{identifier}.pem", pem)
    return _path(f"{identifier}.pem")


def add_sealing_key() -> str:
    """Makes a new key the one that everything is sealed to. The old ones still open what was sealed to them."""
    last = SealingKey.objects.aggregate(number=Max("number", default=0), digest=Max("digest_fingerprint", default=""))
    identifier = prepare_sealing_key().stem
    return SealingKey.objects.create(id=identifier, number=last["number"] + 1, digest_fingerprint=last["digest"]).id


def remember_digest_key() -> None:
    """Records which digest key is this installation's, so that another can't take its place unnoticed."""
    SealingKey.objects.filter(digest_fingerprint="").update(digest_fingerprint=_fingerprint(_digest_key("")))


def any_key_files() -> bool:
    """Says whether an installation has made its keys in the key folder."""
    return _path(DIGEST_KEY).exists() or any(_path("").glob("*.pem"))


def missing_keys() -> list[str]:
    """Names the key files that are gone, unreadable or another installation's."""
    return _missing(SealingKey.objects.values_list("id", "digest_fingerprint"))


def check_keys_present() -> None:
    _refuse_to_start_without(missing_keys())


def check_keys_before_upgrade() -> None:
    """Checks as much as the tables of any earlier version allow."""
    _refuse_to_start_without(_missing((each, "") for each in SealingKey.objects.values_list("id", flat=True)))


def _refuse_to_start_without(missing: list[str]) -> None:
    if missing:
        raise KeysMissingError(
            f"This database's keys are not in {settings.KEY_FOLDER}: {', '.join(missing)}. "
            "Copy the keys folder from the host that made it, or point --data at the right folder."
        )


def _missing(recorded: Iterable[tuple[str, str]]) -> list[str]:
    digest_fingerprints = dict(recorded)
    missing = [f"{identifier}.pem" for identifier in digest_fingerprints if _key_on_disk(identifier) is None]
    digest_key = folder().read(DIGEST_KEY)
    if not digest_key or set(digest_fingerprints.values()) - {"", _fingerprint(digest_key)}:
        missing.insert(0, DIGEST_KEY)
    return missing


@contextmanager
def one_key() -> Iterator[None]:
    """Looks the current key up once, for sealing many things."""
    token = _held_key.set(current_public_key())
    try:
        yield
    finally:
        _held_key.reset(token)


def current_public_key() -> ec.EllipticCurvePublicKey:
    """Returns the key to seal to, provided that every key is still on disk: one in memory dies with its process."""
    if held := _held_key.get():
        return held
    recorded = list(SealingKey.objects.order_by("number").values_list("id", "digest_fingerprint"))
    if _missing(recorded):
        raise KeysMissingError
    # Loaded while it is there, for the day when it isn't.
    for identifier in ("", *dict(recorded)):
        _digest_key(identifier)
    newest, _ = recorded[-1]
    return _private_key(newest).public_key()


def seal(content: bytes, context: str) -> bytes:
    return envelope.seal(content, current_public_key(), context)


def unseal(sealed: bytes, context: str) -> bytes:
    return envelope.unseal(bytes(sealed), _private_key, context)


def keyed_digest(purpose: str, content: bytes, key_id: str = "") -> str:
    """Returns an HMAC that someone with only the database can neither recompute nor test against a guess.

    With no key named it is the same for good. `vault.digests` has those whose key is replaced.
    """
    return hmac.digest(_digest_key(key_id), purpose.encode() + b"\0" + content, "sha256").hex()


@cache
def _digest_key(identifier: str) -> bytes:
    """Returns a digest key. It stays in memory, so an administrator can still sign in and hear that keys are gone."""
    if identifier:
        scalar = _private_key(identifier).private_numbers().private_value.to_bytes(32)
        return HKDF(SHA256(), 32, None, b"okulo digests").derive(scalar)
    key = folder().read(DIGEST_KEY)
    if not key or SealingKey.objects.exclude(digest_fingerprint__in=["", _fingerprint(key)]).exists():
        raise KeysMissingError
    return key


def _fingerprint(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def _private_key(identifier: str) -> ec.EllipticCurvePrivateKey:
    _check_known(identifier)
    key = _key_on_disk(identifier)
    if key is None:
        raise KeysMissingError
    return key


@cache
def _check_known(identifier: str) -> None:
    if not SealingKey.objects.filter(id=identifier).exists():
        raise envelope.UnopenableError("sealed with an unknown key")


def _key_on_disk(identifier: str) -> ec.EllipticCurvePrivateKey | None:
    return _parse(folder().read(f"{identifier}.pem"), identifier)


@lru_cache
def _parse(pem: bytes, identifier: str) -> ec.EllipticCurvePrivateKey | None:
    try:
        key = serialization.load_pem_private_key(pem, None)
    except ValueError, TypeError, UnsupportedAlgorithm:
        return None
    if isinstance(key, ec.EllipticCurvePrivateKey) and envelope.key_id(key.public_key()) == identifier:
        return key
    return None


def _path(name: str) -> Path:
    return Path(settings.KEY_FOLDER, name)
