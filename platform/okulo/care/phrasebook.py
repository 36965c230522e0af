"""Says Okulo's sentences in a campaign's own words, in any of its languages."""

import re
import unicodedata
from collections import Counter
from datetime import date
from functools import cached_property

from django.utils import dates, translation

from okulo.campaigns.models import Campaign, Wording
from okulo.common.wording import LANGUAGES, translatable

DATE = translatable("%(day)s %(month)s %(year)s")
with translation.override(None):
    MONTHS = tuple(str(name) for name in dates.MONTHS.values())
# How a blank to be filled is written in the catalogues, and in a campaign's own sentences.
CATALOGUE_BLANK = re.compile(r"%\((\w+)\)s")
BLANK = re.compile(r"\{(\w+)\}")


class Phrasebook:
    """One campaign's sentences in one language."""

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.language = wording.language

    def usual(self, sentence: str) -> str:
        """Gives Okulo's own words for a sentence, with its blanks in braces."""
        with translation.override(self.wording.based_on):
            return CATALOGUE_BLANK.sub(r"{\1}", translation.gettext(sentence))

    def say(self, sentence: str, **values: object) -> str:
        """Fills in a sentence. Any other braces, in it or in a value, stay as they are."""
        words = self.wording.sentences.get(sentence) or self.usual(sentence)
        filled = {name: self.day(value) if isinstance(value, date) else str(value) for name, value in values.items()}
        return BLANK.sub(lambda blank: filled.get(blank[1], blank[0]), words)

    def day(self, day: date | None) -> str:
        return self.say(DATE, day=day.day, month=self.say(MONTHS[day.month - 1]), year=day.year) if day else ""

    @cached_property
    def from_right(self) -> bool:
        """Says whether letters read from the right. An added language does so if most of its own words do."""
        own_words = "" if self.language in dict(LANGUAGES) else BLANK.sub("", "".join(self.wording.sentences.values()))
        directions = Counter(map(unicodedata.bidirectional, own_words or self.usual(MONTHS[0])))
        return directions["R"] + directions["AL"] > directions["L"]


class Phrasebooks:
    """All of a campaign's languages, read once for any number of letters."""

    def __init__(self, campaign: Campaign) -> None:
        self.usual_language = campaign.language
        unedited = [Wording(campaign=campaign, language=code, name=name, based_on=code) for code, name in LANGUAGES]
        self.by_language = {each.language: Phrasebook(each) for each in (*unedited, *campaign.wordings.all())}

    def for_patient(self, language: str | None) -> Phrasebook:
        """Gives a language, or the campaign's usual one in place of any that it doesn't have."""
        return self.by_language.get(language or "") or self.by_language[self.usual_language]

    def for_clinician(self, language: str | None) -> Phrasebook:
        """Gives one of Okulo's own languages, since only those have the clinical terms."""
        return self.by_language[self.for_patient(language).wording.based_on]
