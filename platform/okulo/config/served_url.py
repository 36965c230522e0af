"""Remembers where `okulo serve` answers, so that the links which other processes print lead there."""

from pathlib import Path

from okulo.vault.durable import write_durably

FILE_NAME = "served-at"
DEFAULT_URL = "http://127.0.0.1:8000"


def served_url(folder: Path) -> str:
    record = folder / FILE_NAME
    return record.read_text("utf-8") if record.exists() else DEFAULT_URL


def remember_served_url(folder: Path, url: str) -> None:
    # A server must still start when its disk is full.
    if url != served_url(folder):
        write_durably(folder / FILE_NAME, url.encode())
