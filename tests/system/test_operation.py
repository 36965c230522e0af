import re
import signal
import sqlite3
import ssl
from contextlib import closing

import httpx
import psutil

from tests import images
from tests.deployment import Deployment, run_proxy
from tests.services import eventually, free_port
from tests.upgrade.released_data import SAID, put_data_folder


def submit(client, path, **fields):
    client.get(path)
    return client.post(path, data=fields | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})


def test_a_first_start_has_no_password_but_a_link_to_set_one(tmp_path):
    with Deployment(tmp_path) as system, httpx.Client(base_url=system.url, follow_redirects=True) as client:
        link = re.search(r"/set-password/\S+", system.start("--workers=1", from_nothing=True).log())[0]
        password = "correct horse battery"
        submit(client, link, new_password1=password, new_password2=password)
        assert "Set up your clinic" in submit(client, "/sign-in/", username="admin", password=password).text
        assert "URLconf" not in client.get("/nowhere/").text
        assert not [path for path in system.data.rglob("*") if path.stat().st_mode & 0o077]
        assert not list(system.data.glob("*upgrad*"))

        assert system.run("password-link", "admin").stdout.startswith(f"{system.url}/set-password/")
        assert "Try another --port" in system.run("serve", "--port", system.port).stderr
        system.processes["web"].send_signal(signal.SIGINT)
        assert system.processes["web"].wait(30) == 0
        assert "accounts of its own" in system.run("serve", "--demo", "--port", system.port).stderr
        next(system.data.glob("keys/*.pem")).unlink()
        assert "keys are not in" in system.run("serve", "--port", system.port).stderr


def test_the_demo_loads_a_folder_and_keeps_its_secrets_across_restarts(tmp_path):
    (tmp_path / "mine").mkdir()
    for size in (400, 500):
        (tmp_path / "mine" / f"{size}.jpg").write_bytes(images.encode(images.retina(size)))
    with Deployment(tmp_path) as system:
        secrets = system.start("--demo", str(tmp_path / "mine")).demo
        assert all(account["password"] in system.log() for account in secrets["accounts"].values())
        system.kill()
        assert system.start("--demo", str(tmp_path / "mine")).demo == secrets
        eventually(lambda: system.count("analysis_result") == system.count("screening_capture") == 2)
        eventually(lambda: system.count("analysis_job") == 0)
        next(system.data.rglob("*.sealed")).write_bytes(b"")
        assert system.run("verify").returncode == 1


def test_serving_and_analysing_open_no_outside_connection(tmp_path):
    trace = tmp_path / "trace"
    with Deployment(tmp_path) as system:
        calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
        system.start(under=["strace", "--seccomp-bpf", "-f", "-o", trace, "-e", calls])
        assert system.upload(images.RETINA, "--wait")[0]["triage"] == "routine"
        psutil.Process(system.processes["web"].pid).children()[0].terminate()
        system.processes["web"].wait(30)
    text = trace.read_text()
    assert set(re.findall(r'(?:inet_addr\(|AF_INET6, )"(.+?)"', text)) - {"::1"} == {"127.0.0.1"}
    assert not re.search(r"connect\(.*AF_INET", text)


def test_server_mode_works_behind_the_tls_proxy_with_an_s3_store(tmp_path, postgres):
    tls_port = free_port()
    public = f"https://localhost:{tls_port}"
    with Deployment(tmp_path, postgres) as system:
        system.start_s3()
        system.env["OKULO_URL"] = public
        system.start()

        authority = system.enter_context(run_proxy(tmp_path, public, system.port))
        system.url, system.env["SSL_CERT_FILE"] = public, str(authority)

        assert system.upload(images.RETINA, "--wait")[0]["triage"] == "routine"
        trust = ssl.create_default_context(cafile=system.env["SSL_CERT_FILE"])
        with httpx.Client(base_url=public, verify=trust, headers={"Origin": public}, trust_env=False) as client:
            response = submit(client, "/sign-in/", **system.demo["accounts"]["ophthalmologist"])
            assert "Secure" in response.headers["Set-Cookie"]
            assert client.get("/queue/").headers["Location"] == "/account/?next=/queue/"
        eventually(lambda: system.count("analysis_job") == 0)
        # The readers' copy, and the file as received.
        stored = [system.bucket.Object(name).get()["Body"].read() for name in system.stored_names()]
        assert [content[:5] for content in stored] == [b"OKULO"] * 2
        assert system.run("verify").returncode == 0


def test_an_upgrade_first_copies_the_database_and_a_newer_database_is_refused(tmp_path):
    with Deployment(tmp_path) as system:
        put_data_folder(system)
        assert system.run("migrate").returncode == 0
        with closing(sqlite3.connect(system.data / "before-last-upgrade.sqlite3")) as copy:
            [[follow_ups]] = copy.execute("SELECT count(*) FROM referrals_followup")
        assert follow_ups == SAID["counts"]["FollowUp"]

        with closing(sqlite3.connect(system.data / "okulo.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO django_migrations (app, name, applied) VALUES ('screening', '9999', '2099-01-01')"
            )
        assert "newer version" in system.run("migrate").stderr


def test_keys_rotate_and_exports_run_while_serving(either_mode, tmp_path):
    system = either_mode.start()
    (tmp_path / "eye.jpg").write_bytes(images.encode(images.retina()))
    assert system.run("rotate-key", "--reseal").returncode == 0
    assert system.upload(tmp_path / "eye.jpg", "--wait")[0]["triage"] == "routine"
    assert system.run("verify").returncode == 0
    for kind, name in [("csv", "visits.csv"), ("dicom", "dicom")]:
        assert system.run("export", kind, tmp_path / name).returncode == 0
    assert len((tmp_path / "visits.csv").read_text().splitlines()) == 3
    assert sorted(path.suffix for path in (tmp_path / "dicom").glob("*/*")) == [".dcm", ".txt"]
    assert "exists already" in system.run("export", "csv", tmp_path / "visits.csv").stderr
    assert eventually(lambda: httpx.get(f"{system.url}/readyz").status_code == 200)
