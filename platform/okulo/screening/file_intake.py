"""Taking in a camera's file that is already on the server."""

from django.utils import timezone

from okulo.file_uploads import Upload
from okulo.screening import intake
from okulo.screening.clock import true_capture_time
from okulo.screening.models import Capture, Consent, Visit


def receive_file(sender: intake.Sender, upload: Upload, *, bulk: bool) -> bool:
    """Returns whether the server already had it."""
    if known := Capture.objects.filter(id=upload.capture).first():
        visit = known.visit
    else:
        captured_at = true_capture_time(upload.captured_at, None, timezone.now())
        start = intake.VisitStart(upload.participant, Consent.HELD_BY_SENDER, captured_at, upload.identity)
        intake.start_visit(sender, upload.visit, start)
        visit = Visit.objects.get(id=upload.visit)
        intake.receive_capture(sender, visit, upload.capture, upload.image, eye=upload.eye, bulk=bulk)
    intake.finish_visit(sender, visit, [], {})
    return known is not None
