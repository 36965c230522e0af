"""Studies, sent as the page's script sends them, and synthetic people for the arithmetic."""

import json
import uuid
from dataclasses import asdict

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile

from okulo.validation.graded_visits import GradedPicture, GradedVisit
from okulo.validation.grades import Grade
from okulo.validation.models import Progress, Study, StudyFile
from okulo.validation.results import Measurement
from okulo_vision import verdict
from okulo_worker.process import process_next


def run_tasks():
    while process_next():
        pass


class StudyPage:
    def __init__(self, world):
        self.client = world.admin
        self.url = self.client.post(world.url("model/studies/"), {"name": "Last year", "minutes_to_read": 6}).url
        self.study = Study.objects.get(id=self.url.split("/")[-2])

    def offer(self, files):
        listing = json.dumps({path: len(content) for path, content in files.items()}).encode()
        return self.client.post(f"{self.url}folder/", {"listing": SimpleUploadedFile("blob", listing)})

    def send(self, path, content):
        return self.client.post(f"{self.url}file/", {"path": path, "file": SimpleUploadedFile("blob", content)})

    def upload(self, files):
        for path in self.offer(files).json()["wanted"]:
            assert self.send(path, files[path]).status_code == 204

    def give_grades(self, text):
        return self.press("grades", file=SimpleUploadedFile("grades.csv", text.encode()))

    def press(self, action, **fields):
        return self.client.post(self.url, {"action": action} | fields, follow=True)

    def get(self, rest=""):
        return self.client.get(self.url + rest)

    def add_analysed(self, path, measurement: Measurement):
        file = StudyFile(id=uuid.uuid4(), study=self.study, size=1, progress=Progress.ANALYSED)
        file.seal_json("about", {"path": path})
        measurement.write_to(file)
        file.save()


def summary_of(p_referable, fault=None):
    """The result of a photograph in which the model sees nothing but a chance of referable retinopathy."""
    quality = verdict.Quality("fundus", 0.1 if fault else 0.9, fault)
    disease = verdict.judge_disease({"any": p_referable, "referable": p_referable}, {"refer": 0.2})
    gate = {"modality": "fundus", "gradable": not fault, "p_gradable": quality.p_gradable, "fault": fault}
    return gate | asdict(disease) | {"triage": verdict.triage(quality, disease)}


def synthetic_people(count, signal, seed=0):
    """Makes one picture a person, a third of them ill. Feature 0 tells a little of that, and feature 1 `signal`."""
    rng = np.random.default_rng(seed)
    ill = np.arange(count) % 3 == 0
    features = rng.normal(size=(count, 12)) + np.outer(ill, [1, signal, *[0] * 10])
    grades = [Grade.of_stage(2 * int(each)) for each in ill]
    visits = [
        GradedVisit(f"person {at}", "", "", grade, [GradedPicture(str(at), "", "right", summary_of(0.1), grade)])
        for at, grade in enumerate(grades)
    ]
    return visits, {str(at): row for at, row in enumerate(features)}
