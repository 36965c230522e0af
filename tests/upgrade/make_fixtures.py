"""Writes the files in `fixtures/` with the code of Okulo 0.1. Everyone in them is made up, and the keys are throwaways.

The files are committed, so this is run only to add a case:

    mkdir /tmp/old && git archive b2aea7b | tar -x -C /tmp/old
    (cd /tmp/old && npm ci && node scripts/build-assets.js)
    python tests/upgrade/make_fixtures.py /tmp/old

The modules in `released/` import that code and its tests' helpers, so today's code can't import them.
"""

# The old code can be imported only once its folder is known, and its models only once Django has started.
# ruff: noqa: PLC0415

import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
PASSPHRASE = "a throwaway passphrase"
SOURCE_FOLDERS = ("platform", "inference_worker", "frontend", "mobile_client", ".")
# These undo the three migrations that 0.1 has beyond its first schema. One of them can't be run backwards.
BACK_TO_THE_FIRST_SCHEMA = """
    UPDATE screening_job SET lane = lane - 1 WHERE lane > 0;
    ALTER TABLE vault_doomedfile DROP COLUMN due_at;
    DROP INDEX referrals_by_status;
    DELETE FROM django_migrations WHERE app IN ('screening', 'vault', 'referrals') AND name > '0002';
"""


def main(old_code, scratch):
    sources = [str(old_code / name) for name in SOURCE_FOLDERS]
    sys.path[:0] = sources
    folder = scratch / "data"
    os.environ["PYTHONPATH"] = os.pathsep.join(sources)
    os.environ["OKULO_BACKUP_PASSPHRASE"] = PASSPHRASE
    FIXTURES.mkdir(exist_ok=True)
    write_installation(folder)
    write_folder(folder)
    backup = FIXTURES / "installation.backup"
    backup.unlink(missing_ok=True)
    run_okulo("backup", backup, "--data", folder)
    write_postgres_dump(backup, scratch / "restored")


def write_installation(folder):
    """Runs a small programme for a year, and writes down what 0.1 then says of it, and what its phone holds."""
    from okulo.project.data_folder import start_django

    start_django(folder, create=True)
    from django.db import connection
    from released import phone, programme, said, stories

    running = programme.Programme()
    write_json("phone.json", phone.work_offline(running))
    stories.play(running)
    secrets = running.secrets | {"passphrase": PASSPHRASE}
    write_json("said.json", said.describe() | {"secrets": secrets})
    connection.close()


def write_json(name, document):
    (FIXTURES / name).write_text(json.dumps(document, default=str, ensure_ascii=False, separators=(",", ":")) + "\n")


def write_folder(folder):
    with tarfile.open(FIXTURES / "data-folder.tar.xz", "w:xz") as archive:
        archive.add(folder, "data")


def write_postgres_dump(backup, folder):
    """Dumps a PostgreSQL database whose tables 0.1 made. It goes with the data folder's keys and images."""
    from tests.services import free_port, run_postgres

    with run_postgres(free_port()) as server:
        url = f"{server}/postgres"
        run_okulo("restore", backup, "--data", folder, DATABASE_URL=url)
        subprocess.run(["psql", url, "--quiet", "--command", BACK_TO_THE_FIRST_SCHEMA], check=True)
        dump = subprocess.check_output(["pg_dump", url, "--no-owner", "--rows-per-insert=1000"], text=True)
    # Without psql's own commands and the server's settings, any client can load it into any version.
    lines = [line for line in dump.splitlines() if not line.startswith(("\\", "SET ", "--"))]
    (FIXTURES / "postgres.sql.xz").write_bytes(lzma.compress("\n".join(lines).encode()))


def run_okulo(*arguments, **environment):
    subprocess.run([sys.executable, "-m", "okulo", *arguments], check=True, env=os.environ | environment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
