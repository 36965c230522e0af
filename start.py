"""Installs what is missing, then starts Okulo. It works on Windows, macOS and Linux, with Python 3.9 or newer.

python start.py                   runs `okulo serve`
python start.py --demo            gives these options to `okulo serve`
python start.py analyse FOLDER    runs any other `okulo` command
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from scripts.computers import SetupError
from scripts.environment import PYTHON, set_up

OPERATOR_ERROR = 2


def okulo_arguments(given: list[str]) -> list[str]:
    """Gives the command line for `okulo`, which serves unless another command is named."""
    names_a_command = given and not given[0].startswith("-")
    return given if names_a_command else ["serve", *given]


def install_and_run(arguments: list[str]) -> int:
    try:
        set_up()
    except SetupError as error:
        print(error, file=sys.stderr)
        return OPERATOR_ERROR
    command = [str(PYTHON), "-P", "-m", "okulo", *okulo_arguments(arguments)]
    if os.name == "posix":
        os.execv(command[0], command)
    # Windows can't replace a process. Ctrl+C reaches Okulo too, and this waits for it to stop.
    signal.signal(signal.SIGINT, lambda *_signal: None)
    return subprocess.call(command)


def main() -> int:
    status = install_and_run(sys.argv[1:])
    if status == OPERATOR_ERROR and os.name == "nt" and not sys.argv[1:]:
        # After a double click, the window would close before anyone had read why.
        with suppress(EOFError):
            input("Press Enter to close.")
    return status


if __name__ == "__main__":
    sys.exit(main())
