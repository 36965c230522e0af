"""Has the phone app of Okulo 0.1 make two visits with no connection, and copies out all that it then holds."""

import threading
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler

from django.core.servers.basehttp import ThreadedWSGIServer
from django.core.wsgi import get_wsgi_application
from playwright.sync_api import sync_playwright
from released.programme import PASSWORD, retina

from tests import pages
from tests.services import chromium

NAMES = ("Sample finished offline", "Sample unfinished offline")
READ_DATABASE = """async () => {
  const settled = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const database = await settled(indexedDB.open("okulo"));
  const stores = {};
  for (const name of database.objectStoreNames) {
    const store = database.transaction(name).objectStore(name);
    const [keys, values] = await Promise.all([settled(store.getAllKeys()), settled(store.getAll())]);
    const indexes = [...store.indexNames].map((each) => [each, store.index(each).keyPath]);
    const options = { keyPath: store.keyPath, autoIncrement: store.autoIncrement };
    stores[name] = { options, indexes, rows: keys.map((key, place) => [key, values[place]]) };
  }
  const asText = (_, value) => (value instanceof Uint8Array ? { bytes: value.toBase64() } : value);
  return JSON.parse(JSON.stringify({ version: database.version, stores }, asText));
}"""


def work_offline(programme):
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(get_wsgi_application())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    accounts = {"field_worker": {"username": "phone-owner", "password": PASSWORD}}
    deployment = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", demo={"accounts": accounts})
    with sync_playwright() as playwright:
        phone = playwright.chromium.launch(**chromium()).new_page(**pages.PHONE)
        phone.clock.set_system_time(programme.clock())
        pages.open_phone(phone, deployment)
        server.shutdown()
        server.server_close()
        codes = _make_visits(phone)
        database = phone.evaluate(READ_DATABASE)
    return {"pin": pages.PIN, "names": dict(zip(codes, NAMES, strict=True)), "database": database}


def _make_visits(phone):
    finished = pages.register(phone, NAMES[0], "+1 555 0100 8001")
    pages.photograph(phone, "left", pages.as_file(retina(150)))
    pages.excuse(phone, "right")
    pages.finish(phone)
    unfinished = pages.register(phone, NAMES[1], "+1 555 0100 8002")
    pages.photograph(phone, "left", pages.as_file(retina(140)))
    return [finished, unfinished]
