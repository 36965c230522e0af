from argparse import Namespace

from okulo.project.data_folder import start_django
from okulo.project.progress import counted


def run(options: Namespace) -> int:
    start_django(options.data)
    from okulo.project import installation, rotation
    from okulo.vault import keys

    installation.check()
    if options.prepare:
        print(f"Copy {keys.prepare_sealing_key()} to every other host, then run `okulo rotate-key`.")
        return 0
    print(f"Everything is now sealed to the key {rotation.rotate()}. Keep the old keys, and make a new backup.")
    damaged = [name for name in counted(rotation.reseal(), "Sealing again") if name] if options.reseal else []
    for name in damaged:
        print(f"{name} is missing or damaged, and was left as it was.")
    return int(bool(damaged))
