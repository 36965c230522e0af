"""Reads a CSV of true and predicted stages."""

from pathlib import Path

import numpy as np

from okulo.clinical.stages import parse_stage
from okulo.common.errors import OperatorError
from okulo.common.tables import parse_number, read_table
from okulo.reporting.metrics import QUESTIONS, UNGRADABLE, Predictions, number_patients

ALIASES = {"patient_id": "patient", "prediction": "predicted"}


def _parse_prediction(text: str) -> int:
    return UNGRADABLE if text.lower() in {"ungradable", "ungradeable"} else parse_stage(text)


def read_predictions(path: Path) -> Predictions:
    truth = []
    predicted = []
    patients = []
    scores = []
    unscored = None
    for row in read_table(path, ("truth", "predicted"), ALIASES):
        truth.append(row.parse("truth", parse_stage))
        predicted.append(row.parse("predicted", _parse_prediction))
        patients.append(row.cells.get("patient", ""))
        scores.append(row.parse("score", parse_number) if row.cells.get("score") else np.nan)
        if not row.cells.get("score") and predicted[-1] != UNGRADABLE:
            unscored = unscored or row
    if not truth:
        raise OperatorError(f"{path} has a header but no rows.")
    scored = not np.isnan(scores).all()
    if scored and unscored:
        raise unscored.error("the score is empty, though other rows have one")
    by_question = dict.fromkeys(QUESTIONS, np.nan_to_num(scores)) if scored else {}
    return Predictions(np.array(truth), np.array(predicted), number_patients(patients), by_question)
