"""A running deployment's reading room, which the tests of one module share. Each test adds its own cases."""

import uuid
from contextlib import closing
from datetime import UTC, datetime
from itertools import count

from PIL import ImageOps

from okulo.api.client import Client
from tests import images, pages
from tests.services import eventually

LAPTOP = {"viewport": {"width": 1366, "height": 650}}
GRADER = {"username": "test-grader", "password": pages.INVITED_PASSWORD}
_sizes = count(600)


def healthy(side):
    """Makes a photograph of a healthy eye, as a different file each time."""
    picture = images.retina(next(_sizes))
    return images.encode(ImageOps.mirror(picture) if side == "right" else picture)


def both_eyes():
    return [("right", healthy("right")), ("left", healthy("left"))]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def eye(page, side):
    return pages.shown_case(page).get_by_role("region", name=f"{side} eye")


def problem(page):
    return pages.shown_case(page).get_by_role("alert")


class Room:
    def __init__(self, deployment):
        self.deployment = deployment

    def add_grader(self, open_page, page):
        """Adds the campaign's one grader, and returns the page signed in as her."""
        administrator = pages.sign_in(open_page(), self.deployment, "administrator")
        return pages.invite(administrator, page, GRADER["username"], "Grader")

    def add_visit(self, captures=None, identity=None, **context):
        """Sends a visit as a phone does, waits for its analysis, and returns its id. A capture is a side and a file."""
        visit = uuid.uuid4()
        files = {uuid.uuid4(): each for each in captures or both_eyes()}
        document = {
            "participant": visit,
            "identity": {"name": f"Test Patient {visit.hex[:6]}"} | (identity or {}),
            "consent": "given",
            "captured_at": datetime.now(UTC),
            "context": context,
        }
        with closing(Client(self.deployment.url, self.deployment.demo["device_token"])) as client:
            client.start_visit(visit, document)
            for capture, (side, content) in files.items():
                client.add_capture(capture, visit, side, content)
            client.finish_visit(visit)
        analysed = f"""SELECT count(*) FROM analysis_result JOIN screening_capture ON capture_id = screening_capture.id
            WHERE visit_id = '{visit.hex}'"""
        eventually(lambda: self.deployment.query(analysed) == [(len(files),)])
        return visit

    def open(self, page, visit, rest=""):
        page.goto(f"{self.deployment.url}/cases/{visit}/{rest}")
        pages.wait_for_images(page)

    def open_new(self, page, *arguments, **options):
        visit = self.add_visit(*arguments, **options)
        self.open(page, visit)
        return visit

    def saved(self, visit, column="stage"):
        """Lists one column of a visit's saved grades: for each reading in turn, the right eye and then the left."""
        rows = self.deployment.query(
            f"""SELECT {column} FROM grading_eyegrade JOIN grading_reading ON reading_id = grading_reading.id
            WHERE visit_id = '{visit.hex}' ORDER BY created_at, eye DESC"""
        )
        return [value for (value,) in rows]
