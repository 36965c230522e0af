"""Runs `okulo analyse`, which grades image files on this machine, with no server."""

from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

from okulo.cli.calibration_file import threshold_in
from okulo.cli.file_report import Row, reason_for, report, row_for
from okulo.cli.visit_report import report_visits, visit_row
from okulo.common.errors import OperatorError
from okulo.common.file_identity import group_visits, identify_files
from okulo.common.file_patterns import Pattern
from okulo.common.image_files import find_files
from okulo_vision.analyser import Analyser, shared_analyser
from okulo_vision.decode import read_file, room_for_file
from okulo_vision.manifest import DEFAULT_MODEL, BundleError
from okulo_vision.visit import visit_threshold

# Each thread first compiles the model, which takes as long as grading this many files.
FILES_TO_REPAY_A_THREAD = 8


def run(options: Namespace) -> int:
    if options.calibration and not options.by_visit:
        raise OperatorError("A calibration is for a person's whole visit, so --calibration needs --by-visit.")
    files = find_files(options.paths)
    # The decoders and the networks release the interpreter's lock, so threads use every core.
    pool = ThreadPoolExecutor(min(options.workers, 1 + len(files) // FILES_TO_REPAY_A_THREAD))
    try:
        analyser = shared_analyser(options.grader or DEFAULT_MODEL, options.oct)
        if options.by_visit:
            return _by_visit(options, files, analyser, pool)
        return report(pool.map(partial(_analyse, analyser), files), len(files), jsonl=options.jsonl)
    finally:
        pool.shutdown(cancel_futures=True)


def _by_visit(options: Namespace, files: Sequence[Path], analyser: Analyser, pool: ThreadPoolExecutor) -> int:
    thresholds = analyser.grading_model.manifest.thresholds
    threshold = threshold_in(options.calibration, analyser.id) if options.calibration else visit_threshold(thresholds)
    identities = identify_files(files, Pattern(options.pattern) if options.pattern else None)
    visits = group_visits(identities)
    pages = pool.map(partial(_analyse_pages, analyser), [files[at] for visit in visits for at in visit])
    rows = (
        visit_row([identities[at] for at in visit], list(islice(pages, len(visit))), thresholds, threshold)
        for visit in visits
    )
    return report_visits(rows, len(visits), jsonl=options.jsonl)


def _analyse(analyser: Analyser, path: Path) -> Row:
    return row_for(path, _analyse_pages(analyser, path)[0])


def _analyse_pages(analyser: Analyser, path: Path) -> list[Row]:
    """Gives a row for each page of a file, the most urgent first, or one that says why the file was refused."""
    try:
        with room_for_file(path):
            pages = analyser.analyse_pages(read_file(path))
        return [{"file": str(path), "error": None} | page.summary() for page in pages]
    except BundleError:
        raise
    except Exception as error:  # noqa: BLE001 - whatever is wrong with one file, the others need their results
        return [{"file": str(path), "error": reason_for(error)}]
