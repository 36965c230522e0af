"""Steps that the tests of keys and backups share."""

from django.test import Client

from tests.server.world import PASSWORD, set_password

PASSPHRASE = "four quite unrelated words"


def keyholder(user):
    """Returns a browser in which the user has just typed their password."""
    set_password(user, PASSWORD)
    client = Client()
    client.post("/sign-in/", {"username": user.username, "password": PASSWORD})
    return client


def keep_sheet(client):
    """Shows the recovery sheet and types its key back. Returns the key as it is printed."""
    key = client.get("/status/recovery-sheet/").context["key"]
    assert client.post("/status/recovery-sheet/check/", {"key": key.lower().replace("-", " ")}).status_code == 302
    return key


def lock(client, passphrase=PASSPHRASE):
    return client.post("/status/keys/", {"way": "passphrase", "passphrase": passphrase, "again": passphrase})
