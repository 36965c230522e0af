from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from okulo.image_files import find_files
from okulo.project.file_report import Row, report, row_for
from okulo_worker.vision.analyser import Analyser, shared_analyser
from okulo_worker.vision.decode import read_file
from okulo_worker.vision.manifest import DEFAULT_GRADER
from okulo_worker.vision.photo import UnreadableImageError

# Each thread first compiles the grader, which takes as long as grading this many files.
FILES_TO_REPAY_A_THREAD = 8


def run(options: Namespace) -> int:
    files = find_files(options.paths)
    # The decoders and the networks release the interpreter's lock, so threads use every core.
    pool = ThreadPoolExecutor(min(options.workers, 1 + len(files) // FILES_TO_REPAY_A_THREAD))
    try:
        analyser = shared_analyser(options.grader or DEFAULT_GRADER, options.oct)
        return report(pool.map(partial(_analyse, analyser), files), len(files), jsonl=options.jsonl)
    finally:
        pool.shutdown(cancel_futures=True)


def _analyse(analyser: Analyser, path: Path) -> Row:
    try:
        return row_for(path, analyser.analyse_bytes(read_file(path)).summary())
    except UnreadableImageError as error:
        return row_for(path, {"error": str(error)})
