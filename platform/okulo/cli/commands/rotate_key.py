"""Runs `okulo rotate-key`, which moves the installation to new keys."""

from argparse import Namespace

from okulo.cli.progress import counted
from okulo.config.data_folder import start_django


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.backups import key_replacement
    from okulo.ops import installation, rotation
    from okulo.vault import keys

    installation.check()
    if options.prepare:
        print(f"Copy {keys.prepare_sealing_key()} to every other host, then run `okulo rotate-key`.")
        return 0
    if not options.reseal and not options.resume:
        _announce(rotation.rotate())
        return 0
    with key_replacement.TURN.taken():
        if options.reseal:
            rotation.ask()
        if key_id := rotation.begin_as_asked():
            _announce(key_id)
        problems = list(filter(None, counted(rotation.finish_as_asked(), "Sealing again")))
    for problem in problems:
        print(f"{problem} It was left as it was.")
    return int(bool(problems))


def _announce(key_id: str) -> None:
    print(f"Everything is now sealed to the key {key_id}. Keep the old keys, and make a new backup.", flush=True)
