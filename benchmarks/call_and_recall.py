"""Gives a large programme its clinics, screening days and calls, and times the lists that read them."""

import re
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import uuid4

import httpx

from benchmarks.timing import post, report, report_pages

CLINICS = 50
PLACES = 40
ID = "[0-9a-f]{8}-[0-9a-f-]{27}"
# Days run from two months ago to one month ahead, and a tenth of everyone has a place on one.
STATEMENTS = """
INSERT INTO campaigns_site (id, campaign_id, name, in_use)
SELECT md5('site' || i)::uuid, %(campaign)s, 'Clinic ' || i, true FROM generate_series(0, %(clinics)s - 1) i;

UPDATE referrals_nextstep SET
  clinic_id = md5('site' || abs(hashtext(person_id::text)) %% %(clinics)s)::uuid,
  due_on = CASE WHEN kind = 'recall' THEN due_on - 120 ELSE due_on END,
  reason = CASE WHEN kind = 'recall' AND person_id::text < '3' THEN 'mild' ELSE reason END;

INSERT INTO screening_screeningday (id, campaign_id, site_id, date, opens_at, directions, places)
SELECT md5('day' || i)::uuid, %(campaign)s, md5('site' || i %% %(clinics)s)::uuid,
  current_date - 60 + 90 * i / %(days)s, '08:00', '', 2 * %(places)s
FROM generate_series(0, %(days)s - 1) i;

INSERT INTO screening_booking (id, day_id, person_id, state, walk_in, booked_at, invited_at, must_be_told)
SELECT md5('booking' || i)::uuid, day.id, md5('person' || (10 * i + 2))::uuid,
  CASE WHEN day.date < current_date AND i %% 4 > 0 THEN 'missed' ELSE 'booked' END, false, now() - interval '90 days',
  CASE WHEN i %% 5 > 0 THEN now() - interval '90 days' END, day.date >= current_date AND i %% 5 < 2
FROM generate_series(0, %(days)s * %(places)s - 1) i
JOIN screening_screeningday day ON day.id = md5('day' || i / %(places)s)::uuid;

INSERT INTO referrals_fact
  (id, person_id, what, at, recorded_at, by_doctor, chosen_kind, chosen_reason, acuities, detail)
SELECT md5('call' || i)::uuid, md5('person' || i)::uuid, 'not_reached', now() - interval '1 day' * (i %% 60), now(),
  false, '', '', '{}', ''
FROM generate_series(7, %(people)s, 7) i;
"""


def add_screening_days(cursor: Any, people: int) -> None:  # noqa: ANN401
    """Spreads people over clinics, makes a third of the recalls overdue, and books and rings some people."""
    cursor.execute("SELECT id FROM campaigns_campaign")
    sizes = {"clinics": CLINICS, "places": PLACES, "people": people, "days": people // (10 * PLACES)}
    cursor.execute(STATEMENTS, {"campaign": cursor.fetchone()[0], **sizes})


def time_lists(system: Any, administrator: httpx.Client) -> None:  # noqa: ANN401
    [[clinic, day]] = system.query("SELECT site_id, id FROM screening_screeningday ORDER BY date DESC LIMIT 1")
    [[hospital, today]] = system.query("SELECT id, current_date FROM campaigns_facility LIMIT 1")
    paths = ["/days/", "/days/?tab=past", f"/days/{day}/", f"/days/{day}/fill/", f"/days/{day}/fill/?from=everyone"]
    filters = (
        "",
        f"clinic={clinic}",
        f"hospital={hospital}",
        "mine",
        f"since={today}",
        f"until={today - timedelta(120)}",
        "page=200",
    )
    for path in ("/calls/", "/referrals/", "/failsafe/"):
        paths += [path + tab for tab in re.findall(r'href="(\?tab=[\w-]+)"', administrator.get(path).text)]
        paths += [f"{path}?{query}" for query in filters]
    paths = list(
        dict.fromkeys([*paths, f"/calls/?day={day}", "/referrals/?tab=results&write=1", "/referrals/letters/"])
    )
    report_pages(administrator, *paths)
    person = re.findall(f'action="/calls/({ID})/"', administrator.get("/calls/").text)[0]
    report("POST a call", lambda: post(administrator, f"/calls/{person}/", call=uuid4(), result="not_reached"))
    report("Printing a day", partial(administrator.get, f"/days/{day}/?copy=print"))
