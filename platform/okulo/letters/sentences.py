"""Every sentence of a patient's letter, in the groups in which a campaign edits them."""

from okulo.care import texts
from okulo.care.models import Topic
from okulo.care.phrasebook import DATE, MONTHS
from okulo.clinical import reasons
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind
from okulo.common.wording import translatable

TITLES: dict[str, str] = {
    Topic.INVITATION: translatable("An invitation to eye screening"),
    Topic.BOOKING: translatable("Your eye screening appointment"),
    Topic.REMINDER: translatable("Your eye screening is due"),
    Topic.NEXT_DUE: translatable("Your next eye screening"),
    Topic.RESULT: translatable("The result of your eye screening"),
    Topic.HOSPITAL_CARE: translatable("Your eye care at the hospital"),
}

WHAT_TO_DO: dict[str, str] = {
    Kind.URGENT: translatable("Please see an eye doctor as soon as you can, and by %(date)s at the latest."),
    Kind.REFER: translatable("Please see an eye doctor by %(date)s, even if your sight seems fine."),
    Kind.RETAKE: translatable("Please come back for new photographs by %(date)s."),
    Kind.RECALL: translatable("Please come for your next screening by %(date)s."),
    Kind.INVITE: translatable("Please contact us to choose a day for your screening."),
    Kind.HOSPITAL_CARE: translatable("The hospital should see you again by %(date)s."),
}
DOCTOR_OVERDUE = translatable("You were due to see an eye doctor by %(date)s. Please go as soon as you can.")
SCREENING_OVERDUE = translatable("You were due for photographs by %(date)s. Please come as soon as you can.")
COME = translatable("Please come to your appointment on %(date)s.")
TOO_LATE = translatable(
    "Your appointment on %(date)s is too late. Please contact us for an earlier one, and keep it until then."
)
MISSED = translatable("You missed your appointment on %(date)s. Please contact us for a new one.")
MAY_HAVE_MISSED = translatable("If you did not go to your appointment on %(date)s, please contact us for a new one.")
SEEN = translatable("You were seen at the hospital on %(date)s. Please follow the advice that you were given there.")
ASK_WHERE = translatable("Please contact us, and we will tell you where to go.")

EITHER_EYE = translatable("Both of your eyes should be examined.")
EYES = {
    "right": translatable("Right eye"),
    "left": translatable("Left eye"),
    "unknown": translatable("An eye, side not known"),
}
NO_CHANGES = translatable("No changes from diabetes were seen.")
UNCLEAR = translatable("The picture was not clear enough.")
NOT_PHOTOGRAPHED = translatable("It was not photographed.")
POOR_SIGHT = translatable("Its sight is poorer than it should be.")
# By what the letter says of the whole person, in order of gravity.
IN_AN_EYE = {
    reasons.FRAGILE_VESSELS: translatable("Fragile new blood vessels."),
    reasons.SWELLING: translatable("Possible swelling."),
    reasons.DAMAGED_VESSELS: translatable("Damaged small blood vessels."),
    reasons.OTHER_CONDITION.plain_wording: translatable("Something that an eye doctor should look at."),
    reasons.TREATED_BEFORE.plain_wording: translatable("Marks of earlier treatment."),
    reasons.EARLY_CHANGES: translatable("Small, early changes."),
    reasons.UNREADABLE_SCAN.plain_wording: UNCLEAR,
}

WHAT_HAPPENS = translatable(
    "We will check your sight and photograph the back of each eye. It does not hurt. Bring your glasses. "
    "If we use eye drops, your sight will be blurred for a few hours, and you must not drive."
)
GET_HELP = translatable("If your sight suddenly gets worse, or you see new dark spots, get help the same day.")
ADVICE = (GET_HELP, translatable("Keeping your blood sugar and blood pressure under control protects your eyes."))
PROVISIONAL = translatable(
    "This result is provisional. Your photographs will be checked, and we will tell you if it changes."
)
AWAIT_RESULT = translatable("Please contact us if you have not had your result by %(date)s.")
KEEP_THIS = translatable("Keep this letter, and bring it with you.")
FOOTNOTE = translatable("Screening looks for diabetic eye disease. It does not replace a full eye examination.")
SCAN_THIS = translatable("For hospital staff: scan this code and sign in, to open the referral with its images.")
BOXES = translatable("Some characters could not be printed, and appear as boxes. Please ask us to write them in.")

NAME = translatable("Name")
CODE = translatable("Code")
VILLAGE = translatable("Village or address")
DATED = translatable("Date of this letter")
PHOTOGRAPHED = translatable("Photographed")
WHERE = translatable("Where to go")
ADDRESS = translatable("Address")
PHONE = translatable("Phone")
APPOINTMENT = translatable("Appointment")
HOURS = translatable("Opening hours")

GROUPS: dict[str, tuple[str, ...]] = {
    translatable("Texts and emails"): (*texts.TO_PATIENTS.values(), texts.CODE, texts.SUBJECT),
    translatable("Titles"): tuple(TITLES.values()),
    translatable("What was found"): tuple(dict.fromkeys(each.plain_wording for each in REASONS.values())),
    translatable("Each eye"): (
        *EYES.values(),
        NO_CHANGES,
        *IN_AN_EYE.values(),
        NOT_PHOTOGRAPHED,
        POOR_SIGHT,
        EITHER_EYE,
    ),
    translatable("What to do"): (
        *WHAT_TO_DO.values(),
        DOCTOR_OVERDUE,
        SCREENING_OVERDUE,
        COME,
        TOO_LATE,
        MISSED,
        MAY_HAVE_MISSED,
        SEEN,
        ASK_WHERE,
    ),
    translatable("Advice"): (WHAT_HAPPENS, *ADVICE, KEEP_THIS, FOOTNOTE, SCAN_THIS, BOXES),
    translatable("Slips given at a visit"): (PROVISIONAL, AWAIT_RESULT),
    translatable("Labels"): (NAME, CODE, VILLAGE, DATED, PHOTOGRAPHED, WHERE, ADDRESS, PHONE, APPOINTMENT, HOURS),
    translatable("Dates"): (DATE, *MONTHS),
}
