"""Keys that go missing while the server runs."""

import secrets
import shutil
import uuid

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.test import Client

from okulo.analysis.models import ANALYSIS_LANES, Job
from okulo.api.wire import SEALED_TYPE
from okulo.screening.models import Capture
from okulo.vault import keys
from okulo_worker.process import process_next
from tests.server.world import healthy


def another_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


MISHAPS = {
    "folder removed": lambda folder, _old, _new: shutil.rmtree(folder),
    "current key removed": lambda _folder, _old, new: new.unlink(),
    "old key removed": lambda _folder, old, _new: old.unlink(),
    "key cut short": lambda _folder, _old, new: new.write_bytes(new.read_bytes()[:100]),
    "key swapped": lambda _folder, _old, new: new.write_bytes(another_key()),
    "digest key removed": lambda folder, *_: (folder / keys.DIGEST_KEY).unlink(),
    "digest key swapped": lambda folder, *_: (folder / keys.DIGEST_KEY).write_bytes(secrets.token_bytes(32)),
}


@pytest.fixture
def key_folder(settings, tmp_path_factory):
    settings.KEY_FOLDER = shutil.copytree(settings.KEY_FOLDER, tmp_path_factory.mktemp("data") / "keys")
    return settings.KEY_FOLDER


@pytest.mark.parametrize("mishap", MISHAPS)
def test_uploads_are_refused_and_status_says_why_until_the_keys_return(world, key_folder, mishap):
    old = key_folder / f"{world.api.get('/api/v1/device/').json()['key_id']}.pem"
    new = key_folder / f"{keys.add_sealing_key()}.pem"
    kept = shutil.copytree(key_folder, key_folder.with_name("kept"))
    visit = world.visit(eyes=())
    capture = uuid.uuid4()
    sealed = keys.seal(f'{{"visit": "{visit.id}", "eye": "left"}}\n'.encode() + healthy(), f"capture/{capture}")

    MISHAPS[mishap](key_folder, old, new)
    refusal = world.api.put(f"/api/v1/captures/{capture}/", sealed, SEALED_TYPE)
    assert refusal.status_code == 503
    assert "keys are missing" in refusal.json()["message"]
    assert not Capture.objects.exists()
    assert Client().get("/healthz").status_code == 503
    assert Client().get("/readyz").json() == {"failing": ["keys"]}
    assert "These keys are missing" in world.admin.get("/status/").text

    shutil.copytree(kept, key_folder, dirs_exist_ok=True)
    assert world.api.put(f"/api/v1/captures/{capture}/", sealed, SEALED_TYPE).status_code == 201
    assert Client().get("/healthz").status_code == 200
    assert "keys" not in world.admin.get("/status/").context["problems"]


def test_a_worker_holds_missing_keys_against_no_image(world, key_folder):
    world.visit(eyes=["left"], analysed=False)
    shutil.rmtree(key_folder)
    with pytest.raises(keys.KeysMissingError):
        process_next()
    assert Job.objects.get(lane__in=ANALYSIS_LANES).attempts == 0
    assert Capture.objects.get().upload_damage == ""
