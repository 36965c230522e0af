"""A staffed campaign, driven through the API and the dashboard."""

import json
import uuid
from itertools import count

from django.test import Client
from django.utils import timezone

from okulo.accounts.users import create_user, set_password
from okulo.api.wire import SEALED_TYPE
from okulo.campaigns import devices, members
from okulo.campaigns.models import Role
from okulo.screening import jobs
from okulo.screening.models import Visit
from okulo.vault import keys
from okulo_worker.jobs.process import process
from tests import images

PASSWORD = "a long enough password"
HEALTHY = images.encode(images.retina(512))
_serial = count()


def healthy():
    """The same picture as a different file each time."""
    return HEALTHY + str(next(_serial)).encode()


def run_jobs():
    for capture_id in jobs.due_jobs(100):
        process(capture_id)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


class World:
    def __init__(self, name):
        self.administrator = create_user("test", f"{name}-admin", can_create_campaigns=True)
        self.campaign = members.create_campaign(self.administrator, name)
        self.worker = self.member(f"{name}-worker", Role.FIELD_WORKER)
        self.reader = self.member(f"{name}-reader", Role.OPHTHALMOLOGIST)
        self.device, token = devices.enrol(self.worker, self.worker, self.campaign, "Phone")
        self.api = Client(headers={"Authorization": f"Bearer {token}"})

    def member(self, username, role):
        user = members.add_member(self.administrator, self.campaign, username, role)
        set_password(user, PASSWORD)
        return user

    def put(self, path, context, document, image=b"", **options):
        sealed = keys.seal(json.dumps(document, default=str).encode() + b"\n" + image, context)
        return self.api.put(f"/api/v1/{path}", sealed, SEALED_TYPE, **options)

    def put_visit(self, visit_id, headers=None, **changes):
        identity = {"name": images.NAME, "phone": "+233205550147"}
        document = {"participant": visit_id, "identity": identity, "consent": "given", "captured_at": timezone.now()}
        return self.put(f"visits/{visit_id}/", f"visit/{visit_id}", document | changes, headers=headers)

    def put_capture(self, visit_id, eye, image, capture_id=None):
        capture_id = capture_id or uuid.uuid4()
        return self.put(f"captures/{capture_id}/", f"capture/{capture_id}", {"visit": visit_id, "eye": eye}, image)

    def finish(self, visit_id, *absent):
        return self.put(f"visits/{visit_id}/finish/", f"finish/{visit_id}", {"absent_eyes": absent})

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

    def grade(self, visit, reader=None, revision=None, **eyes):
        """Each eye is a stage, "ungradable", or the form's fields."""
        visit.refresh_from_db()
        form = {"revision": visit.revision if revision is None else revision}
        for eye, given in eyes.items():
            fields = (
                {"ungradable": "on"} if given == "ungradable" else given if type(given) is dict else {"stage": given}
            )
            form |= {f"{eye}-{name}": value for name, value in ({"oedema": "none"} | fields).items()}
        return signed_in(reader or self.reader).post(f"/cases/{visit.id}/", form, follow=True)
