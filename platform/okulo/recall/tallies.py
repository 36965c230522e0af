"""How full each screening day is, and how it went."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count

from okulo.screening.models import IS_IN_THE_PROGRAMME, Booking, BookingState, ScreeningDay


@dataclass
class Tally:
    """The numbers of one day's people."""

    places: int
    # All who hold a place or held one, walk-ins among them.
    booked: int = 0
    attended: int = 0
    missed: int = 0
    # Those who have yet to hear of their place, or of a change to it.
    untold: int = 0

    @property
    def free(self) -> int:
        return max(self.places - self.booked, 0)


def tallies_of(days: Sequence[ScreeningDay]) -> dict[UUID, Tally]:
    tallies = {day.id: Tally(day.places) for day in days}
    past = {day.id for day in days if day.is_past}
    bookings = Booking.objects.filter(day__in=tallies)
    for day_id, state, count in bookings.holding_a_place().values_list("day", "state").annotate(Count("id")):
        tallies[day_id].booked += count
        if state == BookingState.ATTENDED:
            tallies[day_id].attended += count
        elif day_id in past:
            tallies[day_id].missed += count
    untold = Booking.objects.filter(IS_IN_THE_PROGRAMME, must_be_told=True, day__in=tallies.keys() - past)
    for day_id, count in untold.values_list("day").annotate(Count("id")):
        tallies[day_id].untold = count
    return tallies
