"""Okulo as real processes. Server mode runs the commands that docker-compose.yml names."""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import boto3
import httpx
import psycopg2
import yaml

from tests.services import eventually, free_port, listening, run_redis, running

ROOT = Path(__file__).parents[1]
OKULO = str(Path(sys.executable).with_name("okulo"))
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
_scratch = tempfile.TemporaryDirectory()


def okulo(*arguments, env=None, program=OKULO):
    command = [program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False)


def json_lines(finished):
    assert "Traceback" not in finished.stderr, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


@contextmanager
def run_proxy(folder, public_url, upstream_port):
    """Runs Caddy on loopback as the Compose file does, and gives the certificate of its own authority."""
    env = os.environ | {"OKULO_URL": public_url, "OKULO_UPSTREAM": f"127.0.0.1:{upstream_port}"}
    env |= {"XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    env["OKULO_PROXY_OPTIONS"] = "auto_https disable_redirects\ndefault_bind 127.0.0.1\nlocal_certs"
    [mount] = [each.split(":") for each in COMPOSE["proxy"]["volumes"] if each.startswith("./")]
    command = [word.replace(mount[1], str(ROOT / mount[0])) for word in shlex.split(COMPOSE["proxy"]["command"])]
    with running(command, httpx.URL(public_url).port, env=env):
        eventually(lambda: list(folder.glob("caddy/certificates/**/*.json")))
        yield folder / "caddy/pki/authorities/local/root.crt"


def administer(postgres, *statements):
    with closing(psycopg2.connect(f"{postgres}/postgres")) as connection:
        connection.autocommit = True
        for statement in statements:
            connection.cursor().execute(statement)


@cache
def _empty_tables(postgres):
    """Runs the migrations once, since they take seconds, and gives the SQLite file or the database to copy."""
    name = f"empty_{uuid.uuid4().hex}"
    folder = Path(_scratch.name, name)
    env = os.environ | {"OKULO_DATA": str(folder)}
    if postgres:
        administer(postgres, f"CREATE DATABASE {name}")
        env["DATABASE_URL"] = f"{postgres}/{name}"
    migrated = okulo(ROOT / "manage.py", "migrate", env=env, program=sys.executable)
    assert migrated.returncode == 0, migrated.stderr
    return name if postgres else folder / "okulo.sqlite3"


class Deployment(ExitStack):
    def __init__(self, folder, postgres=None, program=OKULO, database=None):
        super().__init__()
        self.folder, self.data, self.port, self.program = folder, folder / "data", free_port(), program
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"OKULO_DATA": str(self.data), "OKULO_JOB_SECONDS": "12"}
        self.processes, self.worker_options, self.s3 = {}, [], None
        self.server_mode = bool(postgres)
        self.postgres = postgres
        if postgres:
            self.database = database or f"okulo_{uuid.uuid4().hex}"
            self.redis_port = free_port()
            if not (database and self.data.exists()):
                administer(postgres, f"CREATE DATABASE {self.database}")
            self.env["DATABASE_URL"] = f"{postgres}/{self.database}"
            self.env["REDIS_URL"] = f"redis://127.0.0.1:{self.redis_port}"
            self.start_redis()

    def start_redis(self):
        self.redis = self.enter_context(run_redis(self.redis_port))

    def start_s3(self):
        port = free_port()
        moto = [Path(sys.executable).with_name("moto_server"), "-H", "127.0.0.1", "-p", str(port)]
        self.s3 = self.enter_context(running(moto, port, stderr=subprocess.DEVNULL))
        endpoint, secrets = f"http://127.0.0.1:{port}", {"aws_access_key_id": "a", "aws_secret_access_key": "b"}
        self.bucket = boto3.resource("s3", "us-east-1", endpoint_url=endpoint, **secrets).create_bucket(Bucket="images")
        self.env |= {name.upper(): value for name, value in secrets.items()}
        self.env |= {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true", "OKULO_S3_BUCKET": "images"}

    def stored_names(self):
        if self.s3:
            return [each.key for each in self.bucket.objects.all() if "/" in each.key]
        return [str(path.relative_to(self.data / "store")) for path in self.data.glob("store/*/*/*")]

    def make_tables(self):
        """Spares a new installation its migrations. It still makes its own keys and accounts."""
        template = _empty_tables(self.postgres)
        if self.server_mode:
            drop = f"DROP DATABASE {self.database}"
            administer(self.postgres, drop, f"CREATE DATABASE {self.database} TEMPLATE {template}")
        else:
            self.data.mkdir(mode=0o700)
            shutil.copy(template, self.data)

    def start(self, *extra, under=(), from_nothing=False, web_only=False):
        if not (from_nothing or self.data.exists()):
            self.make_tables()
        web = ["serve"]
        if self.server_mode:
            migrated = self.run(*self._composed("migrate"))
            assert migrated.returncode == 0, migrated.stderr
            if not web_only:
                self.spawn("worker", *self._composed("worker"), *self.worker_options)
                self.spawn("beat", *self._composed("beat"))
            web = self._composed("web")
        self.spawn(
            "web", *web, "--host=127.0.0.1", f"--port={self.port}", *(extra or ["--demo", "--no-history"]), under=under
        )
        self.await_health()
        return self

    def await_health(self):
        eventually(self._healthy)

    def _composed(self, service):
        return shlex.split(COMPOSE[service]["command"])[1:]

    def _healthy(self):
        assert self.processes["web"].poll() is None, self.log()
        # Each call of httpx.get loads all the root certificates, which is too slow to repeat while waiting.
        if not listening(self.port):
            return False
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz").status_code == 200
        return False

    def spawn(self, name, *arguments, under=()):
        with (self.folder / "log").open("a") as log:
            command = [*under, self.program, *arguments]
            self.processes[name] = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, start_new_session=True, cwd=self.folder
            )
        self.callback(self._kill, self.processes[name])

    def kill(self, *names):
        for name in names or self.processes:
            self._kill(self.processes[name])

    def _kill(self, process):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    @property
    def demo(self):
        return json.loads((self.data / "demo.json").read_text())

    def run(self, *arguments):
        return okulo(*arguments, env=self.env, program=self.program)

    def upload(self, *arguments):
        return json_lines(
            self.run("upload", *arguments, "--server", self.url, "--token", self.demo["device_token"], "--jsonl")
        )

    def query(self, sql):
        url = self.env.get("DATABASE_URL")
        with closing(psycopg2.connect(url) if url else sqlite3.connect(self.data / "okulo.sqlite3")) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
            return rows

    def count(self, table):
        return self.query(f"SELECT count(*) FROM {table}")[0][0]
