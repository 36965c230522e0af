"""Finds the data folder, and starts Django on it."""

import os
import sys
from pathlib import Path

import platformdirs

from okulo.common.errors import OperatorError
from okulo.vault import passphrases
from okulo.vault.key_folder import SECRET_VARIABLE, KeyFolder, KeysLockedError

SITE_SECRET = "site.secret"  # noqa: S105 - a file's name


def data_folder(default_name: str = "okulo") -> Path:
    return Path(os.environ.get("OKULO_DATA") or platformdirs.user_data_path(default_name)).expanduser().resolve()


def key_folder(folder: Path) -> KeyFolder:
    return KeyFolder(folder / "keys")


def start_django(folder: Path | None = None, *, create: bool = False) -> None:
    import django  # noqa: PLC0415 - commands that need no database start faster without it

    folder = (folder or data_folder()).expanduser().resolve()
    os.environ.update(OKULO_DATA=str(folder), DJANGO_SETTINGS_MODULE="okulo.config.settings")
    # The database holds clinical data, and other accounts on a shared laptop have no business with it.
    os.umask(0o077)
    try:
        if create:
            # Windows has no umask, but takes this mode to mean that only the owner may look inside.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not (key_folder(folder).path / SITE_SECRET).exists():
            raise OperatorError(_why_unusable(folder))
    except OSError as error:
        raise OperatorError(f"The data folder {folder} can't be used: {error.strerror}.") from error
    _open_keys(key_folder(folder))
    django.setup()


def _open_keys(keys: KeyFolder) -> None:
    if keys.open_unattended():
        return
    if not sys.stdin.isatty():
        raise KeysLockedError(
            f"The keys in {keys.path} are locked. Set {SECRET_VARIABLE} to their passphrase or the recovery key, "
            "or run this in a terminal."
        )
    if not keys.open_with(passphrases.ask("The keys' passphrase, or the recovery key", SECRET_VARIABLE)):
        raise KeysLockedError("That is not the passphrase or the recovery key.")


def _why_unusable(folder: Path) -> str:
    if any((folder / name).exists() for name in ("okulo.sqlite3", "store", "keys")):
        return f"This installation's keys are not in {folder}: keys/{SITE_SECRET} is missing. Put the keys folder back."
    return f"{folder} holds no Okulo data. Point --data at the server's folder."
