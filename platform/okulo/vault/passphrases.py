"""Asks for passphrases, and stretches them into keys."""

import getpass
import os
import sys
import unicodedata

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from okulo.common.errors import OperatorError


def ask(prompt: str, variable: str, *, twice: bool = False) -> str:
    """Takes a passphrase from an environment variable, or else from whoever is at the terminal."""
    passphrase = os.environ.get(variable, "")
    if not passphrase and sys.stdin.isatty():
        passphrase = getpass.getpass(f"{prompt}: ")
        if twice and passphrase != getpass.getpass("Again: "):
            raise OperatorError("The two passphrases differ.")
    if not passphrase:
        raise OperatorError(f"A passphrase is needed. Type one at the prompt, or set {variable}.")
    return passphrase


def stretched(passphrase: str, salt: bytes) -> AESGCM:
    """Gives the cipher of a secret that a person chose. It is slow, so that guessing is."""
    # Keyboards differ in how they spell an accented letter.
    secret = unicodedata.normalize("NFC", passphrase).encode()
    return AESGCM(Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(secret))


def derived(secret: str, salt: bytes) -> AESGCM:
    """Gives the cipher of a random secret, which nobody can guess."""
    return AESGCM(HKDF(SHA256(), 32, salt, b"okulo").derive(secret.encode()))
