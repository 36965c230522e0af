"""Opens the files that Okulo 0.1 wrote. `make_fixtures.py` says how they were made."""

import json
import lzma
import tarfile
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
BACKUP = FIXTURES / "installation.backup"
SAID = json.loads((FIXTURES / "said.json").read_text())
PHONE = json.loads((FIXTURES / "phone.json").read_text())


def put_data_folder(system):
    """Gives a deployment the old data folder, and in server mode the old database in place of its SQLite file."""
    with tarfile.open(FIXTURES / "data-folder.tar.xz") as archive:
        archive.extractall(system.folder, filter="tar")
    if system.server_mode:
        (system.data / "okulo.sqlite3").unlink()
        system.query(lzma.decompress((FIXTURES / "postgres.sql.xz").read_bytes()).decode() + "RESET search_path;")
