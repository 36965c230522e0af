"""Why a person is referred, photographed again or recalled. A protocol has a rule for each reason.

These hold under every grading scheme. Each scheme adds the reasons that its own grades give.
"""

from dataclasses import dataclass
from enum import IntEnum

from okulo.common.wording import translatable, translate


class Concern(IntEnum):
    """How grave a reason is, whatever a protocol does about it."""

    NONE = 0
    # Retinopathy that needs no referral.
    EARLY_DISEASE = 1
    # The pictures can't show that the eyes are well.
    UNKNOWN = 2
    # Something other than disease in the pictures needs a doctor.
    NEEDS_A_DOCTOR = 3
    REFERABLE = 4
    SIGHT_THREATENING = 5


@dataclass(frozen=True)
class Reason:
    """One ground for a next step. Its name is stored, and so never changes."""

    name: str
    concern: Concern
    wording: str
    # What the patient's letter says.
    plain_wording: str

    @property
    def label(self) -> str:
        return translate(self.wording)

    @property
    def plain_words(self) -> str:
        return translate(self.plain_wording)

    @property
    def is_referable_disease(self) -> bool:
        return self.concern >= Concern.REFERABLE


NO_DAMAGE = translatable("We saw no damage from diabetes in your eyes.")
EARLY_CHANGES = translatable("We saw small, early changes from diabetes. They need no treatment now.")
DAMAGED_VESSELS = translatable(
    "Diabetes has damaged small blood vessels at the back of your eye. Treatment can protect your sight."
)
SWELLING = translatable("Diabetes may be causing swelling at the back of your eye. Treatment can protect your sight.")
FRAGILE_VESSELS = translatable(
    "Fragile new blood vessels are growing in your eye. They can cause blindness, but treatment can prevent that."
)
_NOT_CLEAR = translatable("The photographs were not clear enough to show whether your eyes are healthy.")

SUDDEN_LOSS = Reason(
    "sudden_loss",
    Concern.SIGHT_THREATENING,
    translatable("Sudden loss of sight"),
    translatable("You told us that your sight suddenly got worse. An eye doctor must find out why."),
)
CENTRE_OEDEMA = Reason(
    "centre_oedema", Concern.SIGHT_THREATENING, translatable("Suspected oedema at the centre of the macula"), SWELLING
)
NEW_VESSELS = Reason(
    "new_vessels", Concern.SIGHT_THREATENING, translatable("Neovascularisation on OCT"), FRAGILE_VESSELS
)
OEDEMA = Reason("oedema", Concern.SIGHT_THREATENING, translatable("Suspected macular oedema"), SWELLING)
OTHER_CONDITION = Reason(
    "other",
    Concern.REFERABLE,
    translatable("Another eye condition is suspected"),
    translatable("We saw something that an eye doctor should look at. It may not come from diabetes."),
)
TREATED_BEFORE = Reason(
    "treated_before",
    Concern.NEEDS_A_DOCTOR,
    translatable("Laser scars, or earlier treatment"),
    translatable("Your eyes have been treated before, so an eye doctor should check them."),
)
POOR_SIGHT = Reason(
    "poor_sight",
    Concern.NEEDS_A_DOCTOR,
    translatable("Sight worse than 6/12"),
    translatable("Your sight is poorer than it should be. An eye doctor should find out why."),
)
SYMPTOMS = Reason(
    "symptoms",
    Concern.NEEDS_A_DOCTOR,
    translatable("New visual symptoms"),
    translatable("You told us of new trouble with your sight. An eye doctor should find out why."),
)
STILL_UNCLEAR = Reason(
    "still_unclear", Concern.NEEDS_A_DOCTOR, translatable("An eye could not be graded, even after a retake"), _NOT_CLEAR
)
UNGRADABLE = Reason("ungradable", Concern.UNKNOWN, translatable("An eye could not be graded"), _NOT_CLEAR)
UNREADABLE_SCAN = Reason(
    "unreadable_scan",
    Concern.UNKNOWN,
    translatable("An OCT scan could not be read"),
    translatable("The scan was not clear enough to show whether your eyes are healthy."),
)
INCOMPLETE = Reason(
    "incomplete",
    Concern.UNKNOWN,
    translatable("An eye was not photographed"),
    translatable("We do not have photographs of both eyes, so we can't yet say that they are healthy."),
)
PREGNANCY = Reason(
    "pregnancy",
    Concern.NONE,
    translatable("Pregnant, with diabetes from before"),
    translatable("Diabetes can change the eyes quickly in pregnancy, so we need to see you again soon."),
)
PREGNANT_AND_REFERRED = Reason(
    "pregnant_and_referred",
    Concern.NEEDS_A_DOCTOR,
    translatable("Referred while pregnant"),
    translatable("Diabetes can change the eyes quickly in pregnancy, so an eye doctor should see you soon."),
)
AWAITING_GRADE = Reason(
    "awaiting_grade",
    Concern.NONE,
    translatable("Photographed, and not yet graded"),
    translatable("Your photographs are waiting to be read."),
)
NEVER_SCREENED = Reason(
    "never_screened",
    Concern.NONE,
    translatable("Registered, and not yet screened"),
    translatable("Diabetes can harm your eyes before you notice anything. A photograph can show it in time."),
)
SCREENED_BEFORE = Reason(
    "screened_before",
    Concern.NONE,
    translatable("Last screened elsewhere"),
    translatable("You are on our list for regular eye screening."),
)
DISCHARGED = Reason(
    "return",
    Concern.NONE,
    translatable("Back to screening after a referral"),
    translatable("You are back on our list for regular eye screening."),
)
UNDER_HOSPITAL = Reason(
    "under_hospital",
    Concern.NONE,
    translatable("Treated or monitored by the hospital"),
    translatable("The hospital is looking after your eyes."),
)
DOCTORS_CHOICE = Reason(
    "doctors_choice",
    Concern.NONE,
    translatable("Chosen by an ophthalmologist"),
    translatable("An eye doctor has looked at your record."),
)

# In order of precedence, where two call for the same step.
GENERAL_REASONS = (
    SUDDEN_LOSS,
    CENTRE_OEDEMA,
    NEW_VESSELS,
    OEDEMA,
    OTHER_CONDITION,
    TREATED_BEFORE,
    POOR_SIGHT,
    SYMPTOMS,
    STILL_UNCLEAR,
    PREGNANT_AND_REFERRED,
    UNGRADABLE,
    UNREADABLE_SCAN,
    INCOMPLETE,
    PREGNANCY,
    AWAITING_GRADE,
    NEVER_SCREENED,
    SCREENED_BEFORE,
    DISCHARGED,
    UNDER_HOSPITAL,
    DOCTORS_CHOICE,
)
