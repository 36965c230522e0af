"""A person's whole record in plain words, for their own copy."""

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from okulo.care.phrasebook import Phrasebooks
from okulo.care.records import chart_of
from okulo.clinical.steps import Kind
from okulo.letters import sentences
from okulo.letters.page import as_pdf
from okulo.letters.subject import Subject, start_letter
from okulo.letters.to_clinicians import hospital_reports, identity_rows
from okulo.letters.to_patient import add_next_step, add_result
from okulo.people.models import Person
from okulo.screening.models import Booking


def summary_of(person: Person) -> bytes:
    """Sets out who they are, what is next, each screening, each hospital report, and what they have been sent."""
    identity = person.unseal_json("identity")
    step = person.next_step
    subject = Subject(step, chart_of(person), identity, Booking.objects.to_come().filter(person=person).first())
    book = Phrasebooks(person.campaign).for_patient(identity.get("language"))
    with translation.override(book.wording.based_on):
        title = _("Your eye screening record")
        letter = start_letter(title, subject, book)
        letter.use_large_print()
        letter.facts(identity_rows(subject))
        letter.subtitle(_("Next step"))
        if step.kind in sentences.WHAT_TO_DO:
            add_next_step(letter, subject, book)
        else:
            letter.paragraph(book.say(step.ground.plain_wording) if step.kind != Kind.NONE else step.get_kind_display())
        for visit in sorted(subject.chart.visits.values(), key=lambda each: each.captured_at, reverse=True):
            letter.subtitle(f"{_('Eye screening')}: {book.day(timezone.localdate(visit.captured_at))}")
            if hasattr(visit, "step"):
                add_result(letter, subject, visit, visit.step.ground, book)
            else:
                letter.paragraph(_("This visit has no result."))
        for rows in reversed(hospital_reports(subject, book)):
            letter.subtitle(_("The hospital's report"))
            letter.facts(rows)
        if sent := list(person.notices.sent().order_by("-sent_at")):
            letter.subtitle(_("Letters and texts"))
            letter.facts(
                (
                    book.day(timezone.localdate(each.sent_at)),
                    f"{each.get_channel_display()}: {each.get_topic_display()}",
                )
                for each in sent
            )
        letter.paragraph(_("Your photographs are in the folder named images, and every detail is in record.json."))
    return as_pdf(title, [letter.document])
