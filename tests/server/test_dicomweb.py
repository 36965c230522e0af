"""STOW-RS, as a camera or a PACS sends it."""

from base64 import b64encode

import pytest
from defusedxml import ElementTree
from django.test import Client
from pydicom import Dataset, uid

from okulo.screening.models import Capture, Visit
from tests.server.filing import dicom, eyes_by_visit, registered

TYPE = 'multipart/related; type="application/dicom"; boundary="edge 1"'


def body_of(*files):
    return (
        b"".join(b"--edge 1\r\nContent-Type: application/dicom\r\n\r\n" + each + b"\r\n" for each in files)
        + b"--edge 1--"
    )


def store(client, body, path="studies", content_type=TYPE, **headers):
    return client.generic("POST", f"/api/v1/dicomweb/{path}", body, content_type, headers=headers)


def test_a_study_is_placed_by_its_header_at_the_site_in_the_address_and_only_once(world):
    person = registered(world, "1001")
    site = world.campaign.site_set.create(name="East Clinic")
    files = [dicom("1001", "Demo^Ama", ImageLaterality=side, StudyDate="20250607") for side in "RL"]
    for _attempt in range(2):
        response = store(world.api, body_of(*files), "site/east%20clinic/studies", Accept="application/dicom+json")
        assert (response.status_code, len(Dataset.from_json(response.text).ReferencedSOPSequence)) == (200, 2)
    visit = Visit.objects.get()
    assert (eyes_by_visit(person), visit.site, str(visit.captured_at.date())) == (
        [["left", "right"]],
        site,
        "2025-06-07",
    )
    assert world.campaign.imports.get().files.count() == 2


def test_each_instance_that_is_refused_is_named_with_its_reason(world):
    good = dicom("1001", "", StudyInstanceUID="1.2")
    bad = [dicom("1", "", SOPClassUID=uid.CTImageStorage), dicom("2", "", StudyInstanceUID="1.3"), b"text", good[:-999]]
    response = store(world.api, body_of(good, *bad), "studies/1.2")
    reasons = [each.FailureReason for each in Dataset.from_json(response.text).FailedSOPSequence]
    assert (response.status_code, reasons, Capture.objects.count()) == (202, [0x122, 0xC409, 0xC000, 0xC000], 1)
    response = store(world.api, body_of(b"text"), Accept="application/dicom+xml")
    assert (response.status_code, ElementTree.fromstring(response.content).findtext(".//*[@tag='00081197']/*")) == (
        409,
        "49152",
    )


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        (body_of(b"x")[:-12], {}, 400),
        (body_of(*[b"x"] * 201), {}, 413),
        (body_of(b"x"), {"content_type": TYPE.replace("dicom", "dicom+json")}, 415),
        (body_of(b"x"), {"path": "camera/none/studies"}, 404),
    ],
    ids=["cut short", "too many", "metadata", "no such camera"],
)
def test_a_wrong_request_is_refused(world, body, options, status):
    assert store(world.api, body, **options).status_code == status


def test_the_token_may_be_a_password(world):
    token = world.api.defaults["HTTP_AUTHORIZATION"].removeprefix("Bearer ")
    given = [b64encode(f"camera:{each}".encode()).decode() for each in (token, "wrong")] + ["é"]
    answers = [store(Client(), body_of(dicom("1", "")), Authorization=f"Basic {each}") for each in given]
    assert [each.status_code for each in answers] == [200, 401, 401]
