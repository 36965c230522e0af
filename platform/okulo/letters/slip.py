"""The small slip that a patient carries: who they are, what to do next, and the QR code that opens their referral."""

from okulo.care.links import referral_link
from okulo.care.phrasebook import Phrasebook
from okulo.clinical.steps import Kind
from okulo.letters import sentences
from okulo.letters.page import Letter
from okulo.letters.subject import Subject, blank_letter
from okulo.letters.to_patient import add_next_step


def slip(subject: Subject, book: Phrasebook) -> Letter:
    """It names no finding, since it may be handed over at a desk. Its code serves for any later referral too."""
    letter = blank_letter(subject, book)
    letter.use_small_paper()
    if subject.step.kind == Kind.AWAITING_GRADE:
        letter.paragraph(book.say(subject.step.ground.plain_wording), prominent=True, bold=True)
    else:
        add_next_step(letter, subject, book)
    letter.paragraph(book.say(sentences.GET_HELP))
    letter.qr_code(referral_link(subject.step.person_id), book.say(sentences.SCAN_THIS))
    return letter
