"""The DICOM export states only what is known."""

import io

import pydicom

from okulo.exchange import dicom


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
