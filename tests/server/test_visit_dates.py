from datetime import UTC, datetime, timedelta

import pytest

from okulo.screening.clock import USUAL_OLDEST_VISIT, date_visit


@pytest.mark.parametrize(
    ("claimed", "device_now", "true"),
    [(-3, 0, -3), (-13, -10, -3), (7, 10, -3), (-3, None, -3), (10, 0, 0), (-20_000, 0, 0), (-3, -20_000, -3)],
)
def test_a_wrong_clock_gives_a_sane_capture_time(claimed, device_now, true):
    def day(offset):
        return None if offset is None else datetime(2027, 3, 1, tzinfo=UTC) + timedelta(offset)

    assert date_visit(day(claimed), day(device_now), day(0), USUAL_OLDEST_VISIT) == day(true)
