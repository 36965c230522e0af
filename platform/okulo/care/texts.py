"""The words of texts and emails. They pass through others' hands, so none holds a name or says what was found."""

from django.conf import settings

from okulo.care.models import NextStep, Notice, Topic
from okulo.care.phrasebook import Phrasebook
from okulo.common.wording import translatable
from okulo.screening.models import ScreeningDay

SUBJECT = translatable("Eye screening")
CODE = translatable("Code: %(code)s.")
TO_PATIENTS: dict[str, str] = {
    Topic.INVITATION: translatable("You are invited for an eye screening. Please contact us to choose a day."),
    Topic.REMINDER: translatable("Your next eye screening is due. Please contact us."),
    Topic.NEXT_DUE: translatable("Your next eye screening is due by %(date)s."),
    Topic.BOOKING: translatable("Your eye screening is on %(date)s at %(place)s."),
    Topic.BOOKING_CANCELLED: translatable("Your eye screening on %(date)s has been cancelled. Please contact us."),
    Topic.RESULT: translatable("The result of your eye screening is ready. Please contact us."),
    Topic.RESULT_CHANGED: translatable("The result of your eye screening has changed. Please contact us."),
    Topic.APPOINTMENT: translatable("Your appointment is on %(date)s at %(place)s."),
    Topic.COMING_UP: translatable("Please remember your appointment on %(date)s at %(place)s."),
    Topic.CANCELLED: translatable("Your appointment has been cancelled. Please contact us."),
    Topic.MISSED: translatable("You missed your appointment. Please contact us for a new one."),
}
TO_FACILITIES: dict[str, str] = {
    Topic.REFERRAL: translatable("A person is referred to your facility, to be seen by %(date)s."),
    Topic.REFERRAL_CHANGED: translatable(
        "A referral to your facility has changed. The person is now to be seen by %(date)s."
    ),
    Topic.WITHDRAWAL: translatable("A referral to your facility has been withdrawn."),
}


def text_of(notice: Notice, step: NextStep, book: Phrasebook) -> str:
    sentence = (TO_PATIENTS | TO_FACILITIES)[notice.topic]
    if notice.booking:
        day = notice.booking.day
        place = ", ".join(filter(None, (day.site.name, day.directions, hours_of(day))))
        news = book.say(sentence, date=day.date, place=place)
    else:
        is_of_appointment = notice.topic in {Topic.APPOINTMENT, Topic.COMING_UP}
        news = book.say(sentence, date=step.appointment_on if is_of_appointment else step.due_on, place=step.facility)
    # A hospital may know a merged person by either code.
    aliases = step.person.aliases.all() if notice.facility_id else ()
    code = book.say(CODE, code=", ".join(each.code for each in (step.person, *aliases)))
    link = settings.PUBLIC_URL if notice.facility_id else ""
    return " ".join(filter(None, (news, code, step.campaign.contact, link)))


def hours_of(day: ScreeningDay) -> str:
    """Gives a day's opening hours. A closing time alone is left out, since it would be read as the time to come."""
    return "-".join(f"{each:%H:%M}" for each in (day.opens_at, day.closes_at) if each) if day.opens_at else ""
