"""Reaches the places where backups are kept: a folder, which may be on a USB disk, or a bucket of an S3 store."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from okulo.backups.errors import BackupError
from okulo.common.wording import translatable
from okulo.vault.durable import write_durably

# Okulo touches nothing at a place but what is under this name.
ROOT = "okulo-backups"
S3_TIMEOUT_SECONDS = 30
NOT_THERE = translatable("The backup folder is not there. If it is on a USB disk, plug the disk in.")


@dataclass(frozen=True)
class Folder:
    path: str

    def __str__(self) -> str:
        return self.path

    @property
    def root(self) -> Path:
        return Path(self.path, ROOT)

    def prepare(self) -> None:
        """Marks the folder as one for backups. Nothing else makes the mark, so an empty mount point gets none."""
        self.root.mkdir(exist_ok=True)

    def read(self, name: str) -> bytes:
        self._check_present()
        return (self.root / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        self._check_present()
        write_durably(self.root / name, content)

    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def sizes(self, prefix: str = "") -> dict[str, int]:
        """Lists the files under a folder, by their names within it."""
        self._check_present()
        start = self.root / prefix
        paths = (folder / name for folder, _folders, names in start.walk() for name in names)
        return {path.relative_to(start).as_posix(): path.stat().st_size for path in paths}

    def _check_present(self) -> None:
        if not self.root.is_dir():
            raise BackupError(NOT_THERE, self.root)


@dataclass(frozen=True)
class Bucket:
    bucket: str
    access_key: str
    secret_key: str = field(repr=False)
    folder: str = ""
    # Empty for Amazon's own.
    endpoint: str = ""
    region: str = ""

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.folder}".rstrip("/")

    def prepare(self) -> None:
        """Does nothing, since a bucket has no folders."""

    def read(self, name: str) -> bytes:
        with self._reaching() as client:
            return bytes(client.get_object(Bucket=self.bucket, Key=self._key(name))["Body"].read())

    def write(self, name: str, content: bytes) -> None:
        with self._reaching() as client:
            client.put_object(Bucket=self.bucket, Key=self._key(name), Body=content)

    def delete(self, name: str) -> None:
        with self._reaching() as client:
            client.delete_object(Bucket=self.bucket, Key=self._key(name))

    def sizes(self, prefix: str = "") -> dict[str, int]:
        start = self._key(prefix)
        with self._reaching() as client:
            pages = client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=start)
            return {each["Key"][len(start) :]: each["Size"] for page in pages for each in page.get("Contents", ())}

    def _key(self, name: str) -> str:
        return f"{self.folder}/{ROOT}/{name}".lstrip("/")

    @cached_property
    def _client(self) -> Any:  # noqa: ANN401
        import boto3  # noqa: PLC0415 - it is slow to import

        from okulo.vault.s3 import client_config  # noqa: PLC0415

        # With both given, the library looks nowhere else for a key or a region.
        session = boto3.Session(self.access_key, self.secret_key, region_name=self.region or "us-east-1")
        config = client_config(S3_TIMEOUT_SECONDS, session.region_name)
        return session.client("s3", endpoint_url=self.endpoint or None, config=config)

    @contextmanager
    def _reaching(self) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError  # noqa: PLC0415

        try:
            yield self._client
        except ClientError as error:
            is_absent = error.response.get("Error", {}).get("Code") == "NoSuchKey"
            raise (FileNotFoundError if is_absent else OSError)(str(error)) from error
        except (BotoCoreError, ValueError) as error:
            raise OSError(str(error)) from error


type Place = Folder | Bucket


def described(place: Place) -> dict[str, str]:
    return asdict(place)


def place_from(description: Mapping[str, str]) -> Place:
    return Folder(**description) if "path" in description else Bucket(**description)


def place_named(name: str) -> Place:
    """Reads a place as the command line gives it: a folder at any level of a backup, or `s3://BUCKET/FOLDER`."""
    if not name.startswith("s3://"):
        path = Path(name).expanduser().absolute()
        roots = [each for each in (path, path.parent) if each.name == ROOT and not (each / ROOT).is_dir()]
        return Folder(str(roots[0].parent if roots else path))
    bucket, _, folder = name.removeprefix("s3://").partition("/")
    access_key = os.environ.get("AWS_ACCESS_KEY_ID")
    secret_key = os.environ.get("AWS_SECRET_ACCESS_KEY")
    if not access_key or not secret_key:
        raise BackupError("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and any AWS_ENDPOINT_URL and AWS_REGION.")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION", "")
    return Bucket(bucket, access_key, secret_key, folder.strip("/"), os.environ.get("AWS_ENDPOINT_URL", ""), region)


def plugged_in_disks() -> list[str]:
    """Lists where this system puts USB disks, to save someone typing a path."""
    if sys.platform == "win32":
        return [drive for drive in os.listdrives() if not drive.startswith(Path.home().drive)]
    patterns = ("Volumes/*", "media/*", "media/*/*", "run/media/*/*", "mnt/*")
    return [str(path) for pattern in patterns for path in sorted(Path("/").glob(pattern)) if path.is_mount()]
