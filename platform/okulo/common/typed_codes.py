"""Codes that people copy by hand."""

import secrets
import unicodedata
from itertools import batched

# Crockford's base 32, which has no letter that can be taken for a digit.
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
LOOK_ALIKES = str.maketrans("oil", "011")


def make_code(length: int) -> str:
    """Makes a secret of five bits a character, in groups of four."""
    characters = (secrets.choice(ALPHABET) for _ in range(length))
    return "-".join(map("".join, batched(characters, 4, strict=True)))


def typed_characters(text: str) -> str:
    """Reads a code in any case and spacing, with digits of any script, and with letters for its zeros and ones."""
    plain = unicodedata.normalize("NFKD", text.casefold())
    return "".join(str(unicodedata.digit(each, each)) for each in plain if each.isalnum()).translate(LOOK_ALIKES)
