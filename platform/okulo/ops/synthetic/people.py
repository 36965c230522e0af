"""Identities that nobody could take for real, and that no real person's would match."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import combinations
from random import Random
from uuid import UUID

from okulo.people.identity import Identity

ELEMENTS = (
    *("Beryllium", "Dysprosium", "Gadolinium", "Lanthanum", "Molybdenum", "Neodymium", "Praseodymium", "Rubidium"),
    *("Ruthenium", "Scandium", "Strontium", "Technetium", "Tellurium", "Tungsten", "Vanadium", "Ytterbium"),
    *("Zirconium", "Potassium", "Magnesium", "Palladium", "Plutonium", "Nitrogen", "Hydrogen", "Phosphorus"),
    *("Lithium", "Titanium"),
)
# North America keeps 555-0100 to 555-0199 for fiction, in every area.
AREA_CODES = (202, 212, 213, 312)
FIRST_RECORD_NUMBER = 9_900_001
VILLAGES = ("Synthetic Upton", "Synthetic Downton", "Synthetic Midfield", "Synthetic Farside")


def identities(random: Random, clinics: Sequence[UUID], today: date) -> Iterator[Identity]:
    """Yields one for each pair of elements. None has agreed to messages, so that no gateway is ever asked to send."""
    for number, names in enumerate(combinations(ELEMENTS, 2)):
        born = today - timedelta(days=round(365.25 * random.triangular(22, 88, 60)))
        yield {
            "name": " ".join(("Synthetic", *names)),
            "reference": f"SYN-{FIRST_RECORD_NUMBER + number}",
            "sex": random.choice(("female", "male")),
            "date_of_birth": born.isoformat(),
            "phone": f"+1{AREA_CODES[number // 100]}55501{number % 100:02}",
            "village": random.choice(VILLAGES),
            "home_clinic": str(random.choice(clinics)),
            "diabetes": "type_1" if random.random() < 0.1 else "type_2",
            "diabetes_since": today.year - random.randint(3, 18),
            "messages": "no",
        }
