"""Compares enhancement chains by image measures, and by a small model trained with each. Uses `val` only.

Usage: python -m benchmarks.enhancement OUTPUT_FOLDER DATA_SET...
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import mean

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from okulo_training.examples import read_examples
from okulo_training.preparation import local_mean
from okulo_training.recipes import LOCAL_MEAN
from okulo_vision.decode import decode, read_file
from okulo_vision.enhance import enhance
from okulo_vision.field import find_field
from okulo_vision.photo import Pixels

CHAINS = ("local_mean", "none", "gaussian,clahe,adaptive_gamma", "median,clahe", "green_channel,clahe")


def okulo(*arguments: object) -> str:
    command = [sys.executable, "-m", "okulo", *map(str, arguments), "--jsonl"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def enhanced(rgb: Pixels, mask: Pixels, chain: str) -> Pixels:
    return local_mean(enhance(rgb, mask, ())) if chain == LOCAL_MEAN else enhance(rgb, mask, chain.split(","))[..., :3]


def image_measures(squares: list[tuple[Pixels, Pixels]], chain: str) -> list[str]:
    """Gives SSIM, PSNR and the gain in the green channel's standard deviation, in the middle of the field."""
    if chain == "none":
        return ["", "", ""]
    middle = np.s_[96:-96, 96:-96]
    rows = []
    for rgb, mask in squares:
        before = rgb[middle]
        after = enhanced(rgb, mask, chain)[middle]
        similarity = structural_similarity(before, after, channel_axis=2)
        rows.append((similarity, peak_signal_noise_ratio(before, after), after[..., 1].std() / before[..., 1].std()))
    return [f"{value:.2f}" for value in np.mean(rows, axis=0)]


def model_measures(out: Path, data_sets: list[Path], chain: str) -> list[str]:
    if not (out / chain / "card.md").exists():
        okulo("train", "trial", *data_sets, "--enhancement", chain, "--out", out / chain, "--work", out)
    results = list(map(json.loads, okulo("evaluate", *data_sets, "--bundle", out / chain, "--split=val").splitlines()))
    return [f"{mean(each['qwk'] for each in results):.3f}", f"{mean(each['referable']['auc'] for each in results):.3f}"]


def main(out: Path, data_sets: list[Path]) -> None:
    examples = [example for path in data_sets for example in read_examples(path) if example.split == "val"]
    photos = (decode(read_file(example.path)).rgb for example in examples[::10])
    squares = [find_field(rgb).square(rgb, 512) for rgb in photos]
    print("| Chain | SSIM | PSNR, dB | Contrast gain | Kappa | Referable AUC |\n|---|---|---|---|---|---|")
    for chain in CHAINS:
        cells = [f"`{chain}`", *image_measures(squares, chain), *model_measures(out, data_sets, chain)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
