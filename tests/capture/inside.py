"""Looking inside the phone: its storage, and its vision worker."""

import base64
import hashlib
import json
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from okulo.vault import envelope
from tests.pages import PIN

READ_STORAGE = """async () => {
  const settled = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const database = await settled(indexedDB.open("okulo"));
  const stores = { local: { ...localStorage, ...sessionStorage }, cached: [] };
  for (const name of database.objectStoreNames) {
    stores[name] = await settled(database.transaction(name).objectStore(name).getAll());
  }
  stores.names = await settled(database.transaction("boxes").objectStore("boxes").getAllKeys());
  database.close();
  for (const name of await caches.keys()) {
    for (const each of await (await caches.open(name)).keys()) stores.cached.push(each.url);
  }
  return JSON.stringify(stores, (_, value) => (value instanceof Uint8Array ? value.toBase64() : value));
}"""
START_WORKER = """async (token) => {
  const { models } = await (await fetch("/api/v1/device/", { headers: { Authorization: `Bearer ${token}` } })).json();
  const cache = await caches.open("okulo-models");
  const keys = await cache.keys();
  const kept = async (part) => (await cache.match(keys.find((each) => each.url.includes(part)))).arrayBuffer();
  const worker = new Worker("/capture/vision.js", { type: "module" });
  window.vision = (name, ...given) => new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.error ? reject(data.error) : resolve(data.answer));
    worker.postMessage({ name, given });
  });
  await vision("load", models, await kept(".wasm"), await kept(models.gate.sha256), await kept(models.grader.sha256));
}"""
EXAMINE = """async (file) => {
  const verdict = await vision("examine", new Blob([Uint8Array.fromBase64(file)]), false);
  return [verdict, (await (await vision("anonymised")).bytes()).toBase64()];
}"""


def storage(phone):
    return json.loads(phone.evaluate(READ_STORAGE))


def private_names(phone):
    """The names of what is stored under the screen lock or the passphrase."""
    return [key[0] for key in storage(phone)["names"] if isinstance(key, list)]


def opened_with_pin(phone):
    """All that a thief could read who had copied the storage and guessed the PIN."""

    def opened(key, box):
        return AESGCM(key).decrypt(base64.b64decode(box["iv"]), base64.b64decode(box["content"]), None)

    stored = storage(phone)
    lock = stored["lock"][0]
    guess = hashlib.pbkdf2_hmac("sha256", PIN.encode(), base64.b64decode(lock["salt"]), lock["rounds"])
    key = opened(guess, lock["wrappedKey"])
    found = [json.dumps([stored["local"], stored["cached"], stored["names"]]).encode()]
    for box in stored["boxes"] + stored["visits"]:
        found.append(base64.b64decode(box["content"]))
        with suppress(InvalidTag):
            found.append(opened(key, box))
    return b"".join(found)


def waiting_images(phone, deployment):
    """Opened with the server's key, which is the only way."""
    key = load_pem_private_key(next(deployment.data.glob("keys/*.pem")).read_bytes(), None)
    return [
        envelope.unseal(base64.b64decode(each["envelope"]), lambda _: key, f"capture/{each['id']}").partition(b"\n")[2]
        for each in storage(phone)["outbox"]
        if each["path"].startswith("captures")
    ]


def examiner(phone, deployment):
    """A function from a file's bytes to the phone's verdict and what it would upload."""
    phone.evaluate(START_WORKER, deployment.demo["device_token"])

    def examine(content):
        verdict, upload = phone.evaluate(EXAMINE, base64.b64encode(content).decode())
        return verdict, base64.b64decode(upload)

    return examine
