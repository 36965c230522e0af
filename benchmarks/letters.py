"""Times the letters and texts for a whole list, as a part of `benchmarks.pages`."""

import io
import subprocess
import sys
import time
from functools import partial
from typing import Any

import httpx
from pypdf import PdfReader

from benchmarks.timing import post, processor_seconds, report_pages, seconds
from tests.deployment import ROOT

REFERRALS = "/referrals/?tab=referrals&write=1"
RECALLS = "/referrals/?tab=recalls&write=1"
# Names each of the first people with the word "sample" in one of eight scripts, and gives them one of three languages.
NAME_THEM = """
from okulo.care.models import NextStep
from okulo.people.identity import set_identity
WORDS = ("Sample", "नमूना", "ตัวอย่าง", "样本", "표본", "ናሙና", "نمونہ", "மாதிரி")
for number, step in enumerate(NextStep.objects.referrals().for_lists()[:600]):
    own = {"name": f"{WORDS[number % 8]} {number}", "language": ("en", "fr", "ar")[number % 3]}
    set_identity(step.person, step.person.unseal_json("identity") | own)
    step.person.save()
"""


def time_letters(system: Any, administrator: httpx.Client) -> None:  # noqa: ANN401
    subprocess.run([sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", NAME_THEM], env=system.env, check=True)
    start = time.perf_counter()
    before = processor_seconds()
    printing = post(administrator, REFERRALS, way="letters").headers["Location"]
    written = time.perf_counter() - start
    pdf = post(administrator, printing, pdf="").content
    taken = time.perf_counter() - start
    print(
        f"{len(PdfReader(io.BytesIO(pdf)).pages)} pages, {len(pdf) / 1e6:.0f} MB: {taken:.1f} s, "
        f"{written:.1f} s of it to write and record, processor {processor_seconds() - before:.1f} s"
    )
    post(administrator, printing, withdraw="")
    taken = seconds(partial(post, administrator, RECALLS, way="texts"))
    [[queued]] = system.query(
        "WITH queued AS (DELETE FROM referrals_notice WHERE by_id IS NOT NULL AND channel = 'sms' RETURNING 1)"
        " SELECT count(*) FROM queued"
    )
    print(f"{queued} texts queued: {taken:.1f} s")
    report_pages(administrator, REFERRALS, RECALLS, printing, "/referrals/letters/")
