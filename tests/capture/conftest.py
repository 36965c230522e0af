import pytest

from tests import pages


@pytest.fixture
def phone(open_page, embedded):
    return pages.open_phone(open_page(**pages.PHONE), embedded)
