"""Generated requests against our own server: none may be answered with a server error."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
from hypothesis import given, settings
from hypothesis import strategies as st

from okulo.vault import envelope

anything = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text()
    | st.sampled_from(["0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00", "\ud800", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "right", "diabetes_years", "x"]), inner, max_size=2)
    ),
    max_leaves=4,
)
HOOKS = """import schemathesis
schemathesis.serializer.alias("application/vnd.okulo.sealed", "application/octet-stream")
"""


def test_schemathesis_finds_no_server_error(embedded, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{embedded.url}/api/v1/schema/?format=json"]
    command += ["--header", f"Authorization: Bearer {embedded.demo['device_token']}", "--exclude-method", "DELETE"]
    # tests/server/test_staff_schema.py has these, with a token that opens them.
    command += ["--exclude-tag", "staff", "--exclude-tag", "fhir"]
    command += ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing"]
    (tmp_path / "hooks.py").write_text(HOOKS)
    hooked = os.environ | {"SCHEMATHESIS_HOOKS": "hooks"}
    finished = subprocess.run(command, cwd=tmp_path, env=hooked, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout
    assert "Traceback" not in embedded.log()


def test_a_mangled_envelope_or_document_is_refused_cleanly(embedded):
    client = httpx.Client(
        base_url=f"{embedded.url}/api/v1/", headers={"Authorization": f"Bearer {embedded.demo['device_token']}"}
    )
    key, visit = envelope.public_key(bytes.fromhex(client.get("device/").json()["public_key"])), str(uuid.uuid4())
    start = {"participant": visit, "identity": {"name": "A"}, "captured_at": str(datetime.now(UTC))}
    start |= {"consent": "held_by_sender"}
    serializers = {
        "visit": ("visits/{}/", start | {"context": {}, "site": visit}),
        "capture": ("captures/{}/", {"visit": visit, "eye": "left", "field": "disc", "bulk": True}),
        "file": ("files/{}/", start | {"visit": visit, "eye": "left", "bulk": False}),
        "finish": ("visits/{}/finish/", {"absent_eyes": [], "skipped_eyes": {}}),
    }

    def send(kind, own_id, document, mangle=lambda sealed: sealed):
        sealed = envelope.seal(json.dumps(document).encode() + b"\nx", key, f"{kind}/{own_id}")
        return client.put(serializers[kind][0].format(own_id), content=mangle(sealed))

    assert send("visit", visit, start).status_code == 201

    @settings(max_examples=400)
    @given(st.sampled_from(sorted(serializers)), st.data())
    def holds(kind, data):
        document, own_id = serializers[kind][1], visit if kind == "finish" else uuid.uuid4()
        changed = document | {data.draw(st.sampled_from(sorted(document))): data.draw(anything)}
        response = send(kind, own_id, changed)
        assert response.is_success or response.json()["code"] in {"invalid", "not_found", "conflict"}, changed
        at, noise = data.draw(st.integers(0, 150)), data.draw(st.binary(min_size=1, max_size=4))
        assert (
            send(kind, own_id, document, lambda sealed: sealed[:at] + noise + sealed[at:]).json()["code"]
            == "unopenable"
        )

    with closing(client):
        holds()
