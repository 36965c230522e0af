"""Keeps the command line and settings that the service starts with, since no shell is there to give them."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from okulo.vault.durable import write_durably

FILE_NAME = "at-boot.json"
LOG_NAME = "okulo.log"
SETTING = re.compile(r"(OKULO_|AWS_|PG|SSL_CERT_).+|(DATABASE|REDIS)_URL|(HTTPS?|NO)_PROXY", re.IGNORECASE)
# What opens the keys or the backups must not lie on the disk that it protects.
NEVER_SAVED = re.compile(r"OKULO_.*(KEY|SECRET|PASSPHRASE).*")


@dataclass(frozen=True)
class SavedCommand:
    """Holds the arguments of an `okulo` command, with the folder and the settings that it was run in."""

    arguments: list[str]
    working_folder: str
    settings: dict[str, str]

    @classmethod
    def as_run_here(cls, arguments: list[str]) -> Self:
        names = [name for name in os.environ if SETTING.fullmatch(name) and not NEVER_SAVED.fullmatch(name)]
        return cls(arguments, str(Path.cwd()), {name: os.environ[name] for name in names})

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / FILE_NAME).read_bytes()))

    def write(self, folder: Path) -> None:
        write_durably(folder / FILE_NAME, json.dumps(asdict(self), indent=2).encode())


def secrets_left_out() -> list[str]:
    """Names the variables that are set here, and that the service will have to do without."""
    return [name for name, value in os.environ.items() if value and NEVER_SAVED.fullmatch(name)]
