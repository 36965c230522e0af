import os
import shutil
from pathlib import Path

import hypothesis
import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.deployment import Deployment
from tests.services import chromium, run_postgres

# These need root, Firefox and WebKit, and run only when they are named.
collect_ignore = ["browsers"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
expect.set_options(timeout=30_000)
crashed = []


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem, report):
    """Allows one test process a run to die. Its test is run again in a new one, and must pass there."""
    crashed.append(crashitem)
    if len(crashed) == 1:
        report.outcome = "rerun"


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node, error):
    if error:
        status = node.gateway._io.wait()  # noqa: SLF001 - execnet has no public way to ask
        node.config.get_terminal_writer().line(f"A test process ended with status {status}.")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the labelled images in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    # The tests that crash PostgreSQL start their own, which flushes.
    with run_postgres(settings.POSTGRES_PORT, "-c fsync=off -c full_page_writes=off") as url:
        yield url


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    """Chromium without its own windows and toolbars, which would take a second to draw for each profile."""
    options = chromium("--host-resolver-rules=MAP clinic.test 127.0.0.1")
    return playwright.chromium.launch(**options | {"executable_path": shutil.which("chromium-headless-shell")})


@pytest.fixture
def open_page(browser):
    """Opens a page in a profile of its own, and fails the test on any uncaught script error."""
    errors = []

    def open_one(**options):
        context = browser.new_context(**options)
        context.set_default_timeout(30_000)
        context.on("weberror", lambda error: errors.append(error.error))
        return context.new_page()

    yield open_one
    for context in browser.contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded")) as deployment:
        yield deployment.start()


@pytest.fixture(params=["embedded", "server"])
def either_mode(request, tmp_path):
    postgres = request.getfixturevalue("postgres") if request.param == "server" else None
    with Deployment(tmp_path, postgres) as deployment:
        yield deployment
