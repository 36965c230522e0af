"""The key that seals all that a station stores.

It is kept only in two sealed copies. The station's token opens one, and the token is never stored. The server opens
the other, for a station whose token has been replaced.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from okulo.vault.durable import write_durably
from okulo.vault.envelope import UnopenableError

KEY_BYTES = 32
NONCE_BYTES = 12
UNDER_TOKEN = "key.by-token"  # noqa: S105 - a file's name
UNDER_SERVER = "key.by-server"


@dataclass(frozen=True)
class Key:
    """Seals with AES-256-GCM. What was sealed under one name opens under no other."""

    secret: bytes = field(repr=False)

    @classmethod
    def new(cls) -> Self:
        return cls(secrets.token_bytes(KEY_BYTES))

    @classmethod
    def of_token(cls, token: str) -> Self:
        """Makes a key from a token, which is random and so needs no stretching. The server has only another digest."""
        return cls(hmac.digest(token.strip().encode(), b"okulo station", hashlib.sha256))

    def digest(self, purpose: str, content: bytes = b"") -> bytes:
        """Gives a digest that nobody without the key could test a guess against."""
        return hmac.digest(hmac.digest(self.secret, purpose.encode(), hashlib.sha256), content, hashlib.sha256)

    def seal(self, content: bytes, name: str) -> bytes:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return nonce + AESGCM(self.digest("seal")).encrypt(nonce, content, name.encode())

    def unseal(self, sealed: bytes, name: str) -> bytes:
        try:
            return AESGCM(self.digest("seal")).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], name.encode())
        except (InvalidTag, ValueError) as error:
            raise UnopenableError("damaged, or sealed with another key") from error


def stored_key(folder: Path, token: str) -> Key | None:
    """Opens a folder's key, or gives None if the token is not the one that it was stored under."""
    try:
        return Key(Key.of_token(token).unseal((folder / UNDER_TOKEN).read_bytes(), UNDER_TOKEN))
    except UnopenableError, FileNotFoundError:
        return None


def store_key(folder: Path, key: Key, token: str) -> None:
    write_durably(folder / UNDER_TOKEN, Key.of_token(token).seal(key.secret, UNDER_TOKEN))
