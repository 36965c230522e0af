"""Makes and reads recovery keys, which people copy from paper: 140 random bits in Crockford's base 32."""

import hashlib
import secrets
import unicodedata
from itertools import batched

from okulo.common.typed_codes import ALPHABET

LOOKALIKES = str.maketrans("OIL", "011")
LENGTH = 28
GROUP = 4


def generate() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def plain(typed: str) -> str:
    """Forgives case, spaces, dashes, other scripts' digits, and letters that look like digits."""
    characters = (str(unicodedata.digit(each, each)) for each in typed.upper() if each.isalnum())
    return "".join(characters).translate(LOOKALIKES)


def printed(key: str) -> str:
    return "-".join("".join(group) for group in batched(key, GROUP, strict=True))


def sheet_number(key: str) -> str:
    """Names a key in public, so that a backup can be matched to its sheet."""
    return hashlib.sha256(f"recovery sheet {key}".encode()).hexdigest()[:8].upper()
