"""Seals and opens the envelope: `OKULO`, a version byte, an 8-byte key id, then an HPKE message (RFC 9180).

HPKE's `info` binds the version, the key id and a context such as `capture/<id>`, so an envelope opens only as the thing
that it was sealed as.
"""

import hashlib
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke, serialization
from cryptography.hazmat.primitives.asymmetric import ec

VERSION = 1
MAGIC = b"OKULO" + bytes([VERSION])
HEADER_LENGTH = len(MAGIC) + 8
SUITE = hpke.Suite(hpke.KEM.P256, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class UnopenableError(Exception):
    """Raised for an envelope that is damaged, or was sealed to another key or as another thing."""


def public_bytes(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)


def public_key(point: bytes) -> ec.EllipticCurvePublicKey:
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def key_id(key: ec.EllipticCurvePublicKey) -> str:
    return hashlib.sha256(public_bytes(key)).hexdigest()[:16]


def seal(content: bytes, key: ec.EllipticCurvePublicKey, context: str) -> bytes:
    identifier = key_id(key)
    return MAGIC + bytes.fromhex(identifier) + SUITE.encrypt(content, key, _info(identifier, context))


def unseal(envelope: bytes, find_key: Callable[[str], ec.EllipticCurvePrivateKey], context: str) -> bytes:
    if not envelope.startswith(MAGIC):
        raise UnopenableError("not an envelope of a known version")
    identifier = envelope[len(MAGIC) : HEADER_LENGTH].hex()
    try:
        return SUITE.decrypt(envelope[HEADER_LENGTH:], find_key(identifier), _info(identifier, context))
    except (InvalidTag, ValueError) as error:
        raise UnopenableError("damaged, or sealed as something else") from error


def _info(identifier: str, context: str) -> bytes:
    return f"okulo/{VERSION}/{identifier}/{context}".encode()
