"""Finds the data folder, and starts Django on it."""

import os
from pathlib import Path

import platformdirs

from okulo.common.errors import OperatorError

SITE_SECRET = "keys/site.secret"  # noqa: S105 - a file's name


def data_folder(default_name: str = "okulo") -> Path:
    return Path(os.environ.get("OKULO_DATA") or platformdirs.user_data_path(default_name)).expanduser().resolve()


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
        elif not (folder / SITE_SECRET).exists():
            raise OperatorError(_why_unusable(folder))
    except OSError as error:
        raise OperatorError(f"The data folder {folder} can't be used: {error.strerror}.") from error
    django.setup()


def _why_unusable(folder: Path) -> str:
    if any((folder / name).exists() for name in ("okulo.sqlite3", "store", "keys")):
        return f"This installation's keys are not in {folder}: {SITE_SECRET} is missing. Put the keys folder back."
    return f"{folder} holds no Okulo data. Point --data at the server's folder."
