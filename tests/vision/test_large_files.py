"""A huge or oddly shaped file is read within the memory limit, or refused at once."""

import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from okulo_vision.analyser import shared_analyser
from okulo_vision.decode import page_count
from okulo_vision.kept_image import anonymise
from okulo_vision.photo import UnreadableImageError
from tests.deployment import json_lines
from tests.images import encode, retina

RGB = 2
RGBA = 6
# Runs `okulo` in a child, and ends its error output with the child's peak memory in kilobytes.
MEASURED = """import resource, subprocess, sys
subprocess.run([sys.executable, "-c", "from okulo.cli.main import main; main()", *sys.argv[1:]])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def png(width, height, depth=8, kind=RGBA, rows=b""):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = struct.pack(">2I5B", width, height, depth, kind, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: png(9950, 9950, 16, RGB), "too large to read"),
        (lambda: encode(Image.new("L", (6000, 6000)), "WEBP", method=0, lossless=True), "too large to read"),
        (lambda: png(70_000, 300), "30,000 pixels"),
        (lambda: png(1, 99_000_000), "30,000 pixels"),
        (lambda: bytes(250_000_001), "250 MB"),
    ],
)
def test_a_file_that_would_not_fit_is_refused_from_its_header(make, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        page_count(make())


@pytest.mark.parametrize("size", [(30_000, 1), (1, 30_000), (30_000, 100), (100, 30_000)])
def test_the_longest_picture_is_analysed_and_kept(size):
    data = encode(retina(100).resize(size), "BMP")
    analysis = shared_analyser().analyse_bytes(data)
    assert anonymise(data, analysis.field).content
    assert anonymise(data, is_scan=True).slices == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is counted differently elsewhere")
def test_huge_files_take_turns_and_stay_under_a_gigabyte(tmp_path):
    squeezer = zlib.compressobj(1)
    row = b"\0" + b"\xc8\x50\x20\xff" * 9950
    huge = png(9950, 9950, rows=b"".join(squeezer.compress(row) for _ in range(9950)) + squeezer.flush())
    for number in range(8):
        (tmp_path / str(number)).write_bytes(huge if number < 2 else encode(retina(300)))
    command = [sys.executable, "-c", MEASURED, "analyse", tmp_path, "--jsonl", "--workers", "2"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [row["error"] for row in json_lines(finished)] == [None] * 8
    assert int(finished.stderr.split()[-1]) * 1024 < 1_000_000_000
