from itertools import count

import pytest
from PIL import ImageOps

from tests import images, pages
from tests.deployment import Deployment

_sizes = count(600)


@pytest.fixture
def system(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment.start()


@pytest.fixture
def add_case(system, tmp_path):
    def add(name, *more):
        (folder := tmp_path / str(size := next(_sizes))).mkdir()
        for side, image in (("R", ImageOps.mirror(images.retina(size))), ("L", images.retina(size))):
            (folder / side).write_bytes(images.dicom(image, side))
        for number, content in enumerate(more):
            (folder / f"more-{number}").write_bytes(content)
        return folder, system.upload(folder, "--participant", name, "--wait")

    return add


@pytest.fixture
def reader(system, open_page):
    return pages.sign_in(open_page(), system, "ophthalmologist")


@pytest.fixture
def administrator(system, open_page):
    return pages.sign_in(open_page(), system, "administrator")
