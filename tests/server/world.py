"""A staffed campaign, driven through the API and the dashboard."""

import json
import uuid
from datetime import timedelta
from itertools import count

from django.test import Client
from django.utils import timezone

from okulo.accounts.users import create_user, set_password
from okulo.analysis.job_queue import due_jobs
from okulo.analysis.models import LESION_LANES, Job
from okulo.api.wire import SEALED_TYPE
from okulo.campaigns import devices, members
from okulo.campaigns.configuration import create_campaign
from okulo.campaigns.models import Campaign, Facility, Role
from okulo.care.models import NextStep
from okulo.clinical.findings import EyeFinding
from okulo.clinical.steps import GRADED_KINDS
from okulo.grading import workflow
from okulo.screening.models import Visit
from okulo.vault import keys, store
from okulo_worker.process import process_next
from tests import images

PASSWORD = "a long enough password"
HEALTHY = images.encode(images.retina(512))
_serial = count()


def healthy():
    """The same picture as a different file each time."""
    return HEALTHY + str(next(_serial)).encode()


def run_jobs():
    """Analyses what is waiting. Lesion maps are slow, and are made only where a test asks for them."""
    while due_jobs().exclude(lane__in=LESION_LANES).exists():
        process_next()
        Job.objects.filter(lane__in=LESION_LANES).update(due_at=timezone.now() + timedelta(days=999))
    store.delete_pending()


def standing():
    """The kind and reason of each next step that a grade has led to, oldest person first."""
    steps = NextStep.objects.filter(kind__in=GRADED_KINDS).order_by("person__created_at")
    return list(steps.values_list("kind", "reason"))


def finding(given):
    """Makes an eye's grade from a stage, "ungradable", or a dict of an `EyeFinding`'s fields and "ungradable"."""
    if given == "ungradable":
        return EyeFinding(gradable=False, stage=None)
    fields = dict(given) if isinstance(given, dict) else {"stage": given}
    fields["laser"] = bool(fields.get("laser"))
    gradable = not fields.pop("ungradable", False) and fields.get("photographed", True)
    return EyeFinding(**{"gradable": gradable, "stage": None} | fields)


def days_ago(days):
    return timezone.now() - timedelta(days)


def content_of(response):
    assert response.status_code == 200, response.text
    return b"".join(response.streaming_content)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


class World:
    def __init__(self, name):
        self.administrator = create_user("test", f"{name}-admin", can_create_campaigns=True)
        self.campaign = create_campaign(self.administrator, name)
        self.facility = Facility.objects.create(campaign=self.campaign, name="Eye clinic", email="clinic@example.org")
        self.worker = self.member(f"{name}-worker", Role.FIELD_WORKER)
        self.reader = self.member(f"{name}-reader", Role.OPHTHALMOLOGIST)
        self.device, token = devices.enrol(self.worker, self.worker, self.campaign, "Phone")
        self.api = Client(headers={"Authorization": f"Bearer {token}"})

    def member(self, username, role):
        user = members.add_member(self.administrator, self.campaign, username, role)
        set_password(user, PASSWORD)
        return user

    def admit(self, outsider, role):
        members.accept(outsider, members.invite(self.administrator, self.campaign, outsider, role))

    def readers(self, count):
        return [self.reader, *(self.member(f"reader-{number}", Role.OPHTHALMOLOGIST) for number in range(2, count + 1))]

    def configure(self, **settings):
        Campaign.objects.filter(id=self.campaign.id).update(**settings)
        self.campaign.refresh_from_db()

    @property
    def admin(self):
        return signed_in(self.administrator)

    def url(self, rest=""):
        return f"/campaigns/{self.campaign.id}/{rest}"

    def put(self, path, context, document, image=b"", **options):
        sealed = keys.seal(json.dumps(document, default=str).encode() + b"\n" + image, context)
        return self.api.put(f"/api/v1/{path}", sealed, SEALED_TYPE, **options)

    def put_visit(self, visit_id, headers=None, **changes):
        if "person" in changes:
            changes["participant"] = changes.pop("person")
        identity = {"name": images.NAME, "phone": "+233205550147"}
        document = {"participant": visit_id, "identity": identity, "consent": "given", "captured_at": timezone.now()}
        return self.put(f"visits/{visit_id}/", f"visit/{visit_id}", document | changes, headers=headers)

    def put_capture(self, visit_id, eye, image, capture_id=None, **more):
        capture_id = capture_id or uuid.uuid4()
        return self.put(
            f"captures/{capture_id}/", f"capture/{capture_id}", {"visit": visit_id, "eye": eye} | more, image
        )

    def finish(self, visit_id, *absent, **skipped):
        return self.put(
            f"visits/{visit_id}/finish/", f"finish/{visit_id}", {"absent_eyes": absent, "skipped_eyes": skipped}
        )

    def visit(self, eyes=("right", "left"), absent=(), *, analysed=True, **changes):
        visit_id = uuid.uuid4()
        assert self.put_visit(visit_id, **changes).status_code == 201
        for eye in eyes:
            image = eyes[eye] if isinstance(eyes, dict) else healthy()
            assert self.put_capture(visit_id, eye, image).status_code == 201
        self.finish(visit_id, *absent)
        if analysed:
            run_jobs()
        return Visit.objects.get(id=visit_id)

    def grade(self, visit, reader=None, revision=None, reason=None, *, confirmed=False, **eyes):
        """Saves a reading, or with a reason an amendment, and returns it. Each eye is as `finding` takes it."""
        visit.refresh_from_db()
        submission = workflow.Submission(
            revision=visit.case.revision if revision is None else revision,
            findings={eye: finding(given) for eye, given in eyes.items()},
            seen=visit.readings.count(),
            remarks={"reason": reason},
            confirmed=confirmed,
        )
        service = workflow.save_reading if reason is None else workflow.amend_reading
        try:
            return service(reader or self.reader, visit, submission)
        finally:
            visit.refresh_from_db()

    def post_grades(self, visit, reader=None, revision=None, reason=None, **eyes):
        """Does the same through the case page. Each eye is a stage, "ungradable", or the form's fields."""
        visit.refresh_from_db()
        form = {"revision": visit.case.revision if revision is None else revision, "seen": visit.readings.count()}
        for eye, given in eyes.items():
            fields = (
                {"ungradable": "on"} if given == "ungradable" else given if type(given) is dict else {"stage": given}
            )
            form |= {f"{eye}-{name}": value for name, value in ({"oedema": "none"} | fields).items()}
        path, form = ("", form) if reason is None else ("amend/", form | {"reason": reason})
        return signed_in(reader or self.reader).post(f"/cases/{visit.id}/{path}", form, follow=True)
