"""Times the letters and texts for a whole list on PostgreSQL, and gives the web server's peak memory.

Usage: python -m benchmarks.letters VISITS, with 20,000 visits or more
"""

import io
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from pypdf import PdfReader

from benchmarks.large_programme import fill
from benchmarks.timing import peak_megabytes, post, report_pages, seconds, signed_in
from tests.deployment import ROOT, Deployment
from tests.services import free_port, run_postgres

REFERRALS = "/referrals/?tab=referrals&write=1"
RECALLS = "/referrals/?tab=recalls&write=1"
# Gives each referred person a name, which is the word "sample" in one of eight scripts, and one of three languages.
NAME_THEM = """
from okulo.people.models import Person
WORDS = ("Sample", "नमूना", "ตัวอย่าง", "样本", "표본", "ናሙና", "نمونہ", "மாதிரி")
for number, person in enumerate(Person.objects.filter(next_step__kind="refer")[:20_000]):
    person.seal_json("identity", {"name": f"{WORDS[number % 8]} {number}", "language": ("en", "fr", "ar")[number % 3]})
    person.save(update_fields=["sealed_identity"])
"""


def main(visits: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        run_postgres(free_port(), "-c shared_buffers=1GB") as url,
        Deployment(Path(folder), url) as system,
    ):
        # The texts are only queued, since nothing that sends them is left running.
        system.env["OKULO_SMS_URL"] = f"http://127.0.0.1:{free_port()}/"
        system.start()
        system.kill("beat")
        fill(system, visits, all_images=False)
        system.kill("worker")
        subprocess.run([sys.executable, ROOT / "manage.py", "shell", "-c", NAME_THEM], env=system.env, check=True)
        administrator = signed_in(system, "administrator")
        server = psutil.Process(system.processes["web"].pid)
        processes = [server, *server.children(recursive=True)]
        for _ in range(2):
            start = time.perf_counter()
            computed = sum(sum(each.cpu_times()[:2]) for each in processes)
            printing = post(administrator, REFERRALS, way="letters").headers["Location"]
            written = time.perf_counter() - start
            pdf = post(administrator, printing, pdf="").content
            taken = time.perf_counter() - start
            computed = sum(sum(each.cpu_times()[:2]) for each in processes) - computed
            print(
                f"{len(PdfReader(io.BytesIO(pdf)).pages)} pages, {len(pdf) / 1e6:.0f} MB: {taken:.1f} s, "
                f"{written:.1f} s of it to write and record, {computed:.1f} s of the server's processor time; "
                f"peak {max(peak_megabytes(each.pid) for each in processes)} MB"
            )
            post(administrator, printing, withdraw="")
        taken = seconds(partial(post, administrator, RECALLS, way="texts"))
        [[queued]] = system.query("SELECT count(*) FROM referrals_notice WHERE by_id IS NOT NULL AND channel = 'sms'")
        print(f"{queued} texts queued: {taken:.1f} s")
        report_pages(administrator, REFERRALS, RECALLS, printing, "/referrals/letters/")


if __name__ == "__main__":
    main(int(sys.argv[1]))
