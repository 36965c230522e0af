"""Runs `okulo analyse`, which grades image files on this machine, with no server."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from okulo.cli.file_report import Row, reason_for, report, row_for
from okulo.common.image_files import find_files
from okulo_vision.analyser import Analyser, shared_analyser
from okulo_vision.decode import read_file, room_for_file
from okulo_vision.manifest import DEFAULT_MODEL, BundleError

# Each thread first compiles the model, which takes as long as grading this many files.
FILES_TO_REPAY_A_THREAD = 8


def run(options: Namespace) -> int:
    files = find_files(options.paths)
    # The decoders and the networks release the interpreter's lock, so threads use every core.
    pool = ThreadPoolExecutor(min(options.workers, 1 + len(files) // FILES_TO_REPAY_A_THREAD))
    try:
        analyser = shared_analyser(options.grader or DEFAULT_MODEL, options.oct)
        return report(pool.map(partial(_analyse, analyser), files), len(files), jsonl=options.jsonl)
    finally:
        pool.shutdown(cancel_futures=True)


def _analyse(analyser: Analyser, path: Path) -> Row:
    try:
        with room_for_file(path):
            return row_for(path, analyser.analyse_bytes(read_file(path)).summary())
    except BundleError:
        raise
    except Exception as error:  # noqa: BLE001 - whatever is wrong with one file, the others need their results
        return row_for(path, {"error": reason_for(error)})
