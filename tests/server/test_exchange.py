import base64
import csv
import io
import json
import subprocess
import zipfile

import openpyxl
import pydicom
import pytest
from fhir.resources.R4B.bundle import Bundle
from fhirclient.models.bundle import Bundle as R4Bundle

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Site
from okulo_training.examples import read_examples
from tests import images
from tests.server.world import content_of, healthy

IDENTITY = {"name": "Abena <b>Mensah</b> **x**", "phone": "+233205550147", "date_of_birth": "1961-03-25"}


def graded(world, right=3, left=0, **visit):
    visit = world.visit(**{"identity": IDENTITY, "context": {"diabetes": "type_2", "diabetes_years": 12}} | visit)
    world.grade(visit, right=right, left=left)
    return visit


def export(world, kind):
    return content_of(world.admin.post(world.url("export/"), {"kind": kind}))


@pytest.mark.parametrize(
    ("stage", "answers"),
    [
        (0, ["LA18643-9"]),
        (1, ["LA18644-7", "312903003"]),
        (2, ["LA18645-4", "312904009"]),
        (3, ["LA18646-2", "312905005"]),
        (4, ["LA18648-8", "59276001"]),
    ],
)
def test_a_visits_fhir_bundle_is_valid_and_has_the_right_codes(world, stage, answers):
    visit = graded(world, {"stage": stage, "oedema": "centre"}, "ungradable")
    bundle = json.loads(content_of(world.admin.post(f"/cases/{visit.id}/fhir/")))
    Bundle.model_validate(bundle)
    assert R4Bundle(bundle, strict=True).as_json() == bundle
    report, _patient, right, left, media, _media, request = (entry["resource"] for entry in bundle["entry"])

    def codes(concept):
        return [coding["code"] for coding in concept["coding"]]

    assert (codes(right["code"]), codes(left["code"])) == (["71491-5"], ["71490-7"])
    assert codes(right["valueCodeableConcept"]) == answers
    assert (codes(right["component"][1]["code"]), codes(right["component"][1]["valueCodeableConcept"])) == (
        ["312912001"],
        ["871778008"],
    )
    assert "valueCodeableConcept" not in left
    assert [codes(each) for each in report.get("conclusionCode", [])] == ([["H36.0"], ["E11.3"]] if stage else [])
    assert (report["status"], request["resourceType"], request["priority"]) == ("final", "ServiceRequest", "urgent")
    assert images.difference(images.pixels(base64.b64decode(media["content"]["data"])), images.retina()) < 4
    references = {each["reference"] for each in [*report["result"], report["subject"], report["media"][0]["link"]]}
    assert references <= {entry["fullUrl"] for entry in bundle["entry"]}


def test_an_unread_visit_is_exported_with_no_conclusion(world):
    world.visit(identity=IDENTITY)
    [line] = export(world, "fhir").splitlines()
    assert Bundle.model_validate_json(line).entry[0].resource.status == "registered"
    assert not any(text in line for text in (b"conclusion", b"Abena", b"null"))


def test_record_numbers_are_exported_only_when_asked_for_and_that_is_audited(world):
    graded(world, identity=IDENTITY | {"reference": "H-17"})
    numbered = Event.objects.filter(action=Action.RECORD_NUMBERS_EXPORTED)
    assert (b"H-17" in export(world, "fhir") + export(world, "dicom"), numbered.count()) == (False, 0)
    bundles, photographs = (
        content_of(world.admin.post(world.url("export/"), {"numbered": kind})) for kind in ("fhir", "dicom")
    )
    assert Bundle.model_validate_json(bundles).entry[1].resource.identifier[1].value == "H-17"
    archive = zipfile.ZipFile(io.BytesIO(photographs))
    assert {pydicom.dcmread(archive.open(name)).PatientID for name in archive.namelist()} == {"H-17"}
    assert (b"Abena" in bundles + photographs, numbered.count()) == (False, 2)
    assert world.admin.post(world.url("export/"), {"numbered": "research"}).status_code == 400


def test_dicom_passes_the_validator_and_keeps_side_and_colour(world, tmp_path):
    visit = graded(world)
    archive = zipfile.ZipFile(io.BytesIO(export(world, "dicom")))
    archive.extractall(tmp_path / "out")
    files = [tmp_path / "out" / name for name in archive.namelist()]
    for path in files:
        checked = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False)
        assert "OphthalmicPhotography8BitImage" in checked.stderr
        assert (checked.returncode, "Error" in checked.stderr) == (0, False), checked.stderr
    datasets = list(map(pydicom.dcmread, files))
    assert [(each.ImageLaterality, each.PatientID) for each in datasets] == [("R", visit.code), ("L", visit.code)]
    assert datasets[0].SOPClassUID == "1.2.840.10008.5.1.4.1.1.77.1.5.1"
    assert images.difference(datasets[0].pixel_array, images.retina()) < 4


@pytest.mark.parametrize("name", ["=HYPERLINK(1)", " +1", "@SUM(1)", "#REF!"])
def test_tables_hold_the_grades_and_keep_users_text_as_text(world, name):
    visit = graded(world, site=Site.objects.create(campaign=world.campaign, name=name).id)
    [row] = csv.DictReader(io.StringIO(export(world, "csv").decode("utf-8-sig")))
    assert (row["participant"], row["right_stage"], row["left_stage"], row["follow_up_kind"]) == (
        visit.code,
        "3",
        "0",
        "refer",
    )
    assert row["site"] == (name if name.startswith("#") else f"'{name}")
    header, cells = openpyxl.load_workbook(io.BytesIO(export(world, "xlsx"))).active.rows
    sheet = {title.value: cell for title, cell in zip(header, cells, strict=True)}
    assert (sheet["site"].value, sheet["site"].data_type, sheet["right_stage"].value) == (name, "s", 3)
    assert "Abena" not in str(row)


def test_the_research_set_reads_as_training_data_and_leads_back_to_nobody(world, tmp_path, shared_data):
    world.configure(reading_policy="double")
    visit = world.visit({"right": healthy(), "left": healthy()}, identity=IDENTITY)
    world.put_capture(visit.id, "left", (shared_data / "not-fundus" / "samplefilehub.heif").read_bytes())
    world.visit()
    for reader, stage in zip(world.readers(3), (1, 3, 2), strict=True):
        world.grade(visit, reader, right={"stage": stage, "oedema": "non_centre"}, left="ungradable")

    content = export(world, "research")
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "set")
    examples = read_examples(tmp_path / "set")
    columns = ("eye", "grade", "dme_risk", "quality", "graded_by")
    assert [tuple(map(each.labels.get, columns)) for each in examples] == [
        ("right", "2", "1.0", "good", "adjudicated"),
        ("left", "", "", "reject", "adjudicated"),
    ]
    assert len({each.patient for each in examples}) == 1
    for identifier in (visit.id, visit.person_id, visit.captures.first().id):
        assert identifier.hex[:8].encode() not in content.lower()
    assert examples[0].patient.encode() not in export(world, "research")


def test_the_audit_log_is_searched_by_code_and_date_and_exported(world):
    visit, other = graded(world), world.visit()
    page = world.admin.get(f"/audit/?subject={visit.code}&since=2020-01-01&until=2999-01-01").text
    assert (str(visit.id) in page, str(other.id) in page) == (True, False)
    assert "Nothing matches" in world.admin.get("/audit/?until=2020-01-01").text
    rows = list(
        csv.DictReader(io.StringIO(content_of(world.admin.post("/audit/?action=case.graded")).decode("utf-8-sig")))
    )
    assert [(row["actor"], row["subject"]) for row in rows] == [("north-reader", str(visit.id))]
    assert Event.objects.latest("number").action == Action.EXPORTED
