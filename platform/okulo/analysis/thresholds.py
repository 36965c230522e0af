"""The threshold from which each of a campaign's visits is referred."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from okulo.analysis.grading_models import manifest_of, models_with
from okulo.analysis.models import CalibrationStatus
from okulo.campaigns.models import Campaign
from okulo_vision.visit import visit_threshold


@dataclass(frozen=True)
class Thresholds:
    """A campaign's default threshold, and those of its calibrated cameras."""

    default: float
    by_camera: Mapping[UUID | None, float]

    def of(self, camera_id: UUID | None) -> float:
        return self.by_camera.get(camera_id, self.default)


def default_threshold(campaign: Campaign) -> float:
    """Gives the threshold of every camera that has no calibration."""
    return campaign.refer_threshold or visit_threshold(manifest_of(campaign.grading_model).thresholds)


def thresholds_of(campaign: Campaign) -> Thresholds:
    """Gives the thresholds in use. A calibration stops counting the moment that other weights are put to use."""
    default = default_threshold(campaign)
    by_camera: dict[UUID | None, float] = {}
    in_force = campaign.calibrations.in_force().filter(models_used=models_with(campaign.grading_model))
    for camera_id, threshold, status in in_force.values_list("camera", "threshold", "status"):
        # Going back to a higher default would make a camera that misses disease miss more.
        by_camera[camera_id] = min(threshold, default) if status == CalibrationStatus.DRIFTED else threshold
    return Thresholds(default, by_camera)
