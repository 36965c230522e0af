"""Times the published pipeline beside ours on one core, from the bytes of a 2880x2160 JPEG to the result.

Usage: python -m benchmarks.pipeline FOLDER_OF_FUNDUS_PHOTOGRAPHS
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np
import timm
import torch

from benchmarks.timing import as_handheld_jpeg
from okulo.common.image_files import find_files
from okulo_vision.analyser import shared_analyser
from okulo_vision.kept_image import anonymise

ROUNDS = 5


def published_pipeline() -> Callable[[bytes], object]:
    """Builds the pipeline of Chakour et al., 2025, as their audit reads it. Its weights don't affect the time."""
    network = timm.create_model("densenet121", pretrained=True, num_classes=1).eval()

    @torch.inference_mode()
    def run(data: bytes) -> float:
        image = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
        lab = cv2.cvtColor(cv2.GaussianBlur(image, (0, 0), 1.5), cv2.COLOR_BGR2LAB)
        lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0])
        scaled = cv2.cvtColor(lab, cv2.COLOR_LAB2RGB).astype(np.float32) / 255
        corrected = scaled ** np.float32(np.log(0.5) / np.log(scaled.mean()))
        small = torch.from_numpy(cv2.resize(corrected, (224, 224))).permute(2, 0, 1)[None]
        return float(network(small).sigmoid())

    return run


def milliseconds(work: Callable[[bytes], object], data: bytes) -> float:
    start = time.perf_counter()
    work(data)
    return (time.perf_counter() - start) * 1000


def command_line(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "eye.jpg").write_bytes(data)
        subprocess.run([sys.executable, "-m", "okulo", "analyse", folder], check=True, capture_output=True)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    photographs = [as_handheld_jpeg(path) for path in find_files([Path(sys.argv[1])])]
    fields = {data: shared_analyser().analyse_bytes(data).field for data in photographs}
    pipelines: dict[str, Callable[[bytes], object]] = {
        "Published pipeline": published_pipeline(),
        "Okulo": lambda data: shared_analyser().analyse_bytes(data).summary(),
        "Anonymised copy for readers": lambda data: anonymise(data, fields[data]),
    }
    times: dict[str, list[float]] = {name: [] for name in pipelines}
    for data in photographs:
        for name, work in pipelines.items():
            times[name].append(median(milliseconds(work, data) for _ in range(ROUNDS)))
    for name, taken in times.items():
        print(f"{name}: {mean(taken):.1f} ms")
    print(f"Ratio: {mean(times['Published pipeline']) / mean(times['Okulo']):.1f} times faster")
    print(f"okulo analyse on one file: {median(milliseconds(command_line, each) for each in photographs):.0f} ms")


if __name__ == "__main__":
    main()
