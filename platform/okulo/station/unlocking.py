"""Gets the key of a station's folder, whichever token the station now has."""

from okulo.api.client import ServerError, UnreachableError
from okulo.common.errors import OperatorError
from okulo.station.campaign import CAMPAIGN
from okulo.station.key import UNDER_SERVER, Key, store_key, stored_key
from okulo.station.options import Options
from okulo.station.outbox import FILES, PHOTOS
from okulo.station.sealed_folder import SUFFIX
from okulo.station.server import Server
from okulo.station.visits import VISITS
from okulo.vault.durable import write_durably

ANOTHER_TOKEN = (
    "The outbox in {folder} was sealed under another token, and nothing in it has been changed. {why} "  # noqa: S105
    "Give that token too, as --previous-token, or choose another folder with --data."
)
# All else that the key seals. Without the key it is of no use, and is made again.
REMADE = (PHOTOS, CAMPAIGN)


def unlock(options: Options, server: Server) -> Key:
    """Opens the folder's key, or makes one. A new token takes over the key, so that nothing waiting is stranded."""
    if key := stored_key(options.data, options.token):
        return key
    key = _recover(options, server) or _start_afresh(options)
    store_key(options.data, key, options.token)
    return key


def _recover(options: Options, server: Server) -> Key | None:
    """Gives the earlier key, or None if nothing of value is sealed with it and it can't be had."""
    if options.previous_token and (key := stored_key(options.data, options.previous_token)):
        return key
    why = "The server has no copy of its key, since the station had not reached it."
    if (copy := options.data / UNDER_SERVER).exists():
        try:
            server.read_device()
            return server.open_key(copy.read_bytes())
        except UnreachableError:
            why = "The server can open it, so start the station once while it can be reached."
        except ServerError as error:
            why = f"The server would not open it: {error}"
    if any(any((options.data / name).glob(f"*{SUFFIX}")) for name in (FILES, VISITS)):
        raise OperatorError(ANOTHER_TOKEN.format(folder=options.data, why=why))
    return None


def _start_afresh(options: Options) -> Key:
    for name in REMADE:
        for sealed in (options.data / name).glob(f"*{SUFFIX}"):
            sealed.unlink()
    (options.data / UNDER_SERVER).unlink(missing_ok=True)
    return Key.new()


def keep_copy_for_server(options: Options, server: Server, key: Key) -> None:
    """Seals the key to the server's present one, which changes when that is rotated."""
    copy = options.data / UNDER_SERVER
    if not (copy.exists() and server.is_sealed_to_present_key(copy.read_bytes())):
        write_durably(copy, server.seal_key(key))
