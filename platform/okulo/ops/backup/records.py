"""Reads and writes the backup file: a header, a salt, then named records, each encrypted with its position as nonce.

The last record is named `end`, so a file that was cut short, altered or reordered never passes for whole.
"""

import getpass
import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from okulo.common.errors import OperatorError

HEADER = b"OKULO BACKUP\x01"
LONGEST_RECORD = 2**28
Record = tuple[str, bytes]


def ask_passphrase(*, twice: bool) -> str:
    passphrase = os.environ.get("OKULO_BACKUP_PASSPHRASE", "")
    if not passphrase and sys.stdin.isatty():
        passphrase = getpass.getpass("Backup passphrase: ")
        if twice and passphrase != getpass.getpass("Again: "):
            raise OperatorError("The two passphrases differ.")
    if not passphrase:
        raise OperatorError("A passphrase is needed. Type one at the prompt, or set OKULO_BACKUP_PASSPHRASE.")
    return passphrase


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    # Keyboards differ in how they spell an accented letter.
    secret = unicodedata.normalize("NFC", passphrase).encode()
    return AESGCM(Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(secret))


def write_records(file: IO[bytes], passphrase: str, records: Iterable[Record]) -> None:
    salt = os.urandom(16)
    cipher = _cipher(passphrase, salt)
    file.write(HEADER + salt)
    for position, (name, content) in enumerate(chain(records, [("end", b"")])):
        sealed = cipher.encrypt(position.to_bytes(12), name.encode() + b"\n" + content, HEADER)
        file.write(len(sealed).to_bytes(4) + sealed)


def read_records(file: IO[bytes], passphrase: str) -> Iterator[Record]:
    file.seek(0)
    if file.read(len(HEADER)) != HEADER:
        raise OperatorError("That is not an Okulo backup, or it is from a newer version.")
    cipher = _cipher(passphrase, file.read(16))
    for position in count():
        sealed = file.read(min(int.from_bytes(file.read(4)), LONGEST_RECORD))
        try:
            name, _, content = cipher.decrypt(position.to_bytes(12), sealed, HEADER).partition(b"\n")
        except InvalidTag as error:
            problem = "The backup is damaged or cut short." if position else "The passphrase is wrong."
            raise OperatorError(problem) from error
        if name == b"end":
            return
        yield name.decode(), content
