"""Brings about the tests' faults, many times over, during a steady load.

Usage: python -m benchmarks.faults [ROUNDS [SEED]]

With TMPDIR on a disk of under 1 GB that nothing else uses, that disk is also really filled.
"""

import sys
import tempfile
from pathlib import Path

from tests import faults


def main(rounds: int = 8, seed: int = 1) -> None:
    extra = [faults.really_fill_the_disk] if faults.is_on_a_small_disk(tempfile.gettempdir()) else []
    for mode, usual in faults.FAULTS.items():
        kinds = usual + extra
        with tempfile.TemporaryDirectory() as folder, faults.deployment(mode, Path(folder)) as system:
            acknowledged = faults.inflict(system, kinds * rounds, seed)
            unanalysed = faults.check_nothing_is_lost(system, acknowledged)
        print(
            f"{mode}: {len(kinds) * rounds} faults, {len(acknowledged)} captures acknowledged and none lost,", end=" "
        )
        print(f"{unanalysed} sent to a person unanalysed", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
