"""Reads and writes the key files, which are encrypted under one master key once the folder is locked.

`lock.json` holds that master key several times, each encrypted under one way in: a passphrase, a secret in the
system's key store, or the recovery key. It is written before any file is encrypted, and plain files are always read, so
a power cut while locking loses nothing. This module needs no Django, whose own secret is one of the files.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NotRequired, TypedDict

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from okulo.common.errors import OperatorError
from okulo.vault import key_store, passphrases, recovery_key
from okulo.vault.durable import write_durably

LOCK = "lock.json"
KEY_FILES = ("*.pem", "*.secret")
ENCRYPTED = b"OKULO KEY\x01"
NONCE_LENGTH = 12
SHORTEST_PASSPHRASE = 12
# A passphrase, from whoever runs the server.
SECRET_VARIABLE = "OKULO_KEY_SECRET"  # noqa: S105 - a variable's name
# How a process hands the master key to those that it starts, and tells them that only the recovery key opened it.
MASTER_VARIABLE = "OKULO_MASTER_KEY"
RECOVERED_VARIABLE = "OKULO_KEYS_RECOVERED"


class Way(StrEnum):
    """A way to open the lock."""

    KEY_STORE = "key_store"
    RECOVERY_KEY = "recovery_key"
    PASSPHRASE = "passphrase"  # noqa: S105 - a name


class Slot(TypedDict):
    """The master key, encrypted for one way in."""

    salt: str
    master: str
    # The name of its secret in the key store.
    entry: NotRequired[str]


class Lock(TypedDict):
    version: int
    # The SHA-256 of the master key.
    fingerprint: str
    slots: dict[str, Slot]


class KeysLockedError(OperatorError):
    """Raised when the keys are locked, and nothing at hand opens them."""


@dataclass(frozen=True)
class KeyFolder:
    path: Path

    def read(self, name: str) -> bytes:
        """Returns a key file's content, or nothing if it is missing, damaged or locked to this process."""
        try:
            stored = (self.path / name).read_bytes()
            return _decrypt(AESGCM(self._master()), stored, name) if stored.startswith(ENCRYPTED) else stored
        except OSError, OperatorError, InvalidTag, ValueError:
            return b""

    def write(self, name: str, content: bytes) -> None:
        write_durably(self.path / name, _encrypt(AESGCM(self._master()), content, name) if self.is_locked else content)

    def names(self) -> list[str]:
        return sorted(path.name for pattern in KEY_FILES for path in self.path.glob(pattern))

    @property
    def is_locked(self) -> bool:
        return (self.path / LOCK).exists()

    def protection(self) -> Way | None:
        """Says how the keys are opened from day to day, or gives None if any can be read by whoever has the folder."""
        try:
            slots = self._lock()["slots"] if self.is_locked and not self._plain_names() else {}
        except OSError, OperatorError:
            # The keys are going missing, which is reported as that.
            return None
        return next((way for way in (Way.KEY_STORE, Way.PASSPHRASE) if way in slots), None)

    def open_unattended(self) -> bool:
        """Opens the lock, if there is one, with whatever needs no person. Returns whether the keys can be read."""
        if not self.is_locked or self._held_master():
            return True
        slot = self._lock()["slots"].get(Way.KEY_STORE)
        if slot and self._open_slot(Way.KEY_STORE, key_store.fetch(slot["entry"])):
            return True
        secret = os.environ.get(SECRET_VARIABLE)
        if secret and not self.open_with(secret):
            raise OperatorError(f"{SECRET_VARIABLE} is not the passphrase or the recovery key of {self.path}.")
        return bool(secret)

    def open_with(self, typed: str) -> bool:
        """Opens the lock with a passphrase or the recovery key. Returns whether it was either."""
        if self._open_slot(Way.RECOVERY_KEY, recovery_key.plain(typed)):
            os.environ[RECOVERED_VARIABLE] = "1"
            return True
        return self._open_slot(Way.PASSPHRASE, typed)

    def reserve_master_key(self) -> None:
        """Chooses the master key that a lock would get, so that processes started from now on survive the locking."""
        if not self.is_locked:
            os.environ[MASTER_VARIABLE] = secrets.token_hex(32)

    def protect(self, passphrase: str | None, recovery: str = "") -> None:
        """Locks the keys under a passphrase, or with None under the system's key store, in place of either."""
        with self._changing() as (master, slots):
            slots.pop(Way.KEY_STORE, None)
            slots.pop(Way.PASSPHRASE, None)
            if passphrase is None:
                entry, secret = key_store.keep_new_secret()
                slots[Way.KEY_STORE] = _slot(Way.KEY_STORE, secret, master)
                slots[Way.KEY_STORE]["entry"] = entry
            else:
                slots[Way.PASSPHRASE] = _slot(Way.PASSPHRASE, passphrase, master)
            if recovery:
                slots[Way.RECOVERY_KEY] = _slot(Way.RECOVERY_KEY, recovery, master)
        os.environ.pop(RECOVERED_VARIABLE, None)

    def admit_recovery_key(self, recovery: str) -> None:
        """Makes this the only recovery key that opens the lock, if there is a lock."""
        if self.is_locked:
            with self._changing() as (master, slots):
                slots[Way.RECOVERY_KEY] = _slot(Way.RECOVERY_KEY, recovery, master)

    def lock_for_this_process(self) -> None:
        """Locks a scratch folder with no way in, so that keys written to it are lost when this process ends."""
        os.environ.pop(MASTER_VARIABLE, None)
        with self._changing():
            pass

    def encrypt_plain_files(self) -> None:
        """Encrypts what is still plain in a locked folder: after a power cut, or a key that was copied in."""
        for name in self._plain_names() if self.is_locked else ():
            self.write(name, (self.path / name).read_bytes())

    @contextmanager
    def _changing(self) -> Iterator[tuple[bytes, dict[str, Slot]]]:
        """Gives the master key and the slots to change. Two first lockings at once would each choose their own key."""
        from filelock import FileLock  # noqa: PLC0415 - it is slow to import, and every command opens the keys

        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path / "changing"):
            if self.is_locked:
                master = self._master()
                slots = self._lock()["slots"]
            else:
                master = bytes.fromhex(os.environ.setdefault(MASTER_VARIABLE, secrets.token_hex(32)))
                slots = {}
            yield master, slots
            lock = Lock(version=1, fingerprint=hashlib.sha256(master).hexdigest(), slots=slots)
            write_durably(self.path / LOCK, json.dumps(lock, indent=2).encode())
            self.encrypt_plain_files()

    def _plain_names(self) -> list[str]:
        return [name for name in self.names() if not (self.path / name).read_bytes().startswith(ENCRYPTED)]

    def _lock(self) -> Lock:
        try:
            stored = json.loads((self.path / LOCK).read_bytes())
            return Lock(version=stored["version"], fingerprint=stored["fingerprint"], slots=stored["slots"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise OperatorError(f"{self.path / LOCK} is damaged. Put it back, or restore a backup.") from error

    def _held_master(self) -> bytes | None:
        master = bytes.fromhex(os.environ.get(MASTER_VARIABLE, ""))
        return master if hashlib.sha256(master).hexdigest() == self._lock()["fingerprint"] else None

    def _master(self) -> bytes:
        master = self._held_master()
        if master is None:
            raise KeysLockedError(f"The keys in {self.path} were locked after this command began. Start it again.")
        return master

    def _open_slot(self, way: Way, secret: str) -> bool:
        slot = self._lock()["slots"].get(way)
        if slot and secret:
            with suppress(InvalidTag):
                cipher = _cipher(way, secret, bytes.fromhex(slot["salt"]))
                os.environ[MASTER_VARIABLE] = _decrypt(cipher, bytes.fromhex(slot["master"]), way).hex()
                return True
        return False


def was_opened_by_recovery_key() -> bool:
    return RECOVERED_VARIABLE in os.environ


def _slot(way: Way, secret: str, master: bytes) -> Slot:
    salt = secrets.token_bytes(16)
    return Slot(salt=salt.hex(), master=_encrypt(_cipher(way, secret, salt), master, way).hex())


def _cipher(way: Way, secret: str, salt: bytes) -> AESGCM:
    return passphrases.stretched(secret, salt) if way == Way.PASSPHRASE else passphrases.derived(secret, salt)


def _encrypt(cipher: AESGCM, content: bytes, name: str) -> bytes:
    nonce = secrets.token_bytes(NONCE_LENGTH)
    return ENCRYPTED + nonce + cipher.encrypt(nonce, content, name.encode())


def _decrypt(cipher: AESGCM, stored: bytes, name: str) -> bytes:
    body = stored.removeprefix(ENCRYPTED)
    return cipher.decrypt(body[:NONCE_LENGTH], body[NONCE_LENGTH:], name.encode())
