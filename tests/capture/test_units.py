"""Runs the phone app's unit tests, and holds its types to the API."""

import subprocess

from scripts import api_types
from tests.deployment import ROOT


def test_the_phones_types_are_those_of_the_openapi_document():
    assert api_types.TARGET.read_text() == api_types.typescript(), "run scripts/api_types.py"


def test_the_phones_logic():
    finished = subprocess.run(["npm", "run", "--silent", "test"], cwd=ROOT, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "pass 0" not in finished.stdout
