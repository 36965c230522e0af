"""Reads and writes named records: a header, a salt, then each record, encrypted with its position as nonce.

A backup in one file ends with a record named `end`, so one that was cut short, altered or reordered never passes for
whole. An incremental backup is many small packs, which its catalogue accounts for.
"""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from okulo.common.errors import OperatorError
from okulo.vault import passphrases

HEADER = b"OKULO BACKUP\x02"
# Version 1 differs only in how its tables are written.
READABLE_HEADERS = (b"OKULO BACKUP\x01", HEADER)
PACK_HEADER = b"OKULO PACK\x01"
SALT_LENGTH = 16
LONGEST_RECORD = 2**28
PASSPHRASE_VARIABLE = "OKULO_BACKUP_PASSPHRASE"  # noqa: S105 - a variable's name
type Record = tuple[str, bytes]


def write_records(file: IO[bytes], passphrase: str, records: Iterable[Record]) -> None:
    salt = os.urandom(SALT_LENGTH)
    file.write(HEADER + salt)
    _write(file, passphrases.stretched(passphrase, salt), HEADER, chain(records, [("end", b"")]))


def read_records(file: IO[bytes], passphrase: str) -> Iterator[Record]:
    file.seek(0)
    header = file.read(len(HEADER))
    if header not in READABLE_HEADERS:
        raise OperatorError("That is not an Okulo backup, or it is from a newer version.")
    cipher = passphrases.stretched(passphrase, file.read(SALT_LENGTH))
    for position in count():
        try:
            name, content = _read_one(file, cipher, header, position)
        except InvalidTag as error:
            problem = "The backup is damaged or cut short." if position else "The passphrase is wrong."
            raise OperatorError(problem) from error
        if name == "end":
            return
        yield name, content


def pack(name: str, recovery_key: str, records: Iterable[Record]) -> bytes:
    """Encrypts records into a pack that opens only under this name."""
    salt = os.urandom(SALT_LENGTH)
    file = io.BytesIO()
    file.write(PACK_HEADER + salt)
    _write(file, passphrases.derived(recovery_key, salt), PACK_HEADER + name.encode(), records)
    return file.getvalue()


def unpack(name: str, recovery_key: str, content: bytes) -> dict[str, bytes]:
    """Returns those of a pack's records that open, so that one bad sector costs one image."""
    file = io.BytesIO(content)
    file.seek(len(PACK_HEADER))
    cipher = passphrases.derived(recovery_key, file.read(SALT_LENGTH))
    found = []
    position = 0
    while file.tell() < len(content):
        with suppress(InvalidTag):
            found.append(_read_one(file, cipher, PACK_HEADER + name.encode(), position))
        position += 1
    return dict(found)


def _write(file: IO[bytes], cipher: AESGCM, bound_to: bytes, records: Iterable[Record]) -> None:
    for position, (name, content) in enumerate(records):
        sealed = cipher.encrypt(position.to_bytes(12), name.encode() + b"\n" + content, bound_to)
        file.write(len(sealed).to_bytes(4))
        file.write(sealed)


def _read_one(file: IO[bytes], cipher: AESGCM, bound_to: bytes, position: int) -> Record:
    sealed = file.read(min(int.from_bytes(file.read(4)), LONGEST_RECORD))
    name, _, content = cipher.decrypt(position.to_bytes(12), sealed, bound_to).partition(b"\n")
    return name.decode(), content
