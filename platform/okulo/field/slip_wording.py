"""The sentences from which a phone makes a slip offline. They are those of the campaign's letters."""

from okulo.campaigns.models import Campaign
from okulo.care.models import Topic
from okulo.care.phrasebook import DATE, MONTHS, Phrasebook, Phrasebooks
from okulo.clinical.schemes import REASONS
from okulo.letters import sentences

LABELS = {
    "name": sentences.NAME,
    "code": sentences.CODE,
    "photographed": sentences.PHOTOGRAPHED,
    "where": sentences.WHERE,
    "address": sentences.ADDRESS,
    "phone": sentences.PHONE,
    "appointment": sentences.APPOINTMENT,
    "right": sentences.EYES["right"],
    "left": sentences.EYES["left"],
}
SENTENCES = {
    "title": sentences.TITLES[Topic.RESULT],
    "provisional": sentences.PROVISIONAL,
    "await_result": sentences.AWAIT_RESULT,
    "overdue": sentences.DOCTOR_OVERDUE,
    "ask_where": sentences.ASK_WHERE,
    "no_changes": sentences.NO_CHANGES,
    "unclear": sentences.UNCLEAR,
    "not_photographed": sentences.NOT_PHOTOGRAPHED,
    "poor_sight": sentences.POOR_SIGHT,
    "footnote": sentences.FOOTNOTE,
    "date": DATE,
}


def wording_of(campaign: Campaign) -> list[dict[str, object]]:
    """Gives the sentences in each of a campaign's languages, with their blanks in braces."""
    return [_in_language(book) for book in Phrasebooks(campaign).by_language.values()]


def _in_language(book: Phrasebook) -> dict[str, object]:
    in_an_eye = {name: sentences.IN_AN_EYE.get(reason.plain_wording) for name, reason in REASONS.items()}
    return {
        "code": book.language,
        "name": book.wording.name,
        "from_right": book.from_right,
        **{name: book.say(sentence) for name, sentence in SENTENCES.items()},
        "found": {name: book.say(reason.plain_wording) for name, reason in REASONS.items()},
        "in_an_eye": {name: book.say(sentence) for name, sentence in in_an_eye.items() if sentence},
        "what_to_do": {str(kind): book.say(sentence) for kind, sentence in sentences.WHAT_TO_DO.items()},
        "advice": [book.say(sentence) for sentence in sentences.ADVICE],
        "labels": {name: book.say(label) for name, label in LABELS.items()},
        "months": [book.say(month) for month in MONTHS],
    }
