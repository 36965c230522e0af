"""Replacing the audit and search keys, and that nothing sealed or digested is missed."""

# ruff: noqa: SLF001 - a forger uses the log's own functions, and Django names its `_meta` so

import re
from pathlib import Path
from uuid import uuid4

import pyotp
import pytest
from django.apps import apps
from django.db import connection
from django.db.models import BinaryField

import okulo
from okulo.accounts import second_factor
from okulo.audit import log
from okulo.audit.models import Action, ChainHead, Event
from okulo.backups import key_replacement, tables
from okulo.common.errors import OperatorError
from okulo.exchange.roster.turns import turn_to_import
from okulo.ops import installation, rotation
from okulo.people import matching
from okulo.people.models import Person, SearchTerm, Withdrawal
from okulo.vault import digests, keys
from okulo.vault.sealed_columns import PREFIX, HasSealedColumns
from tests.server.safekeeping import keyholder
from tests.server.test_withdrawal import ESI, ROW, import_rows, left_out, withdraw

pytestmark = pytest.mark.usefixtures("own_folder")
KOFI = {"name": "Kofi Example", "phone": "0205550111", "date_of_birth": "1950-01-02", "reference": "MRN-8"}
# Each module that puts files in the store, and how backups and resealing find them.
WRITERS_TO_THE_STORE = {
    "analysis/grading_models.py": "InstalledModel.weights_name",
    "analysis/results.py": "Capture.image",
    "ops/synthetic/history.py": "Capture.image",
    "screening/capture_intake.py": "Capture.upload",
    "validation/intake.py": "nothing: a study's file is deleted once it is analysed, and asked for again if it is lost",
    "ops/probes.py": "nothing: it is empty",
    "ops/rotation.py": "what they were found by",
}
UNSEALED_BYTES = {"arrays"}
FIELD_TYPES_TRIED = re.compile(
    r"(Binary|Boolean|Char|Date|DateTime|Duration|Float|JSON|Text|Time|UUID|\w*Auto|\w*Integer)Field"
)


def replace_keys():
    rotation.ask()
    rotation.begin_as_asked()
    assert not any(rotation.finish_as_asked())


def whole_database():
    return repr([list(model._base_manager.values_list()) for model in tables.saved_models()])


def chain_problems():
    return list(filter(None, log.check_chain()))


def test_no_search_digest_outlives_its_key_and_everyone_is_still_known(world):
    kofi = world.visit((), identity=KOFI)
    withdraw(world, world.visit((), identity=ESI))
    secret = pyotp.random_base32()
    codes = second_factor.turn_on(world.reader, secret, pyotp.TOTP(secret).now())
    for code in codes[:2]:
        old = [
            *Person.objects.values_list("name_key", "phone_key", "birth_key", "reference_key").get(id=kofi.person_id),
            *SearchTerm.objects.values_list("term", flat=True),
            *Withdrawal.objects.get().digests.values(),
        ]
        assert all(str(digest) in whole_database() for digest in old)
        replace_keys()
        stored = whole_database()
        assert not [digest for digest in old if str(digest) in stored]
        assert list(matching.doubles_of(Person(campaign=world.campaign), KOFI)) == [kofi.person]
        assert left_out(import_rows(world, ROW)[0]) == [2]
        assert world.put_visit(kofi.id, identity=KOFI).status_code == 200
        second_factor.check_code(world.reader, code)
    assert not chain_problems()


def test_a_stopped_change_of_search_key_refuses_to_guess_and_is_finished_at_the_next_start(world):
    kofi = world.visit((), identity=KOFI)
    keyholder(world.administrator).post("/status/keys/", {"replace": ""})
    with turn_to_import(world.campaign), pytest.raises(OperatorError, match="An import is running"):
        rotation.begin_as_asked()
    rotation.begin_as_asked()
    digests.await_other_processes()
    assert world.put_visit(uuid4(), identity=KOFI).status_code == 503
    installation.upgrade()
    assert list(matching.doubles_of(Person(campaign=world.campaign), KOFI)) == [kofi.person]
    assert key_replacement.is_unfinished()
    assert not any(rotation.finish_as_asked())
    assert not key_replacement.is_unfinished()


def let_events_be_changed():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DROP TRIGGER audit_event_no_update")
            cursor.execute("DROP TRIGGER audit_event_no_delete")
        else:
            cursor.execute("DROP TRIGGER audit_event_append_only ON audit_event")


@pytest.mark.parametrize("forgery", ["keep the handing on", "go back to the old key"])
def test_the_old_audit_key_can_forge_nothing(world, django_capture_on_commit_callbacks, forgery):
    with django_capture_on_commit_callbacks(execute=True):
        rotation.rotate()
    assert not chain_problems()
    let_events_be_changed()
    if forgery == "go back to the old key":
        Event.objects.filter(action=Action.AUDIT_KEY_ROTATED).delete()
    head = ChainHead.objects.get()
    head.digest = ""
    for event in Event.objects.order_by("number"):
        event.actor = "someone else"
        event.digest = log._digest(event, head.digest, "")
        event.save()
        head.number = event.number
        head.digest = event.digest
    head.key_id = ""
    head.signature = log._signature(head)
    head.save()
    assert "a key that was replaced" in chain_problems()[0]


def test_a_new_audit_key_hides_no_earlier_tampering(world):
    ChainHead.objects.update(signature="forged")
    rotation.rotate()
    assert "head is missing or was altered" in chain_problems()[0]
    assert not keys.missing_keys()


def test_every_table_is_backed_up_and_every_column_is_of_a_kind_that_is_handled():
    saved = {model._meta.db_table for model in [*tables.saved_models(), *tables.NOT_SAVED]}
    assert {name for name in connection.introspection.table_names() if not re.match("django_|auth_", name)} == saved
    for model in apps.get_models():
        for field in tables.saved_fields(model):
            assert FIELD_TYPES_TRIED.fullmatch(tables.type_of(field)), field
            if field.name.startswith(PREFIX) or (isinstance(field, BinaryField) and field.name not in UNSEALED_BYTES):
                assert field.name.startswith(PREFIX), field
                assert isinstance(field, BinaryField), field
                assert issubclass(model, HasSealedColumns), field


def test_every_stored_file_is_named_where_backups_look():
    """A module that is new here must keep its files' names in a `StoredName` column."""
    root = Path(okulo.__file__).parent
    writers = [path for path in root.rglob("*.py") if re.search(r"\bstore\.(put|stage)\(", path.read_text())]
    assert {path.relative_to(root).as_posix() for path in writers} <= set(WRITERS_TO_THE_STORE)
