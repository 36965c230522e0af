"""Starting beside half of an installation."""

import shutil

import pytest

from tests.deployment import Deployment


def contents(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("migrated")) as system:
        assert system.run("migrate").returncode == 0
        return system.data


@pytest.fixture
def system(migrated, tmp_path):
    with Deployment(tmp_path) as system:
        shutil.copytree(migrated, system.data)
        yield system


def refusal(system, *command):
    before = contents(system.data)
    finished = system.run(*command)
    assert finished.returncode == 2, finished.stderr
    assert contents(system.data) == before
    return finished.stderr


def test_keys_or_images_without_their_database_are_refused(system):
    database = system.data / "okulo.sqlite3"
    database.unlink()
    assert "is missing or empty" in refusal(system, "serve", f"--port={system.port}")
    database.touch()
    assert "is missing or empty" in refusal(system, "verify")
    shutil.rmtree(system.data / "keys")
    (system.data / "store/images/ab").mkdir(parents=True)
    assert "holds the images" in refusal(system, "migrate")


def test_an_empty_postgresql_database_beside_keys_is_refused(migrated, tmp_path, postgres):
    with Deployment(tmp_path, postgres) as system:
        shutil.copytree(migrated / "keys", system.data / "keys")
        assert "is missing or empty" in refusal(system, "migrate")
        assert system.query("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(0,)]


def test_a_database_without_its_keys_is_refused_and_gets_no_new_secret(system):
    shutil.rmtree(system.data / "keys")
    assert "keys are not in" in refusal(system, "migrate")
    assert "keys are not in" in refusal(system, "verify")


def test_a_first_start_that_died_after_writing_its_keys_is_finished(system):
    for table in ("vault_sealingkey", "audit_chainhead", "vault_clockstate"):
        system.query(f"DELETE FROM {table}")
    assert system.run("migrate").returncode == 0
    assert system.count("vault_sealingkey") == len(list(system.data.glob("keys/*.pem"))) == 1
