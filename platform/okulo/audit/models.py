"""Stores the audit log's events, and the head of their chain."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Action(models.TextChoices):
    SIGNED_IN = "user.signed_in", _("Signed in")
    SIGNED_OUT = "user.signed_out", _("Signed out")
    SIGN_IN_REFUSED = "user.sign_in_refused", _("Sign-in refused")
    USER_CREATED = "user.created", _("Account created")
    USER_DISABLED = "user.disabled", _("Account disabled")
    USER_ENABLED = "user.enabled", _("Account enabled")
    USER_RESET = "user.reset", _("Account reset")
    PASSWORD_SET = "user.password_set", _("Password set")
    SECOND_FACTOR_SET = "user.second_factor_set", _("Second factor set")
    RECOVERY_CODE_USED = "user.recovery_code_used", _("Recovery code used")
    ACCESS_REFUSED = "access.refused", _("Access refused")
    CAMPAIGN_CREATED = "campaign.created", _("Campaign created")
    SETTINGS_CHANGED = "campaign.changed", _("Settings changed")
    MEMBER_INVITED = "member.invited", _("Account invited to the campaign")
    MEMBER_ADDED = "member.added", _("Member added")
    MEMBER_REMOVED = "member.removed", _("Member removed")
    DEVICE_INVITED = "device.invited", _("Enrolment code made")
    DEVICE_ENROLLED = "device.enrolled", _("Device signed in")
    DEVICE_RENAMED = "device.renamed", _("Device renamed")
    DEVICE_REVOKED = "device.revoked", _("Device revoked")
    TOKEN_ISSUED = "token.issued", _("Staff token issued")
    TOKEN_REVOKED = "token.revoked", _("Staff token revoked")
    TOKEN_GRADED = "token.graded", _("Grade sent with a staff token")
    PROTOCOL_CHANGED = "protocol.changed", _("New version of the protocol")
    MODEL_INSTALLED = "model.installed", _("Model installed")
    MODEL_ACTIVATED = "model.activated", _("Model activated")
    MODEL_COMPARED = "model.compared", _("Model comparison started")
    STUDY_STARTED = "study.started", _("Study started")
    STUDY_CHANGED = "study.changed", _("Study changed")
    STUDY_VIEWED = "study.viewed", _("Study's file names viewed")
    STUDY_DELETED = "study.deleted", _("Study deleted")
    ADAPTATION_STARTED = "adaptation.started", _("Adaptation started")
    ADAPTATION_ENDED = "adaptation.ended", _("Adaptation ended")
    ADAPTATION_DELETED = "adaptation.deleted", _("Adaptation deleted")
    CLEARANCE_ON = "model.clearance_on", _("Model allowed to clear cases")
    CLEARANCE_OFF = "model.clearance_off", _("Model stopped from clearing cases")
    CALIBRATION_PROPOSED = "calibration.proposed", _("Calibration proposed")
    CALIBRATION_ACCEPTED = "calibration.accepted", _("Calibration accepted")
    CALIBRATION_ENDED = "calibration.ended", _("Calibration declined, replaced or withdrawn")
    ROSTER_VIEWED = "roster.viewed", _("Roster previewed")
    ROSTER_IMPORTED = "roster.imported", _("Roster imported")
    ROSTER_ROW_SETTLED = "roster.row_settled", _("Row of a roster settled")
    PERSON_REGISTERED = "participant.registered", _("Patient registered")
    PERSON_SOUGHT = "participant.sought", _("Patient looked up")
    PERSON_VIEWED = "participant.viewed", _("Patient's record opened")
    PEOPLE_MERGED = "participant.merged", _("People merged")
    PEOPLE_DIFFER = "participant.distinct", _("Marked as different people")
    PERSON_ERASED = "participant.erased", _("Identity and images erased")
    IDENTITY_VIEWED = "identity.viewed", _("Identity viewed")
    NAME_LISTED = "identity.listed", _("Name shown in a list")
    IDENTITY_CHANGED = "identity.changed", _("Identity corrected")
    DAY_PLANNED = "day.planned", _("Screening day planned")
    DAY_CHANGED = "day.changed", _("Screening day changed")
    DAY_CANCELLED = "day.cancelled", _("Screening day cancelled")
    DAY_RESTORED = "day.restored", _("Screening day restored")
    PERSON_BOOKED = "booking.made", _("Booked on a screening day")
    BOOKING_CANCELLED = "booking.cancelled", _("Booking cancelled")
    ARRIVAL_NOTED = "booking.attended", _("Arrival noted")
    ARRIVAL_UNDONE = "booking.not_attended", _("Arrival taken back")
    VISIT_STARTED = "visit.started", _("Visit started, with consent")
    VISIT_FINISHED = "visit.finished", _("Visit finished")
    VISIT_CORRECTED = "visit.corrected", _("Visit corrected")
    MISTAKE_REPORTED = "visit.mistake_reported", _("A field worker reported a mistake")
    WORK_PASSED_ON = "visit.passed_on", _("Another field worker's unsent work was sent")
    CAPTURE_RECEIVED = "capture.received", _("Photograph received")
    CAPTURE_ANALYSED = "capture.analysed", _("Photograph analysed")
    ANALYSIS_FAILED = "capture.analysis_failed", _("Analysis failed")
    IMAGE_VIEWED = "capture.viewed", _("Photograph viewed")
    ORIGINAL_OPENED = "capture.original_opened", _("File opened as received")
    ORIGINAL_EXPIRED = "capture.original_expired", _("File as received deleted after 90 days")
    ANALYSIS_REPEATED = "capture.analysis_repeated", _("Another analysis asked for")
    RETINA_CONFIRMED = "capture.retina_confirmed", _("Picture confirmed as a retina")
    PICTURE_COVERED = "capture.covered", _("Picture covered again")
    PICTURE_DELETED = "capture.deleted", _("Picture deleted")
    DAMAGE_FOUND = "capture.damaged", _("Stored image found damaged or missing")
    SIDE_CORRECTED = "capture.side_corrected", _("Side corrected")
    FIELD_CORRECTED = "capture.field_corrected", _("Field corrected")
    PICTURE_MOVED = "capture.moved", _("Picture moved to another visit")
    VISIT_MOVED = "visit.moved", _("Visit moved to another person")
    VISIT_DELETED = "visit.deleted", _("Empty visit deleted")
    VISIT_FILLED_IN = "visit.filled_in", _("Site or acuity added from a file")
    TRAY_MATCHED = "tray.matched", _("Photographs in the tray matched")
    IMPORT_UNDONE = "import.undone", _("Import undone")
    PERSON_UNREGISTERED = "participant.unregistered", _("Registration undone")
    CASE_OPENED = "case.opened", _("Case opened")
    CASE_GRADED = "case.graded", _("Case graded")
    GRADE_AMENDED = "case.amended", _("Grade amended")
    CASE_CLEARED = "case.cleared", _("Case cleared by the model")
    CASE_RETURNED = "case.returned", _("Cleared case returned to a reader")
    TEST_SET_MADE = "test_set.made", _("Test set made")
    TEST_CASE_GRADED = "test_set.graded", _("Test case graded")
    FOLLOW_UP_CREATED = "follow_up.created", _("Referral or recall made")
    FOLLOW_UP_VIEWED = "follow_up.viewed", _("Referral or recall opened")
    FOLLOW_UP_CHANGED = "follow_up.changed", _("Referral or recall updated")
    FOLLOW_UP_CLOSED = "follow_up.closed", _("Referral or recall closed")
    NEXT_STEP_CHANGED = "next_step.changed", _("Next step changed")
    FACT_RECORDED = "fact.recorded", _("Step of care recorded")
    FACT_RETRACTED = "fact.retracted", _("Step of care retracted")
    COMPARISON_VIEWED = "comparison.viewed", _("Grades compared with the hospital's findings")
    MERGE_UNDONE = "participant.unmerged", _("Merge undone")
    NOTICE_RESENT = "notice.resent", _("Notice sent again")
    NOTICE_DISMISSED = "notice.dismissed", _("Notice dismissed")
    NOTICE_QUEUED = "notice.queued", _("Text asked for")
    LETTER_WITHDRAWN = "letter.withdrawn", _("Letter marked as not sent")
    NOTICE_SENT = "notice.sent", _("Notice sent")
    RESULT_SENT = "result.sent", _("Result sent to the medical record")
    RESULT_DISMISSED = "result.dismissed", _("Result filed in the medical record by hand")
    EXPORTED = "data.exported", _("Data exported")
    RECORD_NUMBERS_EXPORTED = "identity.exported", _("Record numbers exported")
    LIST_COPIED = "list.copied", _("List printed or downloaded")
    BACKUP_MADE = "data.backed_up", _("Backup made")
    KEY_ROTATED = "key.rotated", _("Sealing key rotated")
    CLOCK_JUMPED = "clock.jumped", _("The server's clock jumped")
    CLOCK_CONFIRMED = "clock.confirmed", _("The server's clock was confirmed")


def action_choices() -> list[tuple[str, object]]:
    """Gives the choices by a call, so that a new action needs no migration."""
    return list(Action.choices)


class Event(models.Model):
    """Records one action. It holds no foreign keys and no patient details, so erasure never has to touch it."""

    number = models.PositiveBigIntegerField(primary_key=True)
    at = models.DateTimeField()
    action = models.CharField(max_length=40, choices=action_choices)
    actor = models.CharField(max_length=150)
    campaign_id = models.UUIDField(null=True)
    subject = models.CharField(max_length=200)
    detail = models.TextField()
    digest = models.CharField(max_length=64)

    class Meta:
        indexes = (
            *(models.Index(fields=(name, "number")) for name in ("campaign_id", "action", "actor", "subject")),
            models.Index(fields=("at", "number"), name="audit_numbers_by_date"),
        )

    def __str__(self) -> str:
        return f"{self.number} {self.action}"


class ChainHead(models.Model):
    """Marks the chain's end, in the one row that writers lock. Its signature shows if the newest events are cut off."""

    number = models.PositiveBigIntegerField(default=0)
    digest = models.CharField(max_length=64, default="")
    signature = models.CharField(max_length=64, default="")

    def __str__(self) -> str:
        return str(self.number)
