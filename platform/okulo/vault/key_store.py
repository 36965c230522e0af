"""Keeps a secret in the operating system's key store: Credential Manager, the Keychain or a Secret Service."""

import secrets
from contextlib import suppress

from okulo.common.errors import Refusal, RefusedError
from okulo.common.wording import translatable

SERVICE = "Okulo"


def is_available() -> bool:
    """Says whether this session has a key store that the `keyring` library recommends, which no plain file is."""
    import keyring  # noqa: PLC0415 - it is slow to import, and most commands never ask

    return bool(keyring.get_keyring().priority >= 1)


def keep_new_secret() -> tuple[str, str]:
    """Stores a random secret, and returns its name and itself once the store has given it back."""
    import keyring  # noqa: PLC0415

    name = f"keys-{secrets.token_hex(8)}"
    secret = secrets.token_hex(32)
    refusal = RefusedError(
        Refusal.unavailable, translatable("This computer's key store did not keep the key. Choose a passphrase.")
    )
    try:
        keyring.set_password(SERVICE, name, secret)
    except Exception as error:  # Each system has errors of its own.
        raise refusal from error
    if fetch(name) != secret:
        raise refusal
    return name, secret


def fetch(name: str) -> str:
    """Returns a stored secret, or "" if the store is absent, locked or another account's."""
    import keyring  # noqa: PLC0415

    try:
        return keyring.get_password(SERVICE, name) or ""
    except Exception:  # noqa: BLE001 - each system has errors of its own, and a person can still unlock the keys
        # The library remembers that it found no store, but one appears when its user signs in.
        with suppress(KeyError):
            keyring.backend.get_all_keyring.reset()
            keyring.core.init_backend()
        return ""
