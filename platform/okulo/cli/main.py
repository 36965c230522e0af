"""Parses the `okulo` command line. Only the chosen command's module is imported, so start-up stays quick."""

import argparse
import os
import sys
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from okulo.cli.shells import expand_wildcards, use_utf8_in_files
from okulo.clinical.context import ACUITIES
from okulo.common.errors import OperatorError
from okulo.common.tables import parse_number
from okulo_vision.manifest import DEFAULT_MODEL, BundleError

INTERRUPTED = 130


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def port(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError("must be from 1 to 65535")
    return int(text)


def fraction(text: str) -> float:
    value = parse_number(text)
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError("must be between 0 and 1, such as 0.265 or 26.5%")
    return value


def build_parser() -> argparse.ArgumentParser:
    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--data", type=Path, metavar="DIR", help="the data folder (default: OKULO_DATA, or the user's)")
    jsonl = argparse.ArgumentParser(add_help=False)
    jsonl.add_argument("--jsonl", action="store_true", help="print only JSON, one object a line")
    paths = argparse.ArgumentParser(add_help=False)
    paths.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="an image, or a folder of them")

    parser = argparse.ArgumentParser("okulo", description="Diabetic retinopathy screening. Decision support only.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", parents=[data], help="run the dashboard, the phone app and the API")
    serve.add_argument("--port", type=port, default=8000, metavar="N")
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--lan", action="store_true", help="serve HTTPS to phones on the local network")
    serve.add_argument("--workers", type=count, default=1, metavar="N", help="embedded analysis processes")
    serve.add_argument("--web-processes", type=count, default=1, metavar="N")
    serve.add_argument(
        "--demo", nargs="?", const=True, type=Path, metavar="FOLDER", help="make a demo, from FOLDER's images if given"
    )
    serve.add_argument("--at-boot", choices=("on", "off"), help="have the computer start this by itself, or no longer")
    serve.add_argument("--no-history", action="store_true", help="leave the synthetic people out of a new demo")

    analyse = commands.add_parser("analyse", parents=[paths, jsonl], help="grade images on this machine")
    analyse.add_argument("--workers", type=count, default=os.cpu_count() or 1, metavar="N")
    analyse.add_argument("--grader", metavar="BUNDLE", help="a shipped bundle's name, or a bundle's folder")
    analyse.add_argument("--oct", default="oct", metavar="BUNDLE", help="the same, for OCT scans")
    analyse.add_argument("--by-visit", action="store_true", help="give one result for each person and day")
    analyse.add_argument("--calibration", type=Path, metavar="FILE", help="with --by-visit, a camera's own threshold")
    analyse.add_argument("--pattern", help="with --by-visit, how the files are named, such as {number}_{side}_{date}")

    calibrate = commands.add_parser("calibrate", parents=[jsonl], help="fit the threshold to a camera's graded images")
    calibrate.add_argument("data_set", type=Path, metavar="DATA", help="a labels file, or a data set's folder")
    calibrate.add_argument("--out", required=True, type=Path, metavar="FILE", help="where the calibration goes")
    calibrate.add_argument("--grader", default=DEFAULT_MODEL, metavar="BUNDLE", help="a bundle's name or folder")

    sender = _sender_options()
    _add_station_command(commands, sender)
    upload = commands.add_parser("upload", parents=[paths, jsonl, sender], help="seal images and send them to a server")
    upload.add_argument("--wait", action="store_true", help="wait for the server's results")
    upload.add_argument("--participant", type=str.strip, metavar="REFERENCE", help="one person's name or record number")
    upload.add_argument("--eye", choices=("right", "left"))
    for side in ("right", "left"):
        upload.add_argument(f"--acuity-{side}", type=str.upper, choices=ACUITIES, metavar="6/N", help="for one visit")

    evaluate = commands.add_parser("evaluate", parents=[jsonl], help="score predictions, or a bundle on a data set")
    evaluate.add_argument("files", nargs="+", type=Path, metavar="FILE", help="predictions; with --bundle, a data set")
    evaluate.add_argument("--prevalence", type=fraction, metavar="P", help="restate PPV, NPV and F1 at this prevalence")
    evaluate.add_argument("--html", type=Path, metavar="FILE", help="also write a report with plots")
    evaluate.add_argument("--bundle", help="a shipped bundle's name, or a bundle's folder")
    evaluate.add_argument("--split", choices=("train", "val", "test", "all"), help="default: test, if there is one")
    evaluate.add_argument("--condition", help="first degrade each image as a handheld camera might, such as blur")

    _add_training_commands(commands, jsonl, paths)
    _add_import_command(commands, data, jsonl)
    commands.add_parser("migrate", parents=[data], help="create or upgrade the database and keys")
    worker = commands.add_parser("worker", parents=[data], help="run Celery workers (server mode)")
    worker.add_argument("--workers", type=count, default=os.cpu_count() or 1, metavar="N")
    commands.add_parser("beat", parents=[data], help="run the sweep, notices and other chores (server mode)")
    commands.add_parser("verify", parents=[data], help="check the audit chain and every stored image")
    _add_backup_commands(commands, data)
    link = commands.add_parser("password-link", parents=[data], help="print a link for a user to set a new password")
    link.add_argument("username")
    link.add_argument("--reset", action="store_true", help="also forget the old password and second factor")
    export = commands.add_parser("export", parents=[data], help="write a campaign's data to a file")
    export.add_argument("kind", choices=("csv", "xlsx", "fhir", "dicom", "research"))
    export.add_argument("path", type=Path, metavar="PATH", help="a new file; for dicom and research, a folder or .zip")
    export.add_argument("--campaign", metavar="NAME", help="needed where there are several")
    export.add_argument("--record-numbers", action="store_true", help="for fhir and dicom, add each record number")
    rotate = commands.add_parser("rotate-key", parents=[data], help="seal and sign with a new key from now on")
    steps = rotate.add_mutually_exclusive_group()
    steps.add_argument("--prepare", action="store_true", help="only write the key, to copy it to other hosts first")
    steps.add_argument("--reseal", action="store_true", help="also move all that is stored, and search, to the new key")
    steps.add_argument("--resume", action="store_true", help="finish a --reseal that was stopped")
    return parser


def _add_backup_commands(commands: Any, data: argparse.ArgumentParser) -> None:  # noqa: ANN401
    backup = commands.add_parser("backup", parents=[data], help="make an encrypted backup")
    where = "a new file; or a folder or s3://BUCKET to add to (default: the place chosen in the dashboard)"
    backup.add_argument("target", nargs="?", metavar="WHERE", help=where)
    backup.add_argument(
        "--test", action="store_true", help="restore the newest backup as a test; with WHERE, a new one"
    )
    restore = commands.add_parser("restore", parents=[data], help="restore into an empty installation")
    restore.add_argument("source", metavar="WHERE", help="a backup's file, or the folder or s3://BUCKET of backups")
    restore.add_argument(
        "--before", type=datetime.fromisoformat, metavar="TIME", help='an older one, such as "2027-01-05 14:00"'
    )


def _sender_options() -> argparse.ArgumentParser:
    sender = argparse.ArgumentParser(add_help=False)
    sender.add_argument("--server", required=True, metavar="URL")
    token = os.environ.get("OKULO_TOKEN")
    sender.add_argument("--token", default=token, required=not token, help="a device token (default: OKULO_TOKEN)")
    sender.add_argument("--certificate", type=Path, metavar="FILE", help="okulo.crt, from a server that uses --lan")
    sender.add_argument("--camera", metavar="NAME", help="the campaign's camera that took them, for its calibration")
    sender.add_argument("--site", metavar="NAME", help="the campaign's site where they were taken, for referrals")
    sender.add_argument("--pattern", help="how the files are named, such as {number}_{side}_{date}")
    return sender


def _add_station_command(commands: Any, sender: argparse.ArgumentParser) -> None:  # noqa: ANN401
    station = commands.add_parser("station", parents=[sender], help="take photographs from a clinic's cameras all day")
    station.add_argument("--watch", type=Path, metavar="DIR", help="the folder that the camera writes to")
    station.add_argument("--dicom-port", type=port, metavar="N", help="default: 11112, unless it only watches")
    station.add_argument("--data", type=Path, metavar="DIR", help="the outbox (default: a folder of the user's)")
    station.add_argument("--host", help="the address that DICOM listens on (default: 127.0.0.1)")
    station.add_argument(
        "--allow", action="append", default=[], metavar="TITLE@IP", help="a camera that may call from the network"
    )
    station.add_argument("--page-port", type=port, metavar="N", help="for the clinic page (default: 8104 if free)")
    station.add_argument("--previous-token", metavar="TOKEN", help="opens an outbox whose key the server never had")


def _add_import_command(commands: Any, data: argparse.ArgumentParser, jsonl: argparse.ArgumentParser) -> None:  # noqa: ANN401
    people = commands.add_parser("import-people", parents=[data, jsonl], help="add a roster's people to the register")
    people.add_argument("file", type=Path, metavar="FILE", help="a CSV or XLSX file")
    people.add_argument("--dry-run", action="store_true", help="say what would happen to each row, and change nothing")
    people.add_argument("--campaign", metavar="NAME", help="needed where there are several")
    people.add_argument(
        "--column", action="append", default=[], metavar="HEADING=DETAIL", help="say what a column holds, as Tel2=phone"
    )
    people.add_argument("--heading-row", type=int, choices=range(31), metavar="N", help="or 0 if there are no headings")
    people.add_argument("--dates", choices=("day-first", "month-first"), help="where the file doesn't show which")
    people.add_argument("--encoding", default="utf-8-sig", help="of a CSV file that isn't UTF-8, such as cp1252")
    people.add_argument("--overwrite", action="store_true", help="where the register differs, take the file's details")


def _add_training_commands(commands: Any, jsonl: argparse.ArgumentParser, paths: argparse.ArgumentParser) -> None:  # noqa: ANN401
    run = argparse.ArgumentParser(add_help=False, parents=[jsonl])
    run.add_argument("recipe", metavar="RECIPE", help="such as mobilenet, gate or oct")
    run.add_argument("data_sets", nargs="+", type=Path, metavar="DATA", help="a labels file, or a data set's folder")
    run.add_argument("--work", type=Path, metavar="DIR", help="for checkpoints and prepared images")

    train = commands.add_parser("train", parents=[run], help="train a bundle (needs the train extra)")
    train.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the bundle goes")
    train.add_argument("--images", type=count, metavar="N", help="draw this many images in all")
    train.add_argument("--enhancement", metavar="STEPS", help="replace the recipe's chain, such as gaussian,clahe")
    train.add_argument("--learning-rate", type=fraction, metavar="RATE")
    train.add_argument("--head-width", type=count, metavar="N", help="end in a dense layer of this width")
    train.add_argument("--dropout", type=lambda text: 0.0 if text == "0" else fraction(text), metavar="SHARE")
    train.add_argument("--folds", type=int, choices=range(2, 21), metavar="K", help="cross-validate by patient")
    train.add_argument(
        "--labels", action="append", default=[], type=Path, metavar="FILE", help="a table of more labels"
    )
    train.add_argument("--notes", type=Path, metavar="FILE", help="Markdown for the card: credits, terms and limits")

    search = commands.add_parser("search", parents=[run], help="search for a recipe's settings (needs the train extra)")
    search.add_argument("--trials", type=count, default=20, metavar="N", help="in all, with those of earlier runs")

    explain = commands.add_parser("explain", parents=[paths], help="draw Grad-CAM and saliency (needs the train extra)")
    explain.add_argument("--bundle", default="mobilenet", help="a shipped bundle's name, or a bundle's folder")
    explain.add_argument("--output", metavar="NAME", help="the output to explain, such as referable or dme")
    explain.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the pictures go")


def main(arguments: list[str] | None = None) -> int:
    use_utf8_in_files()
    options = build_parser().parse_args(arguments)
    expand_wildcards(options)
    try:
        command = import_module(f"okulo.cli.commands.{options.command.replace('-', '_')}")
        return int(command.run(options))
    except (OperatorError, BundleError) as error:
        print(f"okulo: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt, BrokenPipeError:
        return INTERRUPTED
