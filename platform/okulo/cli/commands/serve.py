"""Runs `okulo serve`, which starts the web server and, without Redis, its own workers."""

import multiprocessing
import os
import socket
import sys
from argparse import Namespace
from pathlib import Path

from django.conf import settings
from django.db import connections

from okulo.cli import at_boot
from okulo.common.errors import OperatorError
from okulo.config.data_folder import data_folder, key_folder, start_django
from okulo.config.environment import public_url
from okulo.config.served_url import remember_served_url
from okulo.ops import processes
from okulo.ops.web.server import serve_until_stopped


def run(options: Namespace) -> int:
    multiprocessing.set_start_method("spawn")
    folder = (options.data or data_folder("okulo-demo" if options.demo else "okulo")).expanduser()
    if options.at_boot:
        (at_boot.turn_on if options.at_boot == "on" else at_boot.turn_off)(folder.resolve())
        return 0
    host = options.host or "127.0.0.1"
    if options.lan:
        from okulo.ops.lan import address

        host = address.choose(folder, options.host, options.port, address.own_addresses())
        os.environ["OKULO_URL"] = f"https://{host}:{options.port}"
    _check_port(host, options.port)
    _open_keys(folder, options.port)
    start_django(folder, create=True)
    from okulo.accounts.users import first_administrator_link
    from okulo.ops import installation

    installation.upgrade()
    url = settings.PUBLIC_URL or f"http://127.0.0.1:{options.port}"
    remember_served_url(settings.DATA_FOLDER, url)
    settings.OWN_URL = url
    print(f"Okulo is decision support, not an approved medical device.\n\nData       {settings.DATA_FOLDER}")
    print(f"Dashboard  {url}/\nPhone app  {url}/capture/\n")
    tls = _open_to_the_camp(host, options.port) if options.lan else None
    if options.demo:
        _prepare_demo(options.demo, with_history=not options.no_history)
    elif link := first_administrator_link():
        print(f"Set up the clinic, beginning with the first administrator's password, here:\n{url}{link}\n")
    if settings.REDIS_URL:
        print("Server mode: photographs are analysed by `okulo worker`, with `okulo beat` beside it.")
    else:
        from okulo_worker import housekeeping

        installation.check_models()
        processes.keep_workers_running(options.workers)
        housekeeping.start()
    sys.stdout.flush()
    connections.close_all()
    serve_until_stopped(host, options.port, options.web_processes, tls)
    return 0


def _open_keys(folder: Path, port: int) -> None:
    """Waits for a person where the keys need one. In server mode nobody is there, and `start_django` says so."""
    keys = key_folder(folder)
    keys.reserve_master_key()
    if not keys.open_unattended() and not os.environ.get("REDIS_URL"):
        from okulo.ops.unlocking import await_passphrase

        await_passphrase(keys, port, public_url() or "/")


def _check_port(host: str, port: int) -> None:
    """Refuses a port that is in use, or this server and another Okulo would each get half the requests."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        advice = "Okulo may be running already. Try another --port if it isn't."
        raise OperatorError(f"Can't listen on {host}, port {port}: {error}. {advice}") from error


def _open_to_the_camp(host: str, port: int) -> Path:
    """Serves the page where phones come to trust this machine, and returns the server's certificate file."""
    from okulo.ops.lan import address, certificates, welcome

    _check_port(host, port + 1)
    _, root = certificates.authority(settings.KEY_FOLDER)
    welcome.serve_welcome(host, port + 1, settings.PUBLIC_URL, root)
    welcome.print_steps(host, port + 1, root)
    address.remember(settings.DATA_FOLDER, host, port)
    return certificates.issue(settings.KEY_FOLDER, host)


def _prepare_demo(folder: Path | bool, *, with_history: bool) -> None:  # noqa: FBT001 - as argparse gives it
    from okulo.common.image_files import find_files
    from okulo.ops import demo
    from okulo_vision.photo import UnreadableImageError

    secrets = demo.prepare()
    if isinstance(folder, Path):
        for path in find_files([folder]):
            try:
                demo.add_file(path)
            except UnreadableImageError as error:
                print(f"Left out {str(path)!r}: {error}", file=sys.stderr)
    elif with_history:
        demo.add_history()
    demo.add_sample_case()
    print(f"{'Username':<17}Password")
    for account in secrets["accounts"].values():
        print(f"{account['username']:<17}{account['password']}")
    print(f"\nDevice token for `okulo upload`: {secrets['device_token']}\n")
