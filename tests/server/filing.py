"""Sending camera files, and seeing where they went."""

import uuid

import numpy as np

from okulo.people.registering import register_person
from okulo.screening.models import Capture
from tests import images
from tests.server.world import days_ago, healthy


def registered(world, reference, name="Ama Demo", **more):
    return register_person(world.administrator, world.campaign, {"name": name, "reference": reference} | more)


def send(world, content=None, **claim):
    """Returns the receipt."""
    parcel = uuid.uuid4()
    document = {"name": "IMG_0041.jpg", "taken_at": days_ago(0)} | claim
    response = world.put(f"camera-files/{parcel}/", f"camera-file/{parcel}", document, content or healthy())
    assert response.status_code in {200, 201}, response.text
    return response.json()


def dicom(reference, name, picture=None, **tags):
    return images.dicom_file([np.asarray(picture or images.retina(64))], PatientID=reference, PatientName=name, **tags)


def eyes_by_visit(person):
    visits = person.visits.order_by("captured_at")
    return [sorted(Capture.objects.filter(visit=visit).values_list("eye", flat=True)) for visit in visits]
