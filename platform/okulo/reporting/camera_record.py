"""How each camera's threshold is doing, and how far the camera is from having enough grades to calibrate."""

from dataclasses import asdict

from okulo.analysis.thresholds import thresholds_of
from okulo.campaigns.models import Camera, Campaign
from okulo.clinical.calibration import TooFewError, calibrate, performance_at
from okulo.grading.calibration_sample import graded_since, sample_of
from okulo.reporting.metrics import Figures


def camera_record(campaign: Campaign) -> Figures:
    """Gives each camera's figures by its id, and counts the visits that name no camera."""
    thresholds = thresholds_of(campaign)
    cameras = {str(each.id): _figures(each, thresholds.of(each.id)) for each in campaign.camera_set.all()}
    return {"cameras": cameras, "without_camera": campaign.visits.filter(camera=None).count()}


def _figures(camera: Camera, threshold: float) -> Figures:
    sample = sample_of(camera)
    figures: Figures = {"in_use": asdict(performance_at(sample.people, threshold)), "held_back": sample.held_back}
    try:
        calibrate(sample.people)
    except TooFewError as error:
        figures["needs"] = {"referable": error.more_referable, "others": error.more_others}
    if calibration := camera.calibrations.in_force().first():
        figures["since"] = asdict(performance_at(graded_since(camera, calibration.accepted_at), calibration.threshold))
    return figures
