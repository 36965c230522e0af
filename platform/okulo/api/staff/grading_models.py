"""Which grading model a campaign uses, and each camera's calibration."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.analysis import grading_models
from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, NumberField, Paged, Paging, call, page_of
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Scope
from okulo.grading import calibrations


class ModelWanted(StrictDocument):
    grading_model = fields.CharField()
    threshold = NumberField(
        min_value=grading_models.LOWEST_THRESHOLD,
        max_value=grading_models.HIGHEST_THRESHOLD,
        allow_null=True,
        help_text="The referral threshold, or null for the model's own.",
    )


class ModelInUse(Document):
    grading_model = fields.CharField()
    threshold = fields.FloatField(allow_null=True, help_text="Null for the model's own.")


class CampaignModels(Document):
    installed = fields.ListField(child=fields.CharField())
    in_use = ModelInUse()
    before = ModelInUse(allow_null=True, help_text="What a rollback would return to.")


class CameraCalibration(Document):
    id = fields.UUIDField()
    camera = fields.UUIDField(source="camera_id")
    status = fields.CharField()
    threshold = fields.FloatField()
    models_used = fields.CharField()
    figures = fields.DictField(help_text="How it did on the people that it was fitted to.")
    proposed_at = fields.DateTimeField()
    changed_at = fields.DateTimeField()


class CameraCalibrations(Paged):
    results = CameraCalibration(many=True)


class CalibrationDecision(StrictDocument):
    action = fields.ChoiceField(list(calibrations.DECISIONS))


class ModelsView(CampaignView):
    scope = Scope.ADMINISTER

    def models(self) -> Response:
        campaign = self.campaign
        campaign.refresh_from_db()
        answer = {
            "installed": grading_models.models_of(campaign),
            "in_use": {"grading_model": campaign.grading_model, "threshold": campaign.refer_threshold},
            "before": grading_models.model_before(campaign),
        }
        return Response(CampaignModels(answer).data)


class Models(ModelsView):
    @call("list_grading_models", gives=CampaignModels)
    def get(self, _request: Request) -> Response:
        """List the models that the campaign may use, and the one that it does."""
        return self.models()

    @call("activate_grading_model", takes=ModelWanted, gives=CampaignModels)
    def post(self, request: Request) -> Response:
        """Put a model to use at a threshold. Clearing stops until it is turned on again in the dashboard."""
        grading_models.activate(self.user, self.campaign, **ModelWanted.read(request.data))
        return self.models()


class RollBack(ModelsView):
    @call("roll_back_grading_model", gives=CampaignModels)
    def post(self, _request: Request) -> Response:
        """Go back to the model that was in use before. Each call goes one further back."""
        grading_models.roll_back(self.user, self.campaign)
        return self.models()


class CalibrationView(CampaignView):
    scope = Scope.GRADE

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        require(self.user, Ability.adjudicate, self.campaign.id)


class Calibrations(CalibrationView):
    @call("list_calibrations", query=Paging, gives=CameraCalibrations)
    def get(self, _request: Request) -> Response:
        """List the cameras' calibrations and proposals, newest first."""
        page, more = page_of(self.campaign.calibrations.all(), self.query(Paging)["page"])
        return Response(CameraCalibrations({"results": page, "more": more}).data)


class OneCalibration(CalibrationView):
    @call("decide_calibration", takes=CalibrationDecision, gives=CameraCalibration)
    def post(self, request: Request, calibration_id: UUID) -> Response:
        """Accept or decline a proposal, or withdraw a calibration."""
        calibration = get_object_or_404(self.campaign.calibrations, id=calibration_id)
        calibrations.DECISIONS[CalibrationDecision.read(request.data)["action"]](self.user, calibration)
        return Response(CameraCalibration(calibration).data)
