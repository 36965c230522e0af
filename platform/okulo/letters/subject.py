"""The person whom a letter is about, and the head that all letters share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from okulo.care.models import NextStep
from okulo.care.phrasebook import Phrasebook
from okulo.care.records import Chart
from okulo.care.referred_visits import grounds_of
from okulo.clinical.rules import Circumstances
from okulo.grading.models import Reading
from okulo.letters import sentences
from okulo.letters.page import Letter
from okulo.screening.models import Booking, Visit


@dataclass(frozen=True)
class Subject:
    """All that a letter may say of a person."""

    step: NextStep
    chart: Chart
    identity: Mapping[str, Any]
    # Their place on a screening day that is still to come.
    booking: Booking | None = None
    # A place that they may still think is theirs.
    cancelled: Booking | None = None

    @property
    def visit(self) -> Visit | None:
        """The visit that led to their step."""
        return self.chart.visits.get(self.step.visit_id) if self.step.visit_id else None

    @property
    def graded_visits(self) -> list[Visit]:
        visits = [each for each in self.chart.visits.values() if not each.case.unread and self.chart.readings[each.id]]
        return sorted(visits, key=lambda each: each.captured_at)

    def circumstances(self, visit: Visit) -> Circumstances:
        return self.chart.plan().circumstances[visit.id]

    def reading(self, visit: Visit) -> Reading | None:
        return grounds_of(self.chart, visit)


def blank_letter(subject: Subject, book: Phrasebook) -> Letter:
    """Gives a letter with only its sender, and what stands on every page."""
    campaign = subject.step.campaign
    return Letter(
        sender=" · ".join(filter(None, (campaign.name, campaign.contact))),
        heading=(subject.identity.get("name") or "", subject.step.person.code, book.day(timezone.localdate())),
        footnote=book.say(sentences.FOOTNOTE),
        language=book.language,
        from_right=book.from_right,
        of_boxes=book.say(sentences.BOXES),
    )


def start_letter(title: str, subject: Subject, book: Phrasebook) -> Letter:
    letter = blank_letter(subject, book)
    letter.title(title)
    rows = {
        sentences.NAME: subject.identity.get("name"),
        sentences.VILLAGE: subject.identity.get("village"),
        sentences.CODE: subject.step.person.code,
        sentences.DATED: book.day(timezone.localdate()),
    }
    letter.facts((book.say(label), value) for label, value in rows.items())
    return letter
