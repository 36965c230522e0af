"""Registers the people of `benchmarks.large_programme`, each with sealed details and search terms of their own.

It runs in a process of its own, with the deployment's environment, because it needs the deployment's keys.
"""

import hashlib
import io
import json
import os
import sys
from datetime import timedelta
from itertools import batched
from pathlib import Path
from uuid import UUID

from django.db import connection
from django.utils import timezone

from benchmarks.register import synthetic_people
from okulo.config.data_folder import start_django

AT_ONCE = 10_000


def main(count: int) -> None:
    start_django(Path(os.environ["OKULO_DATA"]))
    from okulo.campaigns.models import Campaign  # noqa: PLC0415 - only once Django has started
    from okulo.common.bulk import insert_whole_rows  # noqa: PLC0415
    from okulo.people.identity import birth_year_of, columns_of  # noqa: PLC0415
    from okulo.people.models import Person  # noqa: PLC0415
    from okulo.people.search_terms import Terms, signature_of  # noqa: PLC0415
    from okulo.vault import keys  # noqa: PLC0415

    Campaign.objects.update(country="GH")
    campaign = Campaign.objects.get()
    terms = Terms(campaign.id)
    now = timezone.now()
    blank = vars(Person(campaign_id=campaign.id, invited=True, indexed=True, created_at=now - timedelta(days=400)))
    numbers = range(1, count + 1)
    with keys.one_key(), connection.cursor() as cursor:
        for batch in batched(zip(numbers, synthetic_people(numbers), strict=True), AT_ONCE, strict=False):
            people = []
            lines = []
            for number, identity in batch:
                key = UUID(hashlib.md5(f"person{number}".encode(), usedforsecurity=False).hexdigest())
                sealed = keys.seal(json.dumps(identity).encode(), Person.sealing_context("identity", key))
                seen = now - timedelta(days=365 * (1 - number / count))
                own = {"id": key, "sealed_identity": sealed, "last_visit_at": seen, "updated_at": seen}
                people.append(blank | columns_of(campaign.id, identity) | own)
                stored = terms.stored(identity)
                rest = f"{key.hex}\t{signature_of(stored, birth_year_of(identity))}\n"
                lines += [f"{term}\t{rest}" for term in stored]
            insert_whole_rows(Person, people)
            cursor.copy_expert(
                "COPY people_searchterm (term, person_id, signature) FROM STDIN", io.StringIO("".join(lines))
            )


if __name__ == "__main__":
    main(int(sys.argv[1]))
