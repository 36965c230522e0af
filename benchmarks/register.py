"""Times `okulo import-people` and searches on SQLite, with synthetic names of which a few are very common.

Usage: python -m benchmarks.register PEOPLE, which are imported 200,000 at a time
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path

import psutil

from benchmarks.timing import processor_seconds, seconds, spread
from okulo.config.data_folder import start_django

ROWS_A_FILE = 200_000
ROUNDS = 20
COMMONEST = ("Mohamed", "Ahmed", "Ali", "Fatima", "Mensah")
SYLLABLES = "ma ko fi a ba se ya wu men sah bo teng o du la mi na ri ke ta do gi za hu"
SEARCHES = (
    *("Mohamed", "Muhammad Ahmad", "محمد علي", "Mensah 1961", "Mohamed Ahmed Ali 1961", " ".join(COMMONEST)),
    *("Moh", "Fatima Mens", "moh ahm ali", "Mensah 1901", "h 4242", "1961-03-25", "0241234567"),
)


def synthetic_people(numbers: range) -> Iterator[dict[str, str]]:
    """Yields identities whose words follow Zipf's law, so that a quarter of the people are called Mohamed."""
    chance = random.Random(numbers.start)  # noqa: S311 - not a secret
    invented = ("".join(chance.choices(SYLLABLES.split(), k=3)).title() for _ in range(8000))
    words = [*COMMONEST, *dict.fromkeys(invented)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in numbers:
        yield {
            "reference": f"H-{number:07}",
            "name": " ".join(chance.choices(words, cum_weights=weights, k=chance.choice((2, 3)))),
            "date_of_birth": f"{chance.randint(1935, 2000)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "phone": f"024{chance.randrange(10**7):07}",
            "sex": chance.choice(("female", "male")),
            "village": f"Village {chance.randrange(500)}",
        }


def roster(numbers: range) -> str:
    rows = (",".join(identity.values()) for identity in synthetic_people(numbers))
    return "\n".join(["Record number,Name,Date of birth,Phone,Sex,Village", *rows])


def time_import(folder: Path, numbers: range, env: Mapping[str, str] | None = None) -> None:
    """Imports people into the installation in a folder, which has as many as their first number."""
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write(roster(numbers))
        file.flush()
        command = [sys.executable, "-m", "okulo", "import-people", file.name, "--data", str(folder), "--jsonl"]
        start = time.perf_counter()
        before = processor_seconds()
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=env) as importer:
            peak = 0
            while importer.status() != psutil.STATUS_ZOMBIE:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(each.memory_info().rss for each in (importer, *importer.children())))
                time.sleep(0.25)
            computed = sum(importer.cpu_times()[:4]) + processor_seconds() - before
        if importer.returncode:
            sys.exit("The import failed.")
    print(
        f"{len(numbers):,} rows into {numbers.start:,} people: {time.perf_counter() - start:.0f} s, "
        f"processor {computed:.0f} s, {peak >> 20} MB in all its processes",
        flush=True,
    )


def main(people: int, folder: Path) -> None:
    start_django(folder, create=True)
    from okulo.accounts.users import create_user  # noqa: PLC0415 - only once Django has started
    from okulo.campaigns.configuration import create_campaign  # noqa: PLC0415
    from okulo.ops.installation import upgrade  # noqa: PLC0415
    from okulo.people.search import search  # noqa: PLC0415

    upgrade()
    user = create_user("benchmark", "administrator", can_create_campaigns=True)
    campaign = create_campaign(user, "Synthetic")
    campaign.country = "GH"
    campaign.save()
    for start in range(0, people, ROWS_A_FILE):
        time_import(folder, range(start, min(start + ROWS_A_FILE, people)))
    for text in SEARCHES:
        print(text, spread([seconds(partial(search, user, [campaign.id], text)) for _ in range(ROUNDS)]), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Path(temporary))
