"""Runs `okulo rotate-key`, which moves the installation to a new sealing key."""

from argparse import Namespace

from okulo.cli.progress import counted
from okulo.config.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.ops import installation, rotation
    from okulo.vault import keys

    installation.check()
    if options.prepare:
        print(f"Copy {keys.prepare_sealing_key()} to every other host, then run `okulo rotate-key`.")
        return 0
    print(f"Everything is now sealed to the key {rotation.rotate()}. Keep the old keys, and make a new backup.")
    if not options.reseal:
        return 0
    problems = list(filter(None, counted(rotation.reseal(), "Sealing again")))
    for problem in problems:
        print(f"{problem} It was left as it was.")
    return int(bool(problems))
