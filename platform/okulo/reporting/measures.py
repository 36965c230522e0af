"""What each measure of a programme means. `counting` applies these definitions, and docs/reports.md gives sources."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


class Unit(StrEnum):
    """What a measure counts. Several measures may count the same things."""

    PEOPLE = "people"
    INVITATIONS = "invitations"
    SCREENINGS = "screenings"
    REFERRALS = "referrals"


class Answer(IntEnum):
    """How one thing counts towards a measure, whose numerator is `YES` and whose denominator is `YES` and `NO`."""

    NOT_ASKED = 0
    YES = 1
    NO = 2
    TOO_EARLY = 3
    LEFT_OUT = 4


@dataclass(frozen=True)
class Measure:
    """A share, with its definition in words. Its name is in addresses and files, and so never changes."""

    name: str
    unit: Unit
    label: Promise
    numerator: Promise
    denominator: Promise
    # What lists call those in the numerator, and the rest of the denominator.
    yes: Promise
    no: Promise
    # The answer of the people whom a coordinator would look for first.
    of_concern: Answer = Answer.NO
    # What the English programme asks, where it has such a standard.
    standard: Promise | str = ""

    def label_of(self, answer: Answer) -> Promise:
        labels = {Answer.YES: self.yes, Answer.NO: self.no, Answer.TOO_EARLY: _("Too early to say")}
        return labels.get(answer, _("Left out"))


ON_TIME = _("In time")
LATE = _("Late, or not at all")
SCREENINGS = _("Visits in the period with at least one photograph.")
GRADED_SCREENINGS = _("Visits in the period with at least one photograph, and a final grade.")

MEASURES = {
    measure.name: measure
    for measure in (
        Measure(
            "coverage",
            Unit.PEOPLE,
            _("Coverage"),
            _("Screened, here or elsewhere, in the 12 months and 6 weeks to that day, or within a longer recall."),
            _("People on the register on the period's last day, except those under 12 or under hospital care."),
            _("Screened"),
            _("Not screened"),
            standard=_("The English programme screens people from the age of 12, and allows 6 weeks past the year."),
        ),
        Measure(
            "uptake",
            Unit.INVITATIONS,
            _("Uptake"),
            _("Photographed within 13 weeks of the invitation, or of the day that it gave."),
            _("People invited in the period, by message, letter or booking. A reminder is not a new invitation."),
            _("Came"),
            _("Did not come"),
        ),
        Measure(
            "ungradable",
            Unit.SCREENINGS,
            _("Ungradable rate"),
            _("The readers could not grade the photographs of one eye or both."),
            GRADED_SCREENINGS,
            _("Ungradable"),
            _("Gradable"),
            of_concern=Answer.YES,
        ),
        Measure(
            "graded",
            Unit.SCREENINGS,
            _("Graded within three weeks"),
            _("Given a final grade within 21 days."),
            SCREENINGS,
            ON_TIME,
            LATE,
        ),
        Measure(
            "results",
            Unit.SCREENINGS,
            _("Results within three weeks"),
            _("The result was sent or printed, or the person was spoken to, within 21 days."),
            SCREENINGS,
            ON_TIME,
            LATE,
            standard=_("Three weeks is the English programme's limit."),
        ),
        Measure(
            "referred",
            Unit.SCREENINGS,
            _("Referral rate"),
            _("Led to a referral, urgent or routine."),
            _("Visits in the period with at least one photograph, and a final grade or a referral."),
            _("Referred"),
            _("Not referred"),
            of_concern=Answer.YES,
        ),
        Measure(
            "urgent",
            Unit.REFERRALS,
            _("Urgent referrals seen on time"),
            _("Seen at the hospital within 6 weeks of the screening."),
            _("Urgent referrals that arose in the period."),
            ON_TIME,
            LATE,
            standard=_("Six weeks is the English programme's limit."),
        ),
        Measure(
            "routine",
            Unit.REFERRALS,
            _("Routine referrals seen on time"),
            _("Seen at the hospital within 13 weeks of the screening."),
            _("Routine referrals that arose in the period."),
            ON_TIME,
            LATE,
            standard=_("Thirteen weeks is the English programme's limit."),
        ),
        Measure(
            "by_due_date",
            Unit.REFERRALS,
            _("Referrals seen by their due date"),
            _("Seen at the hospital by the date that this campaign's protocol, or a doctor, set."),
            _("Referrals that arose in the period."),
            ON_TIME,
            LATE,
        ),
        Measure(
            "treated",
            Unit.REFERRALS,
            _("Treated"),
            _("Treated, at the first appointment or a later one."),
            _("Referrals that arose in the period, and on which the hospital has reported."),
            _("Treated"),
            _("Monitored or discharged"),
            of_concern=Answer.YES,
        ),
        Measure(
            "lost",
            Unit.REFERRALS,
            _("Lost to follow-up"),
            _("Still not seen 90 days after the due date, or set aside unseen."),
            _("Referrals that arose in the period, and that have been seen or lost."),
            _("Lost"),
            _("Seen"),
            of_concern=Answer.YES,
        ),
    )
}


def measures_of(unit: Unit) -> list[str]:
    return [name for name, measure in MEASURES.items() if measure.unit == unit]
