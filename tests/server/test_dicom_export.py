"""The DICOM export states only what is known."""

import io
import subprocess

import pydicom
import pytest
from PIL import Image
from pydicom.encaps import generate_frames

from okulo.exchange import dicom
from okulo.exchange.dicom_encoding import SnomedCode, encapsulated_file
from okulo.pictures.images import jpegs_of
from tests import images


def test_nothing_is_claimed_of_the_camera_or_of_lettering(world):
    visit = world.visit()
    datasets = [pydicom.dcmread(io.BytesIO(content)) for _, content in dicom.dicom_files(visit)]
    assert len(datasets) == 2
    for dataset in datasets:
        assert dataset.BurnedInAnnotation == "YES"
        assert "not checked" in dataset.ImageComments
        assert "COLOR" not in dataset.ImageType
        assert "compressed again" in dataset.DerivationDescription
        assert dataset.AcquisitionDeviceTypeCodeSequence[0].CodeMeaning == "Unknown"
        assert "PixelSpacing" not in dataset


def test_a_covered_or_lost_image_is_named_in_a_note(world):
    visit = world.visit()
    covered, lost = visit.captures.all()
    visit.captures.filter(id=covered.id).update(covered=True)
    visit.captures.filter(id=lost.id).update(image=f"{lost.image}-lost")
    expected = {f"{visit.code}/{capture.id}-left-out.txt": dicom.NO_COPY for capture in (covered, lost)}
    assert dict(dicom.dicom_files(visit)) == expected


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
def test_the_readers_copy_goes_in_unchanged_and_another_toolkit_shows_it_truly(world, tmp_path, subsampling):
    visit = world.visit({"right": images.encode(images.retina(), quality=95, subsampling=subsampling)})
    [kept] = jpegs_of(visit.captures.get())
    [(_, content)] = dicom.dicom_files(visit)
    [frame] = generate_frames(pydicom.dcmread(io.BytesIO(content)).PixelData)
    assert frame.removesuffix(b"\0") == kept
    (tmp_path / "eye.dcm").write_bytes(content)
    subprocess.run(["dcmj2pnm", tmp_path / "eye.dcm", tmp_path / "eye.ppm"], check=True)
    assert images.difference(Image.open(tmp_path / "eye.ppm"), Image.open(io.BytesIO(kept))) < 1


@pytest.mark.parametrize("patient", ["odd", "even", "ملف-١", ""])
def test_a_file_is_byte_for_byte_as_pydicom_writes_it(patient):
    values = {"SOPClassUID": "1.2", "SOPInstanceUID": "1.23", "PatientID": patient, "PatientSex": None, "Rows": 2}
    values |= {"SpecificCharacterSet": "ISO_IR 192", "AnatomicRegionSequence": SnomedCode("5665001", "Retina")}
    content = encapsulated_file(values, b"odd")
    dataset = pydicom.dcmread(io.BytesIO(content))
    # Reading each value makes pydicom encode it afresh.
    assert {each.keyword: each.value for each in dataset.iterall()}["PatientID"] == patient
    dataset.save_as(again := io.BytesIO())
    assert again.getvalue() == content
