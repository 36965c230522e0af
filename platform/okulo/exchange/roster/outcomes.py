"""What can become of a roster's row, and why."""

from okulo.clinical.labelled import Labelled
from okulo.common.wording import translatable


class Outcome(Labelled):
    """What an import does with a row. `okulo import-people` prints these values, so they never change."""

    ADDED = "added", translatable("New person")
    UPDATED = "updated", translatable("Details filled in")
    UNCHANGED = "unchanged", translatable("No change")
    NEEDS_REVIEW = "needs_review", translatable("Needs review")
    SKIPPED = "skipped", translatable("Not a person")


class Why(Labelled):
    """The reason for an outcome, where it needs one."""

    NOBODY = "nobody", translatable("This looks like a total, a heading or a remark.")
    NO_NAME = "no_name", translatable("The name is missing.")
    LOST_LETTERS = (
        "lost_letters",
        translatable("Some letters were lost when the file was saved. Save it as .xlsx or “CSV UTF-8”."),
    )
    EXTRA_CELLS = "extra_cells", translatable("The row has more cells than there are columns.")
    NUMBER_TAKEN = "number_taken", translatable("Someone with other details has this record number.")
    MAY_BE_KNOWN = "may_be_known", translatable("This may be someone who is listed already.")
    NEW_STATUS = "new_status", translatable("The file gives a new status to someone in the programme's care.")
    MAY_HAVE_WITHDRAWN = "may_have_withdrawn", translatable("This may be someone who withdrew consent.")
    WITHDREW = "withdrew", translatable("Withdrew consent, and won't be invited")
    REPEATED = "repeated", translatable("The file lists this person more than once.")
    SETTLED = "settled", translatable("This row was settled after an earlier import.")
    FLAGGED = "flagged", translatable("This person may be registered twice.")
    OVERTAKEN = "overtaken", translatable("The person was merged or erased during the import. Import the file again.")
