"""The tests' faults, many times over, during a steady load.

Usage: python -m benchmarks.faults [ROUNDS [SEED]]
"""

import sys
import tempfile
from pathlib import Path

from tests import faults


def main(rounds: int = 8, seed: int = 1) -> None:
    for mode, kinds in faults.FAULTS.items():
        with tempfile.TemporaryDirectory() as folder, faults.deployment(mode, Path(folder)) as system:
            acknowledged = faults.inflict(system, kinds * rounds, seed)
            unanalysed = faults.check_nothing_is_lost(system, acknowledged)
        print(
            f"{mode}: {len(kinds) * rounds} faults, {len(acknowledged)} captures acknowledged and none lost,", end=" "
        )
        print(f"{unanalysed} sent to a person unanalysed", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
