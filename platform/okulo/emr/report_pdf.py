"""A visit's result as a PDF for the medical record, or the notice that withdraws one."""

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from okulo.care.phrasebook import Phrasebook, Phrasebooks
from okulo.emr.messages import Event, Message
from okulo.letters import sentences
from okulo.letters.page import Letter, as_pdf
from okulo.letters.to_clinicians import add_pictures
from okulo.screening.context import context_facts


def title_of(event: Event) -> str:
    titles = {
        Event.FINAL: _("Diabetic eye screening report"),
        Event.AMENDED: _("Amended diabetic eye screening report"),
        Event.WITHDRAWN: _("Withdrawn diabetic eye screening report"),
    }
    return titles[event]


def pdf_of(message: Message) -> bytes:
    """Sets a report in the campaign's language, with its photographs. The caller records that it left."""
    book = Phrasebooks(message.campaign).for_clinician(None)
    with translation.override(book.language):
        letter = _start(message, book)
        if message.heading.event == Event.AMENDED:
            letter.paragraph(_("This replaces every earlier report of this visit."), bold=True)
        letter.paragraph(message.conclusion, prominent=True, bold=True)
        if result := message.result:
            reading = result.final.reading
            letter.facts((eye.label, words) for eye, words in result.eyes_in_words.items())
            letter.facts([(_("Graded by"), reading.reader or reading.get_type_display()), *context_facts(result.visit)])
            add_pictures(letter, result.visit)
        return as_pdf(title_of(message.heading.event), [letter.document])


def _start(message: Message, book: Phrasebook) -> Letter:
    patient = message.heading.patient
    campaign = message.campaign
    letter = Letter(
        sender=" · ".join(filter(None, (campaign.name, campaign.contact))),
        heading=(patient.name, patient.reference or patient.code, book.day(timezone.localdate(message.issued_at))),
        footnote=book.say(sentences.FOOTNOTE),
        language=book.language,
        from_right=book.from_right,
        of_boxes=book.say(sentences.BOXES),
    )
    letter.title(title_of(message.heading.event))
    rows = {
        _("Name"): patient.name,
        _("Record number"): patient.reference,
        _("Date of birth"): patient.birth,
        _("Code"): patient.code,
        _("Photographed"): book.day(timezone.localdate(message.captured_at)),
        _("Version"): message.heading.version,
    }
    letter.facts(rows.items())
    return letter
