import shutil
import subprocess
import sys

import httpx

from tests.deployment import ROOT, Deployment
from tests.images import RETINA


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_a_wheel_built_from_a_git_url_serves_with_no_torch(tmp_path):
    source, tools = tmp_path / "source", tmp_path / "venv" / "bin"
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    for command in (["init", "-q"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "."]):
        call("git", *command, cwd=source)
    call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", f"git+{source.as_uri()}", cwd=tmp_path)
    shutil.rmtree(source)
    call(sys.executable, "-m", "venv", "--without-pip", tools.parent)
    # The set-up has left the requirements unpacked in uv's cache.
    uv_pip = [sys.executable, "-m", "uv", "pip"]
    call(*uv_pip, "install", "-q", "--python", tools.parent, "-c", ROOT / "requirements.txt", *tmp_path.glob("*.whl"))

    installed = call(*uv_pip, "list", "--python", tools.parent)
    assert "okulo" in installed
    assert "torch" not in installed
    with Deployment(tmp_path, program=str(tools / "okulo")) as system:
        assert system.start(from_nothing=True).upload(RETINA, "--wait")[0]["triage"] == "routine"
        assets = ["static/capture/capture.js", "static/dashboard/dashboard.css", "capture/service-worker.js"]
        for path in ("sign-in/", "capture/", "api/v1/schema/?format=json", *assets):
            assert httpx.get(f"{system.url}/{path}").status_code == 200
        assert "train extra" in system.run("train", "mobilenet", tmp_path, "--out", tmp_path).stderr
